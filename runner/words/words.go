// Package words spells numbers and lists, the same on pages, in the terminal and in exports.
package words

import (
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
)

// None stands for a figure that was not measured.
const None = "–"

// Integer is any type of count.
type Integer interface{ ~int | ~int32 | ~int64 }

// Count spells a whole number: "1,000".
func Count[N Integer](n N) string { return humanize.Comma(int64(n)) }

// Plural counts a noun whose plural ends in s: "1 trial", "1,000 trials".
func Plural[N Integer](n N, noun string) string { return Count(n) + " " + Agree(n, noun, noun+"s") }

// Agree picks the word that agrees with a count.
func Agree[N Integer](n N, one, many string) string {
	if n == 1 {
		return one
	}
	return many
}

// Number spells a measurement to three significant digits, or whole: "0.25", "14.2", "12,346".
func Number(x float64) string {
	if x == 0 || math.Abs(x) >= 100 {
		return Count(int64(math.Round(x)))
	}
	decimals := min(6, 2-int(math.Floor(math.Log10(math.Abs(x)))))
	return strings.TrimSuffix(strings.TrimRight(strconv.FormatFloat(x, 'f', decimals, 64), "0"), ".")
}

// MS spells milliseconds in the unit that suits them: "250 µs", "14.2 ms", "1.22 s", "2.5 min".
func MS(ms float64) string {
	switch size := math.Abs(ms); {
	case size > 0 && size < 0.9995:
		return Number(ms*1e3) + " µs"
	case size < 999.5:
		return Number(ms) + " ms"
	case size < 120e3:
		return Number(ms/1e3) + " s"
	case size < 7200e3:
		return Number(ms/60e3) + " min"
	default:
		return Number(ms/3600e3) + " h"
	}
}

// Duration spells a duration as MS does.
func Duration(d time.Duration) string { return MS(float64(d) / float64(time.Millisecond)) }

// Percent spells a share: "0.4%", "37%". Only all reads "100%".
func Percent(share float64) string {
	percent := share * 100
	switch size := math.Abs(percent); {
	case size > 0 && size < 0.05:
		return "<0.1%"
	case size > 99 && size < 100:
		return Number(math.Trunc(percent*10)/10) + "%"
	case size < 10:
		return Number(math.Round(percent*10)/10) + "%"
	default:
		return Number(math.Round(percent)) + "%"
	}
}

// Times spells a ratio: "2.4×", "53×".
func Times(ratio float64) string { return Factor(ratio) + "×" }

// Factor is the number in a ratio: "2.4", "53".
func Factor(ratio float64) string {
	if ratio >= 10 {
		return Number(math.Round(ratio))
	}
	return Number(math.Round(ratio*10) / 10)
}

// Delta spells a ratio as a change: "+12%", "−40%", and from a doubling on "2.4×".
func Delta(ratio float64) string {
	switch {
	case ratio >= 2:
		return Times(ratio)
	case math.Abs(ratio-1) < 0.0005:
		return "0%"
	case ratio < 1:
		return "−" + Percent(1-ratio)
	default:
		return "+" + Percent(ratio-1)
	}
}

// List joins items as a sentence does: "a, b and c".
func List(items []string) string { return join(items, " and ") }

// Either joins alternatives: "a, b or c".
func Either(items []string) string { return join(items, " or ") }

func join(items []string, beforeLast string) string {
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + beforeLast + items[len(items)-1]
}

// Some lists items, and past most of them counts the rest: "a, b and 3 others".
func Some(items []string, most int) string {
	if len(items) <= most+1 {
		return List(items)
	}
	return strings.Join(items[:most], ", ") + " and " + Plural(len(items)-most, "other")
}

// Capital starts text with a capital letter.
func Capital(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + text[size:]
}

// Sentences joins those that are not empty.
func Sentences(sentences ...string) string {
	return strings.Join(strings.Fields(strings.Join(sentences, " ")), " ")
}

// Quoted puts each name in quotes, since ids such as "none" and "batch" are also plain words.
func Quoted(names ...string) []string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = "“" + name + "”"
	}
	return quoted
}
