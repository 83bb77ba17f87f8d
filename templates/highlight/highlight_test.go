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

func TestStarlarkAndDiffsAreMarked(t *testing.T) {
	brief := strings.NewReplacer(`<span class="`, "[", `">`, " ", "</span>", "]")
	for _, c := range []struct {
		mark         func(string) string
		source, want string
	}{
		{Starlark, `if x1 in f(0x1F, r'a\'#', "") # it's`, `[keyword if] x1 [keyword in] [call f]([number 0x1F], [string r'a\'#'], [string ""]) [comment # it's]`},
		{Starlark, "'''a\n'if' \\''' '''\n'open\npass", "[string '''a\n'if' \\''' ''']\n[string 'open]\n[keyword pass]"},
		{Starlark, "# ----- helpers -----\npass", "[comment # ----- helpers -----]\n[keyword pass]"},
		{Starlark, "'''open\n# ----- a.sql -----\nif 'x\n# ----- b.star -----\nif",
			"[string '''open\n][heading # ----- a.sql -----]\nif 'x\n[heading # ----- b.star -----]\n[keyword if]"},
		{Diff, "--- A\n+++ B\n@@ -1 +1 @@\n a\n--- b\n+c\n", "[comment --- A\n][comment +++ B\n][comment @@ -1 +1 @@\n] a\n[removed --- b\n][added +c\n]"},
	} {
		if got := html.UnescapeString(brief.Replace(c.mark(c.source))); got != c.want {
			t.Errorf("got  %q\nwant %q", got, c.want)
		}
	}
}

var spans = regexp.MustCompile(`<span class="\w+">|</span>`)

// An imported run may hold anything as its source.
func FuzzSourceStaysText(f *testing.F) {
	for _, source := range []string{
		"", "// </pre><script>alert(1)</script>\nfunc f() string { return \"&amp;\" }\n",
		"x := `a\r\nb` /* c\r\n */\r\n", "\ufeff\"open", "'\x00\xff /* open", "//line a:9\nreturn /* a\n */ 1",
		"x = \"\"\"<b>\\", "'\\\r\n<' # <\r\n# ----- <i>.sql -----\r\n</code>", "@@\n+<b>\n\n-",
	} {
		f.Add(source)
	}
	f.Fuzz(func(t *testing.T, source string) {
		for _, mark := range []func(string) string{Go, Starlark, Diff} {
			text := spans.ReplaceAllString(mark(source), "")
			if strings.Contains(text, "<") || html.UnescapeString(text) != source {
				t.Errorf("without its spans it reads %q", text)
			}
		}
	})
}
