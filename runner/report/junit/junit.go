// Package junit writes a run as the test report that CI servers read.
package junit

import (
	"encoding/xml"
	"io"
	"strconv"
	"strings"

	"locklab/runner/record"
	"locklab/runner/report"
	"locklab/runner/report/terminal"
)

type suites struct {
	XMLName xml.Name `xml:"testsuites"`
	counts
	Suite suite `xml:"testsuite"`
}

type counts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
}

type suite struct {
	Name string `xml:"name,attr"`
	counts
	Time      string     `xml:"time,attr"`
	Timestamp string     `xml:"timestamp,attr,omitempty"`
	Cases     []testCase `xml:"testcase"`
	Output    string     `xml:"system-out,omitempty"`
}

type testCase struct {
	Class   string   `xml:"classname,attr"`
	Name    string   `xml:"name,attr"`
	Time    string   `xml:"time,attr"`
	Failure *problem `xml:"failure"`
	Error   *problem `xml:"error"`
}

type problem struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// Write writes a test case for each result, and an error case if the run is not done.
func Write(w io.Writer, run *record.Run) error {
	s := suite{Name: terminal.Safe(run.Title), Output: "Run " + run.ID}
	if !run.StartedAt.IsZero() {
		s.Timestamp = run.StartedAt.UTC().Format("2006-01-02T15:04:05") // the format's schema allows no zone
	}
	r, totalMS := report.New(run), 0.0
	for i, misses := range report.Misses(run) {
		elapsedMS := 0.0
		for _, trial := range run.Results[i].Trials {
			elapsedMS += trial.ElapsedMS
		}
		for _, search := range run.Results[i].Hazards {
			for _, sale := range search.Sales {
				if search.SameAs == "" {
					elapsedMS += sale.ElapsedMS
				}
			}
		}
		totalMS += elapsedMS
		c := testCase{Class: s.Name, Name: terminal.Safe(run.ResultLabel(i)), Time: seconds(elapsedMS)}
		if len(misses) > 0 {
			c.Failure = failure(misses, r.Witnesses(i))
			s.Failures++
		}
		s.Cases = append(s.Cases, c)
	}
	s.Time = seconds(totalMS)
	if run.Status != record.Done {
		s.addError(strings.TrimSpace(report.Unfinished(run) + "\n" + run.Error))
	}
	return s.write(w)
}

// WriteError writes the report of a command that got no run: one error case.
func WriteError(w io.Writer, message string) error {
	s := suite{Name: "locklab", Time: seconds(0)}
	s.addError(message)
	return s.write(w)
}

// failure repeats its message in its text, since some CI servers show only one of the two.
func failure(misses []string, witnesses []report.Block) *problem {
	var text strings.Builder
	out := terminal.New(&text)
	out.Lines(misses...)
	out.Blocks(witnesses)
	_ = out.Flush() // a Builder takes all
	return &problem{terminal.Safe(strings.Join(misses, " ")), text.String()}
}

func (s *suite) addError(message string) {
	message = terminal.Safe(message)
	s.Cases = append(s.Cases, testCase{Class: s.Name, Name: "the run", Time: seconds(0), Error: &problem{strings.ReplaceAll(message, "\n", " "), message}})
	s.Errors++
}

func (s *suite) write(w io.Writer) error {
	s.Tests = len(s.Cases)
	text, err := xml.MarshalIndent(suites{counts: s.counts, Suite: *s}, "", "  ")
	if err == nil {
		_, err = io.WriteString(w, xml.Header+string(text)+"\n")
	}
	return err
}

func seconds(ms float64) string { return strconv.FormatFloat(ms/1000, 'f', 3, 64) }
