package templates

import "net/url"

// EditForm is a run's title, notes and tags, as they were typed.
type EditForm struct {
	ID     string
	Next   string // where Save and Cancel lead; empty for the run's page
	About  AboutForm
	Hidden url.Values

	Failure   string // why nothing was saved, if no field is at fault
	Conflicts []Conflict
	Imported  bool // the conflicts are with an imported file, not with somebody's edit
}

// Conflict is a stored label that saving the form would replace.
type Conflict struct{ Key, Stored string }

// actionAddress is that of a page which acts on a run and then leads to next, if that is given.
func actionAddress(id, action, next string) string {
	address := "/runs/" + id + "/" + action
	if next != "" {
		address += "?next=" + url.QueryEscape(next)
	}
	return address
}
