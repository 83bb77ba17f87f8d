package highlight

import (
	"html"
	"regexp"
	"strings"
	"testing"
)

func TestSourceIsColouredAndStaysText(t *testing.T) {
	source := "// </pre><script>alert(1)</script>\nfunc sell() string {\n\treturn `<b>` + \"&amp;\"\n}\n"
	for range 2 { // the second answer comes from the cache
		markup, err := Go(source)
		if err != nil {
			t.Fatal(err)
		}
		if !strings.Contains(markup, `<span class="k">return</span>`) {
			t.Errorf("the keyword is not marked in %s", markup)
		}
		text := regexp.MustCompile(`<span class="\w+">|</span>`).ReplaceAllString(markup, "")
		if strings.Contains(text, "<") || html.UnescapeString(text) != source {
			t.Errorf("without its spans it reads %q", text)
		}
	}
}
