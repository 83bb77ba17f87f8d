package cli

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// addressFile is where serve leaves its address for the other commands, one
// file per store. It counts only while it is locked, which a kill undoes.
func (g *globals) addressFile() (*flock.Flock, error) {
	dir, err := g.dataDir()
	store := sha256.Sum256([]byte(g.StoreURL))
	return flock.New(filepath.Join(dir, fmt.Sprintf("serve-%x.address", store[:2]))), err
}

// advertise keeps the address on file until ctx ends; a second serve takes
// over when the first stops. It is a convenience, so a failure is ignored.
func (g *globals) advertise(ctx context.Context, address string) {
	file, err := g.addressFile()
	if err != nil || os.MkdirAll(filepath.Dir(file.Path()), 0o700) != nil {
		return
	}
	defer file.Close()
	if locked, _ := file.TryLockContext(ctx, time.Second); locked && os.WriteFile(file.Path(), []byte(address), 0o600) == nil {
		<-ctx.Done()
	}
}

// pageLine says where a page of the dashboard can be opened.
func (g *globals) pageLine(path string) string {
	if file, err := g.addressFile(); err == nil {
		if address, _ := os.ReadFile(file.Path()); len(address) > 0 {
			defer file.Close()
			if free, err := file.TryRLock(); err == nil && !free {
				return "Charts: " + string(address) + path
			}
		}
	}
	return "Charts: start `locklab serve` on the same data, then open http://" + defaultListen + path
}
