package words

import "testing"

func TestSpelling(t *testing.T) {
	for _, c := range [][2]string{
		{Plural(1, "trial"), "1 trial"}, {Plural(0, "trial"), "0 trials"}, {Plural(1000, "trial"), "1,000 trials"},
		{Number(0), "0"}, {Number(0.25), "0.25"}, {Number(10), "10"}, {Number(14.249), "14.2"}, {Number(99.96), "100"},
		{Number(12345.6), "12,346"}, {Number(1e-9), "0"},
		{MS(0), "0 ms"}, {MS(0.25), "250 µs"}, {MS(0.9999), "1 ms"}, {MS(999.7), "1 s"}, {MS(1221), "1.22 s"}, {MS(150e3), "2.5 min"},
		{Percent(0), "0%"}, {Percent(0.0001), "<0.1%"}, {Percent(0.042), "4.2%"}, {Percent(0.9999), "99.9%"}, {Percent(1), "100%"},
		{Delta(1), "0%"}, {Delta(1.12), "+12%"}, {Delta(0.6), "−40%"}, {Delta(2.44), "2.4×"}, {Delta(53.2), "53×"},
		{List(nil), ""}, {List([]string{"a"}), "a"}, {List([]string{"a", "b", "c"}), "a, b and c"},
		{Some([]string{"a", "b", "c"}, 2), "a, b and c"}, {Some([]string{"a", "b", "c", "d"}, 2), "a, b and 2 others"},
		{Capital("über"), "Über"}, {Capital(""), ""}, {Sentences("One.", "", "Two."), "One. Two."},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
