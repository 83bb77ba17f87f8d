package cli

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"locklab/runner/record"
	"locklab/runner/words"
	"locklab/store"
)

const runHelp = "A run: its id or the start of it, its link, or last (last~1 is the one before)."

// runName is how a user points at a stored run.
type runName string

var (
	runNameShape = regexp.MustCompile(`^(?:.*/runs/)?([a-z2-7]{4,64}|last~\d{1,6})(?:[/?#].*)?$`)
	recentRun    = regexp.MustCompile(`^last(?:~(\d+))?$`)
)

// UnmarshalText refuses what cannot name a run before any server is started.
func (n *runName) UnmarshalText(text []byte) error {
	match := runNameShape.FindStringSubmatch(strings.ToLower(strings.TrimSpace(string(text))))
	if match == nil {
		return fmt.Errorf("no such run: %q is not an id; locklab list shows them", text)
	}
	*n = runName(match[1])
	return nil
}

func (n runName) load(ctx context.Context, runs *store.Store) (*record.Run, error) {
	id, err := n.id(ctx, runs)
	if err != nil {
		return nil, err
	}
	found, err := runs.GetMany(ctx, []string{id}) // whose error names the id
	if err != nil {
		return nil, err
	}
	return found[0], nil
}

func (n runName) id(ctx context.Context, runs *store.Store) (string, error) {
	name := string(n)
	if record.ValidID(name) {
		return name, nil
	}
	if recent := recentRun.FindStringSubmatch(name); recent != nil {
		back, _ := strconv.Atoi(recent[1])
		return recentID(ctx, runs, back)
	}
	page, err := runs.List(ctx, store.Query{Search: name, PerPage: store.MaxPerPage})
	if err != nil {
		return "", err
	}
	switch found := slices.DeleteFunc(page.Runs, func(e store.Entry) bool { return !strings.HasPrefix(e.ID, name) }); len(found) {
	case 0:
		return "", fmt.Errorf("%w: %s", store.ErrNotFound, name)
	case 1:
		return found[0].ID, nil
	default:
		return "", badInput(fmt.Errorf("%d runs have an id that starts with %s; give more of it", len(found), name))
	}
}

func recentID(ctx context.Context, runs *store.Store, back int) (string, error) {
	page, err := runs.List(ctx, store.Query{Page: back + 1, PerPage: 1})
	if err != nil {
		return "", err
	}
	if page.Total <= back || len(page.Runs) == 0 {
		return "", fmt.Errorf("%w: the store holds %s", store.ErrNotFound, words.Plural(page.Total, "run"))
	}
	return page.Runs[0].ID, nil
}

// withRun lends the store and one run in it.
func (p *places) withRun(ctx context.Context, name runName, use func(*store.Store, *record.Run) error) error {
	return p.withRuns(ctx, []runName{name}, func(runs *store.Store, found []*record.Run) error { return use(runs, found[0]) })
}

// withRuns lends the store and the named runs, if they all exist.
func (p *places) withRuns(ctx context.Context, names []runName, use func(*store.Store, []*record.Run) error) error {
	return p.withStore(ctx, func(runs *store.Store) (err error) {
		found := make([]*record.Run, len(names))
		for i, name := range names {
			if found[i], err = name.load(ctx, runs); err != nil {
				return err
			}
		}
		return use(runs, found)
	})
}
