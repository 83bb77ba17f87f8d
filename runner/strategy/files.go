package strategy

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"locklab/runner/spec"
	"locklab/runner/strategy/script"
)

// fileColours are for files, in turn. No strategy that races by default is near them.
var fileColours = []string{"#7B4FD6", "#C2185B", "#8D6E63", "#00838F", "#9E9D24", "#5C6BC0"}

// IsFile reports whether a name is that of a strategy file.
func IsFile(name string) bool { return strings.EqualFold(filepath.Ext(name), script.Extension) }

// CallsService reports whether it is a file that makes HTTP calls.
func (s *Strategy) CallsService() bool { return s.Script != nil && s.Script.Names["http"] }

// withFile completes a declaration from a file.
func (s Strategy) withFile(f *script.File) Strategy {
	design := f.Design()
	s.Script, s.file, s.Objects = f, f.Name, f.Objects
	s.Layout, s.Open = design.Layout, design.Open
	return s
}

// ReadDir offers the strategy files of a directory, as they are now. One that cannot be read is
// offered too, and refuses every experiment with the reason.
func ReadDir(dir string) (c Set, err error) {
	if dir == "" {
		return c, nil
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		// Editors keep their locks and backups under names that start with a dot.
		if name := entry.Name(); IsFile(name) && !entry.IsDir() && name[0] != '.' {
			c, _ = c.with(filepath.Join(dir, name)) // its error stays with it
		}
	}
	return c, err
}

// FileID is the strategy's id for a file's name.
func FileID(name string) (string, error) {
	id := strings.ToLower(strings.TrimSuffix(name, filepath.Ext(name)))
	if !validID.MatchString(id) {
		return "", fmt.Errorf("%s: name the file with up to 64 letters a to z, digits, dashes and underscores", name)
	}
	if taken, _ := (spec.Draft{Strategies: []string{id}}).Resolve(Catalog); taken.Strategies != nil {
		return "", fmt.Errorf("%s: the name %s is taken by the built-in strategies; choose another", name, id)
	}
	return id, nil
}

var validID = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,63}$`)

func readFile(path string) (*script.File, error) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil, fmt.Errorf("there is no file %s", path)
	}
	return script.Read(os.DirFS(filepath.Dir(path)), filepath.Base(path))
}

// with adds a file, in place of any other with its id.
func (c Set) with(path string) (Set, error) {
	name := filepath.Base(path)
	s := Strategy{Name: name, Family: Files, Colour: fileColours[len(c.files)%len(fileColours)], file: name}
	var f *script.File
	var err error
	if s.ID, err = FileID(name); err != nil {
		s.ID = fmt.Sprint("misnamed-", len(c.files)+1)
	} else {
		f, err = readFile(path)
	}
	if err != nil {
		why := "cannot run: " + strings.ReplaceAll(err.Error(), "\n", "; ")
		s.Name, s.Summary = name+" (cannot run)", "It "+why
		s.Objects = func(spec.Settings) *spec.Problem { return &spec.Problem{Key: "strategies", Reason: why} }
	} else {
		summary, how, _ := strings.Cut(strings.TrimSpace(f.Doc), "\n")
		s.Summary, s.How = cmp.Or(summary, "A strategy file."), strings.Join(strings.Fields(how), " ")
		s = s.withFile(f)
	}
	others := slices.DeleteFunc(slices.Clone(c.files), func(other *Strategy) bool { return other.ID == s.ID })
	return Set{append(others, &s)}, err
}

// Open reads the strategy files that a draft names by their paths, which start from dir, and puts their
// ids in their place. Only a command may call it: no page or API call can name a path.
func (c Set) Open(d spec.Draft, dir string) (Set, spec.Draft, error) {
	var problems spec.Problems
	opened := map[string]string{} // paths by id
	d = d.Renamed(func(name string) string {
		if !IsFile(name) {
			return name
		}
		path := filepath.Clean(name)
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		id, _ := FileID(filepath.Base(path)) // with says what is wrong with it
		var err error
		if earlier := opened[id]; earlier == "" {
			c, err = c.with(path)
		} else if earlier != path {
			err = fmt.Errorf("%s and %s would both be called %s; rename one", earlier, path, id)
		}
		if opened[id] = path; err != nil {
			for line := range strings.Lines(err.Error()) {
				problems = append(problems, spec.Problem{Key: "strategies", Reason: strings.TrimSpace(line)})
			}
		}
		return id
	})
	if problems != nil {
		return c, d, problems
	}
	return c, d, nil
}

// ByID puts its id in the place of each file's name that is on offer, as an exported experiment has it. It opens nothing.
func (c Set) ByID(d spec.Draft) spec.Draft {
	return d.Renamed(func(name string) string {
		if i := slices.IndexFunc(c.files, func(s *Strategy) bool { return s.file == name }); i >= 0 {
			return c.files[i].ID
		}
		return name
	})
}
