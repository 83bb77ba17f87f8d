package highlight

import (
	"html"
	"regexp"
	"strings"
	"testing"
)

func TestTokensAreMarked(t *testing.T) {
	got := Go("return sell(`a`, 1) // <b>")
	want := `<span class="keyword">return</span> <span class="call">sell</span>(<span class="string">` + "`a`" +
		`</span>, <span class="number">1</span>) <span class="comment">// &lt;b&gt;</span>`
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

var spans = regexp.MustCompile(`<span class="\w+">|</span>`)

// An imported run may hold anything as its source.
func FuzzSourceStaysText(f *testing.F) {
	for _, source := range []string{
		"", "// </pre><script>alert(1)</script>\nfunc f() string { return \"&amp;\" }\n",
		"x := `a\r\nb` /* c\r\n */\r\n", "\ufeff\"open", "'\x00\xff /* open", "//line a:9\nreturn /* a\n */ 1",
	} {
		f.Add(source)
	}
	f.Fuzz(func(t *testing.T, source string) {
		text := spans.ReplaceAllString(Go(source), "")
		if strings.Contains(text, "<") || html.UnescapeString(text) != source {
			t.Errorf("without its spans it reads %q", text)
		}
	})
}
