package cli

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/alecthomas/kong"

	"locklab/runner/spec"
	"locklab/web/service"
)

const runHelp = "A run: its id or the start of it, its link, or last (last~1 is the one before)."

// runName is how a user names a stored run.
type runName string

// UnmarshalText refuses what cannot name a run before any server is started.
func (n *runName) UnmarshalText(text []byte) error {
	name, err := service.ParseName(string(text))
	*n = runName(name)
	return err
}

// typedValue is a flag's value as it was typed, for spec to judge.
type typedValue struct {
	text  string
	given bool
}

func (v typedValue) ifGiven() *string {
	if !v.given {
		return nil
	}
	return &v.text
}

// Decode refuses a second value, where kong would let the last one win unseen.
func (v *typedValue) Decode(ctx *kong.DecodeContext) error {
	token := ctx.Scan.Pop()
	if token.IsEOL() || token.InferredType() == kong.FlagToken {
		return errors.New("needs a value")
	}
	return v.set(token.String())
}

func (v *typedValue) set(text string) error {
	if v.given && v.text != text {
		return errors.New("is given twice; keep one")
	}
	*v = typedValue{text, true}
	return nil
}

// typedSwitch is the flag of a boolean setting.
type typedSwitch typedValue

func (*typedSwitch) IsBool() bool { return true }

// Decode takes --watchdog and --watchdog=false, and --watchdog false too: no
// experiment file is named like a boolean.
func (s *typedSwitch) Decode(ctx *kong.DecodeContext) error {
	f, _ := spec.FindField(ctx.Value.Name)
	next := ctx.Scan.Peek()
	if _, err := f.Parse(next.String()); err == nil || next.Type == kong.FlagValueToken {
		return (*typedValue)(s).set(ctx.Scan.Pop().String())
	}
	return (*typedValue)(s).set("true")
}

// settingFlags makes a flag of each declared setting. kong reads only struct
// tags, so each gets a struct of one field. One that does not matter to the command is left out of its help.
func settingFlags(matters func(spec.Field) bool) kong.Plugins {
	var flags kong.Plugins
	for _, g := range spec.Groups() {
		for _, f := range g.Fields {
			help, kind := f.Help, reflect.TypeFor[typedValue]()
			if f.Kind == spec.KindBool {
				kind = reflect.TypeFor[typedSwitch]()
				if f.Default == "true" {
					help += " On unless given =false."
				}
			}
			switch f.Kind {
			case spec.KindChoice:
				help += " One of " + strings.Join(f.Choices, ", ") + "."
			case spec.KindList:
				help += " Give all, none or any of " + strings.Join(f.Choices, ",") + "."
			}
			tag := fmt.Sprintf("name:%q key:%q group:%q placeholder:%q help:%q", f.Flag(), f.Key, g.Title+":", f.Default, help)
			if !matters(f) {
				tag += ` hidden:""`
			}
			if f.Key != f.Flag() {
				tag += fmt.Sprintf(" aliases:%q", f.Key)
			}
			flags = append(flags, reflect.New(reflect.StructOf([]reflect.StructField{
				{Name: "Value", Type: kind, Tag: reflect.StructTag(tag)},
			})).Interface())
		}
	}
	return flags
}

// settingValues returns what was typed for the flags that settingFlags made.
func settingValues(flags kong.Plugins) map[string]string {
	values := map[string]string{}
	for _, flag := range flags {
		holder := reflect.ValueOf(flag).Elem()
		if v := holder.Field(0).Convert(reflect.TypeFor[typedValue]()).Interface().(typedValue); v.given {
			values[holder.Type().Field(0).Tag.Get("key")] = v.text
		}
	}
	return values
}
