package script

import (
	"testing"

	"go.starlark.net/starlark"
)

func TestAFlatBodyIsEncodedAsTheLibraryWould(t *testing.T) {
	for source, flat := range map[string]bool{
		`{}`: true, `{"z": -1, "a": "x <y>", "": 1 << 80}`: true,
		`{"a": 'q"'}`: false, `{"a\\": 1}`: false, `{"a": "첫"}`: false, `{"a": "\n"}`: false, `{"a": "\x7f"}`: false,
		`{"a": True}`: false, `{"a": 1.0}`: false, `{"a": [1]}`: false, `{1: 1}`: false, `[1]`: false,
	} {
		value, err := starlark.EvalOptions(dialect, &starlark.Thread{}, "", source, nil)
		if err != nil {
			t.Fatal(err)
		}
		got, is := encodeFlat(value)
		want, _ := starlark.EvalOptions(dialect, &starlark.Thread{}, "", "json.encode("+source+")", builtins)
		if is != flat || is && got != text(want) {
			t.Errorf("%s: got %s, %v, and the library gives %v", source, got, is, want)
		}
	}
}
