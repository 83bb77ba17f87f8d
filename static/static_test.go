package static_test

import (
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"locklab/static"
)

func fetch(address, encoding string) *httptest.ResponseRecorder {
	request, response := httptest.NewRequest(http.MethodGet, address, nil), httptest.NewRecorder()
	request.Header.Set("Accept-Encoding", encoding)
	static.Handler().ServeHTTP(response, request)
	return response
}

func TestTheBaseSheetIsItsPartsInOrder(t *testing.T) {
	sheet := fetch(static.URL(static.BaseCSS), "").Body.String()
	if tokens, forms := strings.Index(sheet, ":root"), strings.Index(sheet, ".field"); tokens < 0 || forms < tokens {
		t.Errorf("the tokens are at %d and the forms at %d", tokens, forms)
	}
}

func TestOnlyTheCurrentVersionIsKeptForGood(t *testing.T) {
	for address, kept := range map[string]bool{static.URL("js/site.js"): true, "/static/js/site.js?v=old": false, "/static/js/site.js": false} {
		if caching := fetch(address, "").Header().Get("Cache-Control"); strings.Contains(caching, "immutable") != kept {
			t.Errorf("%s: %s", address, caching)
		}
	}
}

func TestFilesAreCompressedOnRequest(t *testing.T) {
	body, err := gzip.NewReader(fetch(static.URL("js/site.js"), "br, gzip").Body)
	if err != nil {
		t.Fatal(err)
	}
	if text, err := io.ReadAll(body); err != nil || string(text) != static.Text("js/site.js") {
		t.Errorf("unpacked %d bytes, %v", len(text), err)
	}
}

func TestNothingElseIsServed(t *testing.T) {
	for _, address := range []string{"/static/", "/static/css", "/static/static.go", "/static/../go.mod"} {
		if status := fetch(address, "").Code; status != http.StatusNotFound {
			t.Errorf("%s: status %d", address, status)
		}
	}
}
