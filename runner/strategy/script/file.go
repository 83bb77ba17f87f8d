// Package script turns a strategy file, written in Starlark, into a strategy like any other.
//
// [Read] only parses, so the dashboard may call it. A file's code runs in instance
// processes alone, where an endless loop or runaway memory can end no more than one run.
package script

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/agnivade/levenshtein"
	"go.starlark.net/resolve"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"locklab/runner/spec"
)

// Extension ends the name of a strategy file.
const Extension = ".star"

// MaxBytes bounds a file together with those that it reads, all of which are stored with each run.
const MaxBytes = 90_000

// Recursion stays off: it is the one mistake whose end, a stack overflow, could not name its line.
var dialect = &syntax.FileOptions{Set: true, While: true, TopLevelControl: true, GlobalReassign: true}

// File is a strategy file, with what can be known of it without running it.
type File struct {
	Name   string // without its directory
	Source string
	Reads  map[string]string // the files beside it that it reads, by name

	Doc       string          // its docstring
	Database  spec.Database   // the only one that it works on, if it says so
	Variables []string        // its texts that could be given to env()
	Names     map[string]bool // every name that it mentions: "redis", ".quantity" for an attribute, and "pay()" for a global
}

// Read reads and checks the file of that name in dir. Errors name the file and the line.
func Read(dir fs.FS, name string) (*File, error) {
	f := &File{Name: name, Reads: map[string]string{}, Names: map[string]bool{}}
	var err error
	if f.Source, err = readText(dir, name); err != nil {
		return nil, err
	}
	tree, err := dialect.Parse(name, f.Source, 0)
	if err != nil {
		return nil, errors.New(explained(err.Error(), nil, ""))
	}
	if err := resolve.File(tree, builtins.Has, starlark.Universe.Has); err != nil {
		return nil, err
	}
	if err := errors.Join(f.survey(dir, tree), f.checkFunctions(tree)); err != nil {
		return nil, err
	}
	if len(f.Listing()) > MaxBytes {
		return nil, fmt.Errorf("%s: with the files that it reads it is larger than %d kB", name, MaxBytes/1000)
	}
	return f, nil
}

func readText(dir fs.FS, name string) (string, error) {
	file, err := dir.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, MaxBytes+1))
	if err != nil {
		return "", err
	}
	if len(data) > MaxBytes {
		return "", fmt.Errorf("%s: the file is larger than %d kB", name, MaxBytes/1000)
	}
	text, err := spec.DecodeText(data)
	if err != nil {
		return "", fmt.Errorf("%s: the file is not text in UTF-8; save it as that", name)
	}
	text = strings.ReplaceAll(text, "\r\n", "\n")
	if at := strings.IndexFunc(text, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }); at >= 0 {
		return "", fmt.Errorf("%s:%d: the line holds a control character", name, 1+strings.Count(text[:at], "\n"))
	}
	return text, nil
}

func literal(e syntax.Expr) (text string, is bool) {
	if l, isLiteral := e.(*syntax.Literal); isLiteral {
		text, is = l.Value.(string)
	}
	return text, is
}

func named(e syntax.Expr, name string) bool {
	id, is := e.(*syntax.Ident)
	return is && id.Name == name
}

var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// survey notes the docstring and the names, and reads the files that read() names.
func (f *File) survey(dir fs.FS, tree *syntax.File) (err error) {
	if len(tree.Stmts) > 0 {
		if first, is := tree.Stmts[0].(*syntax.ExprStmt); is {
			f.Doc, _ = literal(first.X)
		}
	}
	refuse := func(node syntax.Node, format string, args ...any) {
		start, _ := node.Span()
		err = errors.Join(err, fmt.Errorf("%s:%d: %s", f.Name, start.Line, fmt.Sprintf(format, args...)))
	}
	var called []syntax.Node
	mentions := map[string]int{}
	sales := map[*syntax.Ident]bool{}
	syntax.Walk(tree, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.Ident:
			if binding, is := n.Binding.(*resolve.Binding); is && binding.Scope == resolve.Predeclared {
				f.Names[n.Name] = true
			}
			mentions[n.Name]++
		case *syntax.Literal:
			if text, is := literal(n); is && variableName.MatchString(text) {
				f.Variables = append(f.Variables, text)
			}
		case *syntax.DotExpr:
			f.Names["."+n.Name.Name] = true
			// Not sale.items, and not a dict's items().
			if of, is := n.X.(*syntax.Ident); is && n.Name.Name == "items" && !slices.Contains(called, syntax.Node(n)) && !sales[of.Binding.(*resolve.Binding).First] {
				f.Names["order.items"] = true
			}
		case *syntax.DefStmt:
			if n.Name.Name == "setup" && len(n.Params) > 0 {
				if sale, is := n.Params[0].(*syntax.Ident); is {
					sales[sale] = true
				}
			}
		case *syntax.LoadStmt:
			refuse(n, "a strategy file cannot load another")
		case *syntax.AssignStmt:
			if database, is := literal(n.RHS); is && named(n.LHS, "database") && slices.Contains(tree.Stmts, syntax.Stmt(n)) {
				if f.Database = spec.Database(database); !slices.Contains(spec.Databases, f.Database) {
					refuse(n, `the file is for the database %q, and locklab tests only "postgres" and "mysql", which covers MariaDB`, database)
				}
			}
		case *syntax.CallExpr:
			called = append(called, n.Fn)
			if !named(n.Fn, "read") || n.Fn.(*syntax.Ident).Binding.(*resolve.Binding).Scope != resolve.Predeclared {
				break
			}
			name, is := "", len(n.Args) == 1
			if is {
				name, is = literal(n.Args[0])
			}
			if !is || !fs.ValidPath(path.Clean(name)) {
				refuse(n, `read takes the name of a file in this one's folder, written out, such as read("schema.sql")`)
			} else if text, failure := readText(dir, path.Clean(name)); failure != nil {
				refuse(n, "%v", failure)
			} else if dumpLines.MatchString(text) && strings.Contains(text, "PostgreSQL database dump") {
				refuse(n, "%s %s", name, dumpAdvice)
			} else {
				f.Reads[name] = text
			}
		}
		return true
	})
	// A slip in an optional name would leave part of the audit out without a word.
	for _, global := range tree.Module.(*resolve.Module).Globals {
		f.Names[global.First.Name+"()"] = true
		for _, meant := range []string{"errors", "stock", "check", "background"} {
			if name := global.First.Name; mentions[name] == 1 && levenshtein.ComputeDistance(name, meant) == 1 && !defines(tree, meant) {
				refuse(global.First, "nothing uses %s; did you mean %s?", name, meant)
			}
		}
	}
	return err
}

// required are the functions that every file has.
var required = []struct{ name, signature, does string }{
	{"setup", "setup(sale)", "makes and fills the tables before each trial"},
	{"buy", "buy(order)", "makes one purchase"},
	{"orders", "orders()", "returns the orders after the sale"},
}

func defines(tree *syntax.File, name string) bool {
	return slices.ContainsFunc(tree.Module.(*resolve.Module).Globals, func(b *resolve.Binding) bool { return b.First.Name == name })
}

func (f *File) checkFunctions(tree *syntax.File) (err error) {
	for _, function := range required {
		if !defines(tree, function.name) {
			err = errors.Join(err, fmt.Errorf("%s: there is no function %s, which %s", f.Name, function.signature, function.does))
		}
	}
	return err
}

// Listing is the source, followed by each file that it reads.
func (f *File) Listing() string {
	text := f.Source
	for _, name := range slices.Sorted(maps.Keys(f.Reads)) {
		text = fmt.Sprintf("%s\n\n# ----- %s -----\n\n%s", strings.TrimRight(text, "\n"), name, f.Reads[name])
	}
	return text
}

// Objects names a setting that the file cannot honour, if there is one.
func (f *File) Objects(s spec.Settings) *spec.Problem {
	if f.Database != "" && f.Database != s.Database {
		return &spec.Problem{Key: "database", Reason: fmt.Sprintf("is written for %s; set database to %s", f.Database.Name(), f.Database)}
	}
	const work, why = "work", "never calls work(), which marks where that happens; call it between the read and the write"
	for _, need := range []struct {
		key   string
		set   bool
		names []string
		why   string
	}{
		{"work", s.Work > 0, []string{work}, why},
		{"stall_share", s.StallShare > 0, []string{work}, why},
		{"freeze", s.Freeze > 0, []string{work}, why},
		{"kill_instance", s.KillInstance, []string{work}, why},
		{"redis_loss", s.RedisLoss && f.Names["redis"], []string{work}, why},
		{"redis_loss", s.RedisLoss && f.Names["http"], []string{"redis"}, "calls a service, whose Redis locklab cannot make lose writes"},
		{"basket", s.Basket > 1, []string{"order.items"}, "never reads order.items, so it cannot sell a basket; set basket to 1"},
		{"items", s.Items > 1, []string{".item", "order.items"}, "never reads order.item, so it cannot tell items apart; set items to 1"},
		{"quantity", s.Quantity > 1, []string{".quantity"}, "never reads order.quantity, so it sells one at a time; set quantity to 1"},
		{"reads_per_buy", s.ReadsPerBuy > 0, []string{"remaining()"}, "has no function remaining(item), which reads the stock that is left"},
		{"hold", s.Hold > 0, []string{"expire()"}, "has no function expire(order), which releases a hold that has run out"},
		{"hold", s.Hold > 0, []string{"pay()"}, "has no function pay(order), which makes a hold a paid order"},
		{"hold", s.Hold%time.Millisecond > 0 && f.Names[".hold_ms"], nil, "reads sale.hold_ms, which is a whole number; give hold in whole milliseconds"},
		{"cancel_share", s.Hold > 0 && s.CancelShare > 0, []string{"cancel()"}, "has no function cancel(order), which releases a hold at its buyer's wish"},
	} {
		if need.set && !slices.ContainsFunc(need.names, func(name string) bool { return f.Names[name] }) {
			return &spec.Problem{Key: need.key, Reason: need.why}
		}
	}
	return nil
}
