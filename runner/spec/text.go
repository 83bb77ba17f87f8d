package spec

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
	"golang.org/x/text/unicode/norm"

	"locklab/runner/words"
)

// tidy removes from a key or value what the eye does not see in it: outer
// spaces, zero-width marks, and the difference between ５ and 5 or µ and μ.
func tidy(text string) string {
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		if r >= utf8.RuneSelf && unicode.Is(unicode.Cf, r) {
			return -1
		}
		return r
	}, norm.NFKC.String(text)))
}

// fold makes Full-Jitter, fullJitter and full_jitter the same name.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || unicode.IsSpace(r) || unicode.Is(unicode.Pd, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, tidy(name))
}

// SplitList splits a typed list of strategies or tags at commas, semicolons
// and line ends, and drops what is blank.
func SplitList(text string) []string {
	var items []string
	for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(",;，、\r\n", r) }) {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// choose finds the name that was meant. The noun says in an error what the names are.
func choose(typed string, names []string, noun string) (string, error) {
	folded := fold(typed)
	if i := slices.IndexFunc(names, func(name string) bool { return fold(name) == folded }); i >= 0 {
		return names[i], nil
	}
	if meant := map[string]string{"mariadb": string(MySQL), "postgresql": string(Postgres)}[folded]; slices.Contains(names, meant) {
		return meant, nil
	}
	if near := nearest(typed, names); near != "" {
		return "", fmt.Errorf("%s is not a %s; did you mean %s?", quote(typed), noun, near)
	}
	return "", fmt.Errorf("%s is not a %s; there are %s", quote(typed), noun, words.List(names))
}

// nearest returns the name that a slip of the fingers, or stopping short,
// would turn into what was typed; "" if there is none.
func nearest(typed string, names []string) string {
	typed = fold(clip(typed))
	for _, fits := range []func(name string, distance int) bool{
		func(name string, _ int) bool { return len(typed) > 3 && strings.HasPrefix(name, typed) },
		func(_ string, distance int) bool {
			return distance <= max(2, (len(typed)+1)/3) && distance < len(typed)
		},
		func(name string, _ int) bool {
			return len(typed) > 2 && (strings.Contains(name, typed) || strings.Contains(typed, name))
		},
	} {
		best, least := "", math.MaxInt
		for _, name := range names {
			if d := levenshtein.ComputeDistance(typed, fold(name)); d < least && fits(fold(name), d) {
				best, least = name, d
			}
		}
		if best != "" {
			return best
		}
	}
	return ""
}

func unknownKey(key string) string {
	known := []string{keyTitle, keyNotes, keyTags, keyStrategies, keySweep, keyPoints}
	for _, f := range fields {
		known = append(known, f.Key)
	}
	if near := nearest(key, known); near != "" && fold(near) != fold(key) {
		return "is not a setting; did you mean " + near + "?"
	}
	return "is not a setting"
}

// Labels are the words that a user puts on a run.
type Labels struct {
	Title string
	Notes string
	Tags  []string
}

// Clean returns the labels as they are stored: trimmed, composed (macOS hands
// over Korean as separate jamo), with plain line ends and each tag once. The
// error is Problems.
func (l Labels) Clean() (Labels, error) {
	clean, problems := l.clean()
	return clean, problems.err()
}

func (l Labels) clean() (Labels, Problems) {
	var problems Problems
	clean := Labels{Tags: []string{}}
	var err error
	if clean.Title, err = cleanLine(l.Title, MaxTitleLength); err != nil {
		problems.add(keyTitle, "%v", err)
	}
	if clean.Notes, err = cleanText(l.Notes, MaxNotesLength); err != nil {
		problems.add(keyNotes, "%v", err)
	}
	for _, typed := range SplitList(strings.Join(l.Tags, ",")) {
		tag, err := cleanLine(typed, MaxTagLength)
		switch {
		case err != nil:
			problems.add(keyTags, "%s %v", quote(typed), err)
		case slices.ContainsFunc(clean.Tags, func(t string) bool { return strings.EqualFold(t, tag) }):
		case len(clean.Tags) == MaxTags:
			problems.add(keyTags, "a run takes at most %d tags", MaxTags)
			return clean, problems
		default:
			clean.Tags = append(clean.Tags, tag)
		}
	}
	return clean, problems
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func cleanText(text string, limit int) (string, error) {
	if !utf8.ValidString(text) {
		return "", errors.New("is not valid UTF-8 text")
	}
	text = strings.TrimSpace(norm.NFC.String(lineEnds.Replace(text)))
	for _, r := range text {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return "", fmt.Errorf("holds the control character %U; remove it", r)
		}
	}
	if n := utf8.RuneCountInString(text); n > limit {
		return "", fmt.Errorf("has %s characters; the limit is %s", words.Count(n), words.Count(limit))
	}
	return text, nil
}

func cleanLine(text string, limit int) (string, error) {
	return cleanText(strings.Join(strings.Fields(text), " "), limit)
}

// clip shortens what a message repeats of the input, and disarms it.
func clip(text string) string { return clipTo(text, 40) }

func clipTo(text string, most int) string {
	var clipped []rune
	for _, r := range strings.TrimSpace(text) {
		if len(clipped) == most {
			return string(clipped) + "…"
		}
		if unicode.IsSpace(r) {
			r = ' '
		} else if !unicode.IsGraphic(r) {
			r = unicode.ReplacementChar
		}
		clipped = append(clipped, r)
	}
	return string(clipped)
}

func quote(text string) string { return strconv.QuoteToGraphic(clip(text)) }
