package highlight

import (
	"html"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

var (
	// Starlark's own scanner is not exported. Here a string that is never closed ends with its line, or its file.
	starlarkToken = lazily(`#[^\r\n]*` +
		`|(?:rb|[rb])?(?:"""(?s:\\.|.)*?(?:"""|\z)|'''(?s:\\.|.)*?(?:'''|\z)|"(?:\\\r?(?s:.)|[^"\n])*"?|'(?:\\\r?(?s:.)|[^'\n])*'?)` +
		`|\d[\w.]*|[\pL_][\pL\w]*`)
	// The name needs an extension, since people also head the parts of one file in this way.
	appendedFile = lazily(`(?m)^# ----- (.+\.\w+) -----\r?$`)

	starlarkKeywords = []string{
		"and", "break", "continue", "def", "elif", "else", "for", "if", "in", "lambda", "load", "not", "or", "pass", "return", "while",
		"True", "False", "None",
	}
)

func lazily(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// maxStarlarkBytes bounds the time that a page spends on a file, which stays plain if it is larger.
const maxStarlarkBytes = 256 << 10

// Starlark is as Go. The files that follow the source, each after a line such as "# ----- schema.sql -----", stay plain.
func Starlark(source string) string {
	var markup strings.Builder
	written, name := 0, ".star"
	file := func(text string) {
		if path.Ext(name) == ".star" && written+len(text) <= maxStarlarkBytes {
			markStarlark(&markup, text)
		} else {
			markup.WriteString(html.EscapeString(text))
		}
	}
	for _, at := range appendedFile().FindAllStringSubmatchIndex(source, -1) {
		file(source[written:at[0]])
		markup.WriteString(span("heading", source[at[0]:at[1]]))
		written, name = at[1], source[at[2]:at[3]]
	}
	file(source[written:])
	return markup.String()
}

func markStarlark(markup *strings.Builder, source string) {
	written := 0
	for _, at := range starlarkToken().FindAllStringIndex(source, -1) {
		text := source[at[0]:at[1]]
		if class := starlarkClass(text, source[at[1]:]); class != "" {
			markup.WriteString(html.EscapeString(source[written:at[0]]) + span(class, text))
			written = at[1]
		}
	}
	markup.WriteString(html.EscapeString(source[written:]))
}

func starlarkClass(token, rest string) string {
	switch {
	case token[0] == '#':
		return "comment"
	case strings.ContainsAny(token, `"'`):
		return "string"
	case '0' <= token[0] && token[0] <= '9':
		return "number"
	case slices.Contains(starlarkKeywords, token):
		return "keyword"
	case strings.HasPrefix(rest, "("):
		return "call"
	default:
		return ""
	}
}
