package embedded

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	driver "github.com/go-sql-driver/mysql"
)

const (
	mysqlLog      = "mysql.log"
	mysqlAdmin    = "root"
	mysqlDatabase = "locklab" // stays empty: it is only what the URL names
)

// mysqlSettings are all that differs from the server's defaults.
var mysqlSettings = []string{
	"--skip-networking",
	"--max-connections=1100", // a pool of 1,000 and the runner's own
	"--back-log=1100",
	"--max-prepared-stmt-count=1000000", // the default is 16 for each connection of that pool
	"--innodb-flush-log-at-trx-commit=1",
	"--skip-log-bin", // MySQL has it on and MariaDB off; it would keep every trial's rows
	"--local-infile=OFF",
	"--character-set-server=utf8mb4",
}

// mysqlUsers is read before the server accepts a connection, a statement to a line.
// The administrator has a password because a relay can lead to the socket.
const mysqlUsers = `ALTER USER ` + mysqlAdmin + `@localhost IDENTIFIED BY '%s';
CREATE DATABASE ` + mysqlDatabase + `;
CREATE USER ` + trialRole + `@localhost;
GRANT SELECT ON ` + mysqlDatabase + `.* TO ` + trialRole + `@localhost;
GRANT ALL ON ` + "`locklab\\_%%`" + `.* TO ` + trialRole + `@localhost;
GRANT PROCESS ON *.* TO ` + trialRole + `@localhost;
`

// mysql keeps nothing from one start to the next, since trials leave nothing worth keeping. So no
// data can be of another flavour or version, or half made, and stopping the server is killing it.
type mysql struct {
	files    layout
	children *processGroup
	made     []string // directories
	password string   // the administrator's
}

func (m *mysql) launch(ctx context.Context) (*process, error) {
	account, err := unprivileged("MySQL", "mysql")
	if err != nil {
		return nil, err
	}
	server, err := findMySQL(ctx, account)
	if err != nil {
		return nil, err
	}
	data, temporary := m.files.mysqlPlaces()
	m.made = []string{m.files.mysqlSocketDir(), data, temporary}
	for _, dir := range m.made {
		if err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o700)); err != nil {
			return nil, fmt.Errorf("make room for MySQL: %w", err)
		}
	}
	if err := errors.Join(m.writeUsers(server), account.own(data), account.own(temporary)); err != nil {
		return nil, err
	}
	command := func(program string, args ...string) *exec.Cmd {
		common := []string{"--no-defaults", "--datadir=" + data, "--tmpdir=" + temporary}
		cmd := m.children.command(ctx, program, slices.Concat(common, server.settings, args)...)
		cmd.SysProcAttr.Credential = account.credential
		return cmd
	}
	if err := m.children.run(command(server.create[0], server.create[1:]...), mysqlLog); err != nil {
		return nil, fmt.Errorf("create MySQL's data: %w", err)
	}
	cmd := command(server.program, mysqlSettings...)
	paths, release, err := account.runAs(cmd, m.files.mysqlSocketDir())
	if err != nil {
		return nil, err
	}
	defer release()
	cmd.Args = append(cmd.Args, "--socket="+filepath.Join(paths[0], mysqlSocketName),
		"--init-file="+filepath.Join(paths[0], mysqlUsersName), "--pid-file=mysql.pid")
	return m.children.start(cmd, mysqlLog)
}

// discard frees the disk once the server has stopped.
func (m *mysql) discard() {
	for _, dir := range m.made {
		_ = os.RemoveAll(dir) // the next start tries again
	}
}

func (m *mysql) writeUsers(server mysqlProgram) error {
	m.password = rand.Text()
	statements := fmt.Appendf(nil, mysqlUsers, m.password)
	for _, table := range server.lockTables {
		statements = fmt.Appendf(statements, "GRANT SELECT ON performance_schema.%s TO %s@localhost;\n", table, trialRole)
	}
	return errors.Join(os.WriteFile(m.files.mysqlPassword(), []byte(m.password), 0o600),
		os.WriteFile(filepath.Join(m.files.mysqlSocketDir(), mysqlUsersName), statements, 0o600))
}

// ping also lets trials in again if one has given their user a password, as any user may.
func (m *mysql) ping(ctx context.Context) error {
	const accessDenied = 1045
	err := m.execute(ctx, trialRole, "", "USE "+mysqlDatabase)
	if refusal, ok := errors.AsType[*driver.MySQLError](err); ok && refusal.Number == accessDenied {
		return m.execute(ctx, mysqlAdmin, m.password, "ALTER USER "+trialRole+"@localhost IDENTIFIED BY ''")
	}
	return err
}

func (m *mysql) execute(ctx context.Context, user, password, statement string) error {
	config := driver.NewConfig()
	config.Net, config.Addr, config.User, config.Passwd = "unix", m.files.mysqlSocket(), user, password
	connector, err := driver.NewConnector(config)
	if err != nil {
		return err
	}
	db := sql.OpenDB(connector)
	defer db.Close()
	_, err = db.ExecContext(ctx, statement)
	return err
}
