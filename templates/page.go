// Package templates holds the pages' components. They are handed what they
// show: they do no I/O and no arithmetic.
package templates

import (
	"encoding/base64"
	"strings"

	"github.com/a-h/templ"

	"locklab/static"
)

// Page is what the layout needs to know of a page.
type Page struct {
	Title       string
	Description string   // also the text of a preview in chat
	Section     string   // the address of the navigation entry to mark, such as "/runs"
	CSS, JS     []string // files of package static, beyond those of every page
	Offline     bool     // one file that stands alone: assets inline, no navigation
	Form        bool     // people type into it, and it lists no runs

	// The server fills in the rest.
	Address string // path and query
	Viewer  Viewer
}

// Viewer is who is looking.
type Viewer int

// The viewers.
const (
	Guest    Viewer = iota // holds a link and nothing else
	SignedIn               // has shown the token
)

// Member reports whether the viewer may start, change and list runs.
func (v Viewer) Member() bool { return v != Guest }

type section struct {
	address, name string
	public        bool
}

var sections = []section{
	{"/", "New run", false},
	{"/runs", "History", false},
	{"/strategies", "Strategies", true},
	{"/incidents", "Incidents", true},
	{"/agents", "Agents", false},
}

func (p Page) sheets() []string  { return append([]string{static.BaseCSS}, p.CSS...) }
func (p Page) scripts() []string { return append([]string{"js/site.js"}, p.JS...) }

// inline embeds one of our own files in a style or script element.
func inline(element, name string) templ.Component {
	text := strings.ReplaceAll(static.Text(name), "</"+element, `<\/`+element)
	return templ.Raw("<" + element + ">" + text + "</" + element + ">")
}

func inlineIcon() templ.SafeURL {
	return templ.SafeURL("data:image/svg+xml;base64," + base64.StdEncoding.EncodeToString([]byte(static.Text("favicon.svg"))))
}
