package cli

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"locklab/runner/record"
)

type junitProblem struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

type junitSuite struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
	Cases    []struct {
		Name    string       `xml:"name,attr"`
		Failure junitProblem `xml:"failure"`
		Error   junitProblem `xml:"error"`
	} `xml:"testcase"`
}

func (u *user) read(name string) string {
	u.tb.Helper()
	text, err := os.ReadFile(filepath.Join(u.workDir, name))
	if err != nil {
		u.tb.Fatal(err)
	}
	return string(text)
}

// junit reads out.xml, which must have these counts.
func (u *user) junit(tests, failures, errors int) junitSuite {
	u.tb.Helper()
	var file struct {
		Suite junitSuite `xml:"testsuite"`
	}
	text := u.read("out.xml")
	err := xml.Unmarshal([]byte(text), &file)
	if s := file.Suite; err != nil || len(s.Cases) != tests || s.Tests != tests || s.Failures != failures || s.Errors != errors || strings.Count(text, "<?xml") != 1 {
		u.tb.Fatalf("want %d tests, %d failures and %d errors, not (%v):\n%s", tests, failures, errors, err, text)
	}
	return file.Suite
}

func TestJUnitFailsForTheReasonsOfCheck(t *testing.T) {
	t.Parallel()
	const title = `<b>"Sale" & ]]> 세일`
	u := newUser(t)
	o := u.try(append([]string{"run", "--check", "--junit", "out.xml", "--title", title}, quick("--strategies", "none,atomic", "--work", "50ms", "--must-survive", "contention")...)...)
	suite := u.junit(2, 1, 0)
	broken, sound := suite.Cases[0], suite.Cases[1]
	if o.status != exitCheckMissed || suite.Name != title || broken.Name != "none" || sound.Name != "atomic" || sound.Failure.Message != "" {
		t.Errorf("%+v\n%v", suite, o)
	}
	if _, reasons, _ := strings.Cut(o.stderr, "--check missed:"); strings.Join(strings.Fields(reasons), " ") != broken.Failure.Message {
		t.Errorf("the report says %q, and --check %q", broken.Failure.Message, reasons)
	}
	witness := decode[*record.Run](t, u.must("show", "last", "--json")).Results[0].Detail.Witnesses[0]
	wantAll(t, broken.Failure.Text, broken.Failure.Message, witness.Text(), witness.Lanes[0].Text())

	first := u.read("out.xml")
	if u.must("show", "last", "--junit", "out.xml"); u.read("out.xml") != first {
		t.Errorf("show wrote\n%s\nand run\n%s", u.read("out.xml"), first)
	}
}

func TestJUnitWithoutARun(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	for _, c := range []struct {
		args   []string
		status int
		says   string
	}{
		{[]string{"run", "--stock", "many"}, exitBadInput, "stock"},
		{[]string{"run", "postgres://lab:hunter2@db/shop"}, exitBadInput, "lab:xxxxx@"},
		{[]string{"show", "last", "--store-url", "postgres:///lab?host=" + t.TempDir()}, exitFailed, "store"},
	} {
		if o := u.try(append(c.args, "--junit", "out.xml")...); o.status != c.status {
			t.Errorf("%s: %v", c.args, o)
		}
		wantAll(t, u.junit(1, 0, 1).Cases[0].Error.Message, c.says)
	}
}

func TestJUnitOfARunThatIsStopped(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	p := u.startEndless("--junit", "out.xml")
	wantAll(t, u.junit(1, 0, 1).Cases[0].Error.Message, "stopped before it could report")
	if o := p.stop(os.Interrupt); o.status != exitFailed {
		t.Error(o)
	}
	cases := u.junit(3, 1, 1).Cases
	wantAll(t, cases[1].Failure.Message, "(endless) was not measured")
	wantAll(t, cases[2].Error.Message, "The run was cancelled after 1 of 2 trials.")
}

func TestABadJUnitPathIsRefusedBeforeTheRun(t *testing.T) {
	t.Parallel()
	u := newEmbeddedUser(t)
	u.write("sale.toml", "stock = 5\n")
	for _, path := range []string{"missing/out.xml", ".", "-", "sale.toml"} {
		if o := u.try("run", "--junit="+path); o.status != exitBadInput || !strings.Contains(o.stderr, "--junit: ") {
			t.Errorf("%s: %v", path, o)
		}
	}
	if _, err := os.Stat(u.dataDir); err == nil || u.read("sale.toml") != "stock = 5\n" {
		t.Error("servers were started, or the experiment was overwritten")
	}
}
