package cli

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/gofrs/flock"
)

type tokenCommand struct{}

func (*tokenCommand) Help() string {
	return "It is made once and kept in the file \"token\" of the data directory. --token and LOCKLAB_TOKEN win over it.\n\n" +
		examples("locklab token")
}

func (*tokenCommand) Run(g *globals) error {
	token, err := g.token()
	if err != nil {
		return err
	}
	_, err = fmt.Println(token)
	return err
}

// token is the one that was given, or else the data directory's.
func (g *globals) token() (string, error) {
	if g.Token != "" {
		return g.Token, nil
	}
	dir, err := g.dataDir()
	if err != nil {
		return "", fmt.Errorf("%w, or set LOCKLAB_TOKEN", err)
	}
	token, err := keptToken(filepath.Join(dir, "token"))
	if err != nil {
		return "", fmt.Errorf("cannot keep the token in %s: %w\nGive a --data-dir of your own, or set LOCKLAB_TOKEN", dir, err)
	}
	return token, nil
}

// keptToken reads the file, and fills it if it is new or blank. The lock makes
// processes that start at once agree.
func keptToken(path string) (string, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	file := flock.New(path, flock.SetPermissions(0o600))
	if err := file.Lock(); err != nil {
		return "", err
	}
	defer file.Close()
	info, err := file.Stat()
	if err == nil && info.Mode().Perm()&0o077 != 0 { // as an editor or a restored backup may leave it
		err = os.Chmod(path, 0o600)
	}
	if err != nil {
		return "", err
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	token := strings.TrimSpace(string(text))
	if strings.ContainsFunc(token, func(r rune) bool { return !unicode.IsPrint(r) || r == unicode.ReplacementChar }) {
		return "", errors.New(`the file "token" must hold one line of text; delete it to get a new token`)
	}
	if token != "" {
		return token, nil
	}
	token = rand.Text()
	return token, os.WriteFile(path, []byte(token+"\n"), 0o600)
}
