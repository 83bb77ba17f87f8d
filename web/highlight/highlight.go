// Package highlight turns Go source into HTML whose tokens carry CSS classes.
package highlight

import (
	"fmt"
	"strings"

	"github.com/alecthomas/chroma/v2"
	"github.com/alecthomas/chroma/v2/formatters/html"
	"github.com/alecthomas/chroma/v2/lexers"
	"github.com/alecthomas/chroma/v2/styles"
	lru "github.com/hashicorp/golang-lru/v2"
)

// Lexing one strategy takes longer than a whole page may, and nearly every run
// holds the same few sources. The cache is bounded because imports bring others.
var cache, _ = lru.New[string, string](256) // fails only for a size below 1

var formatter = html.New(html.WithClasses(true), html.PreventSurroundingPre(true))

// Go returns source as escaped HTML, to stand inside a pre element.
func Go(source string) (string, error) {
	if markup, ok := cache.Get(source); ok {
		return markup, nil
	}
	tokens, err := chroma.Coalesce(lexers.Go).Tokenise(nil, source)
	if err != nil {
		return "", fmt.Errorf("highlight source: %w", err)
	}
	var markup strings.Builder
	if err := formatter.Format(&markup, styles.Fallback, plain(tokens)); err != nil {
		return "", fmt.Errorf("highlight source: %w", err)
	}
	cache.Add(source, markup.String())
	return markup.String(), nil
}

// plain strips the kind from tokens that are not coloured. They are most of a
// file, and an element for each would triple the page.
func plain(tokens chroma.Iterator) chroma.Iterator {
	return func() chroma.Token {
		token := tokens()
		switch token.Type {
		case chroma.NameOther, chroma.Punctuation, chroma.Operator, chroma.TextWhitespace:
			token.Type = chroma.Text
		default:
		}
		return token
	}
}
