package highlight

import (
	"html"
	"strings"
)

var diffClasses = map[byte]string{'+': "added", '-': "removed", '@': "comment", '\\': "comment"}

// Diff is as Go, for a unified diff of one file.
func Diff(diff string) string {
	var markup strings.Builder
	inHunk := false // before the first, "---" and "+++" name the files
	for line := range strings.Lines(diff) {
		inHunk = inHunk || line[0] == '@'
		switch class := diffClasses[line[0]]; {
		case !inHunk:
			markup.WriteString(span("comment", line))
		case class != "":
			markup.WriteString(span(class, line))
		default:
			markup.WriteString(html.EscapeString(line))
		}
	}
	return markup.String()
}
