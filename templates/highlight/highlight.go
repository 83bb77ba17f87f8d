// Package highlight turns source into HTML whose tokens carry CSS classes.
//
// A general highlighter loads all its languages
// when the process starts, which every instance of every trial would pay for.
package highlight

import (
	"go/scanner"
	"go/token"
	"html"
	"strings"
)

// Go returns source as escaped HTML, to stand inside a pre element. What is not valid Go stays plain.
func Go(source string) string {
	file := token.NewFileSet().AddFile("", -1, len(source))
	var tokens scanner.Scanner
	tokens.Init(file, []byte(source), nil, scanner.ScanComments)

	var markup strings.Builder
	written := 0
	for {
		position, kind, text := tokens.Scan()
		if kind == token.EOF {
			return markup.String() + html.EscapeString(source[written:])
		}
		start := file.Offset(position)
		end := start + len(text)
		if class := classOf(kind, source[min(end, len(source)):]); class != "" {
			markup.WriteString(html.EscapeString(source[written:start]))
			markup.WriteString(span(class, source[start:end]))
			written = end
		}
	}
}

func span(class, text string) string {
	return `<span class="` + class + `">` + html.EscapeString(text) + "</span>"
}

// classOf names the look of a token, given the source that follows it.
func classOf(kind token.Token, rest string) string {
	switch {
	case kind.IsKeyword():
		return "keyword"
	case kind == token.COMMENT:
		return "comment"
	case kind == token.STRING || kind == token.CHAR:
		return "string"
	case kind == token.INT || kind == token.FLOAT:
		return "number"
	case kind == token.IDENT && strings.HasPrefix(rest, "("):
		return "call"
	default:
		return ""
	}
}
