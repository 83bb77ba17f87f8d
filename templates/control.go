package templates

import (
	"slices"

	"locklab/runner/spec"

	"github.com/a-h/templ"
)

// Control is one field of a form, as it was typed.
type Control struct {
	Name, Label, Help  string
	Value, Placeholder string
	Default            string   // of a setting
	Changed            bool     // from Default
	Problem            string   // why the value was refused
	Options            []Option // make it a menu
	Boxes              []Box    // make it a row of checkboxes
	SetBy              SetBy
	Wide               bool        // it takes a whole row
	Stages             spec.Stages // to draw below it
}

// SetBy is what takes the place of a control's value.
type SetBy struct {
	Field, Name, Values string // of what does so at every point, which puts the control out of use
	Except              string // a note on the points that do, if others do not
}

// Box is one checkbox of several.
type Box struct {
	Value, Label string
	Ticked       bool
}

// Option is one entry of a menu.
type Option struct{ Value, Label string }

// FieldID is the id of the control with that name.
func FieldID(name string) string { return "field-" + name }

// menu adds a value that is none of the options, so that it is not silently replaced.
func (c Control) menu() []Option {
	if slices.ContainsFunc(c.Options, func(o Option) bool { return o.Value == c.Value }) {
		return c.Options
	}
	return append(slices.Clip(c.Options), Option{c.Value, c.Value})
}

func (c Control) attributes() templ.OrderedAttributes {
	attributes := templ.OrderedAttributes{
		{Key: "class", Value: "input"},
		{Key: "id", Value: FieldID(c.Name)},
		{Key: "name", Value: c.Name},
		{Key: "aria-describedby", Value: "about-" + c.Name},
		{Key: "disabled", Value: c.SetBy.Field != ""},
	}
	if c.Problem != "" {
		attributes = append(attributes, templ.KeyValue[string, any]{Key: "aria-invalid", Value: "true"})
	}
	return attributes
}
