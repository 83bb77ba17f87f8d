package embedded

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
)

const fdPath = "/proc/self/fd/"

// account is the user that a database runs as. Without a credential it is locklab's own.
type account struct{ credential *syscall.Credential }

// accountFor picks the user of a Postgres cluster: its owner, if locklab runs as root and that is not root too.
func accountFor(cluster string) (account, error) {
	if info, err := os.Stat(cluster); err == nil && ownerOf(info).Uid != 0 && os.Geteuid() == 0 && runtime.GOOS == "linux" {
		return account{ownerOf(info)}, nil
	}
	return unprivileged("Postgres", "postgres")
}

// unprivileged picks the server's usual user, or else nobody, if locklab runs as root, which databases refuse.
func unprivileged(server, usual string) (account, error) {
	if os.Geteuid() != 0 {
		return account{}, nil
	}
	if runtime.GOOS != "linux" {
		return account{}, fmt.Errorf("the embedded %s cannot run as root on this system: run locklab without sudo", server)
	}
	for _, name := range []string{usual, "nobody"} {
		if found, err := user.Lookup(name); err == nil {
			uid, uidErr := strconv.ParseUint(found.Uid, 10, 32)
			gid, gidErr := strconv.ParseUint(found.Gid, 10, 32)
			return account{&syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}, errors.Join(uidErr, gidErr)
		}
	}
	return account{}, fmt.Errorf(`the embedded %s cannot run as root, and there is no user %q or "nobody": `+
		"run locklab as an ordinary user", server, usual)
}

// runAs makes cmd run under the account and returns the paths by which it
// reaches dirs. Call release once cmd has started.
//
// The directories may lie below one that only root can enter, such as /root.
// Handed over as open files, they are reached without passing through it.
func (a account) runAs(cmd *exec.Cmd, dirs ...string) (paths []string, release func(), err error) {
	var opened []*os.File
	release = func() {
		for _, dir := range opened {
			_ = dir.Close()
		}
	}
	cmd.SysProcAttr.Credential = a.credential
	for _, path := range dirs {
		if err := a.own(path); err != nil {
			release()
			return nil, nil, err
		}
		if a.credential != nil {
			dir, err := os.Open(path)
			if err != nil {
				release()
				return nil, nil, err
			}
			opened = append(opened, dir)
			path = fdPath + strconv.Itoa(3+len(cmd.ExtraFiles))
			cmd.ExtraFiles = append(cmd.ExtraFiles, dir)
		}
		paths = append(paths, path)
	}
	return paths, release, nil
}

// own gives dir the owner and mode that Postgres insists on, which a copied or
// restored data directory has usually lost.
func (a account) own(dir string) error {
	if err := os.Chmod(dir, 0o700); err != nil || a.credential == nil {
		return err
	}
	info, err := os.Stat(dir)
	if err != nil || ownerOf(info).Uid == a.credential.Uid {
		return err
	}
	uid, gid := int(a.credential.Uid), int(a.credential.Gid)
	// The top comes last, so that an interrupted pass is taken up again.
	err = fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		return os.Lchown(filepath.Join(dir, name), uid, gid)
	})
	if err != nil {
		return err
	}
	return os.Chown(dir, uid, gid)
}
