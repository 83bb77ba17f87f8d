package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"locklab/runner/report/terminal"
	"locklab/runner/strategy"
	"locklab/runner/strategy/script"
)

type newCommand struct {
	Name string `arg:"" help:"What to call it. The file is NAME.star."`
	From string `enum:"sql,mysql,holds,lua,http" default:"sql" help:"The example to start from: a transaction on Postgres (sql) or MySQL (mysql), one that is then paid or expires (holds), a script in Redis (lua) or a running service (http)."`
}

func (*newCommand) Help() string {
	return examples("locklab new checkout --from sql", "locklab run --strategies checkout.star,atomic,batch")
}

func (c *newCommand) Run() error {
	path := c.Name
	if !strategy.IsFile(path) {
		path += script.Extension
	}
	if _, err := strategy.FileID(filepath.Base(path)); err != nil {
		return badInput(err)
	}
	example, err := strategy.Example(c.From)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		err = fmt.Errorf("%s exists already; choose another name", path)
	}
	if err != nil {
		return badInput(err)
	}
	_, err = file.Write(example)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	next := "locklab run --strategies " + path + ",atomic,batch"
	switch c.From {
	case "mysql":
		next += " --database mysql"
	case "holds":
		next += " --hold 200ms --rate 1000 --late-pay-share 0.1 --cancel-share 0.1"
	case "http":
		next = "SHOP_URL=http://127.0.0.1:8000 locklab run --strategies " + path
	}
	fmt.Println(terminal.Safe("Wrote " + path + ". Put your own checkout in it, and race it:\n\n  " + next))
	return nil
}
