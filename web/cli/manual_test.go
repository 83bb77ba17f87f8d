package cli

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"locklab/runner/spec"
	"locklab/runner/strategy"
)

var (
	fencedBlock  = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	exampleLine  = regexp.MustCompile(`(?m)^(\w+=\S*[ (])*(locklab|curl) `)
	savedAs      = regexp.MustCompile(`^# ([\w-]+\.toml)\n`)
	locklabCall  = regexp.MustCompile(`(?m)(?:^|\s|\./)locklab ([a-z-](?:\\\n|[^\n|>#&)])*)`)
	serveLine    = regexp.MustCompile(`(?m)^(\w+=\S* )*locklab serve(\\\n|.)*`)
	shopLine     = regexp.MustCompile(`^go run \./docs/shop(.*)\n$`)
	usualAddress = regexp.MustCompile(`(http://)?(127\.0\.0\.1|localhost):8080`)
)

// strictCurl keeps curl from taking a refusal for a success.
const strictCurl = `curl() { case "$*" in *--fail*) command curl "$@" ;; *) command curl --fail "$@" ;; esac; }` + "\n"

// TestManual does what the manual says, page by page. It runs the sh blocks
// that call locklab or curl, against a dashboard whose two runs are $ID and
// $OTHER_ID. Commands that are slow or need other servers stand in shell
// blocks, and are only parsed. A toml block is checked, and saved if its first
// line is a comment with a file's name. The example shop is started where the
// page starts it, and a block must succeed unless it ends by saying that it fails its check.
func TestManual(t *testing.T) {
	source, err := filepath.Abs("../..")
	check(t, err)
	build(t)                                                 // before a page changes the directory
	front, _ := filepath.Glob(filepath.Join(source, "*.md")) // the patterns are well formed
	docs, _ := filepath.Glob(filepath.Join(source, "docs", "*.md"))
	for _, page := range append(front, docs...) {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(page)
			if err != nil {
				t.Fatal(err)
			}
			followPage(t, source, string(text))
		})
	}
}

var workingDir sync.Mutex

// enter makes this process look for files where the user does, until leave is called.
// The pages take turns at that, and no other test runs beside them.
func (u *user) enter() (leave func()) {
	workingDir.Lock()
	before, err := os.Getwd()
	if err := errors.Join(err, os.Chdir(u.workDir)); err != nil {
		u.tb.Error(err)
	}
	return func() {
		defer workingDir.Unlock()
		if err := os.Chdir(before); err != nil {
			u.tb.Error(err)
		}
	}
}

func followPage(t *testing.T, source, page string) {
	u := newEmbeddedUser(t)
	var address, shop string
	for _, block := range fencedBlock.FindAllStringSubmatch(page, -1) {
		switch language, code := block[1], block[2]; {
		case language == "toml":
			checkExperiment(t, u, code)
			if name := savedAs.FindStringSubmatch(code); name != nil {
				u.write(name[1], code)
			}
		case language == "sh" && shopLine.MatchString(code):
			shop = startShop(u, source, strings.Fields(shopLine.FindStringSubmatch(code)[1]))
		case language == "sh" && exampleLine.MatchString(serveLine.ReplaceAllString(code, ":")):
			if address == "" {
				address = serveTwoRuns(u)
			}
			script := usualAddress.ReplaceAllString(serveLine.ReplaceAllString(code, ":"), address)
			o := u.shell(strictCurl + strings.ReplaceAll(script, usualShop, shop))
			want, failures := exitDone, 0
			if strings.HasSuffix(code, "# exits with 3\n") {
				want, failures = exitCheckMissed, 1
			}
			if o.status != want {
				t.Errorf("%s%v", code, o)
			}
			if strings.Contains(code, "coupons.toml --check --junit out.xml") {
				u.junit(1, failures, 0)
			}
			checkFlags(t, u, code) // after it has made its strategy files
		case language == "sh" || language == "shell":
			checkFlags(t, u, code)
		}
	}
}

const usualShop = "http://127.0.0.1:8000"

// startShop runs the example service on a free port. It is built first, since a signal to go run would not reach it.
func startShop(u *user, source string, flags []string) (address string) {
	u.tb.Helper()
	shop := filepath.Join(u.tb.TempDir(), "shop")
	if o := u.spawn("go", "-C", source, "build", "-o", shop, "./docs/shop").wait(); o.status != 0 {
		u.tb.Fatal(o)
	}
	return u.spawn(shop, append(flags, "-listen", "127.0.0.1:0")...).await(`http://[\d.]+:\d+`)
}

func serveTwoRuns(u *user) (address string) {
	u.env = newUser(u.tb).env
	_, address = u.serve()
	u.setenv("LOCKLAB_TOKEN", u.token())
	for _, name := range []string{"OTHER_ID", "ID"} {
		u.setenv(name, u.run(quick("--strategies", "pessimistic,atomic")...).ID)
	}
	return address
}

func checkExperiment(t *testing.T, u *user, file string) {
	t.Helper()
	draft, err := spec.ParseTOML([]byte(file))
	catalog := strategy.Catalog
	if err == nil {
		catalog, draft, err = catalog.Open(draft, u.workDir)
	}
	if err == nil {
		_, err = draft.Resolve(catalog)
	}
	if err != nil {
		t.Errorf("%s%v", file, err)
	}
}

// checkFlags parses each locklab command of a script, without carrying it out.
func checkFlags(t *testing.T, u *user, script string) {
	t.Helper()
	defer u.enter()() // where the page's strategy files are
	for _, call := range locklabCall.FindAllStringSubmatch(script, -1) {
		split := u.shell(`ID=last OTHER_ID=last; printf '%s\0' ` + strings.ReplaceAll(call[1], "$(", `\$\(`))
		args := strings.Split(strings.TrimSuffix(split.stdout, "\x00"), "\x00")
		if strings.HasSuffix(call[1], "--help") || strings.HasSuffix(call[1], "--version") {
			continue // the parser would print and exit
		}
		var cli commands
		command, err := newParser(&cli).Parse(args)
		if err == nil && command.Command() == "run" {
			_, _, err = cli.Run.experiment(&globals{}, cli.Run.Plugins, "")
		}
		if err != nil {
			t.Errorf("locklab %s: %v", call[1], err)
		}
	}
}
