package spec

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	plainNumber = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?$`)
	// 1,000 or 1 000.5, and 1.000.000, which cannot be a decimal.
	groupedNumber = regexp.MustCompile(`^[+-]?[1-9]\d{0,2}([, _'’]\d{3})+(\.\d+)?$`)
	dottedNumber  = regexp.MustCompile(`^[+-]?[1-9]\d{0,2}(\.\d{3}){2,}$`)
	// 1.000 is one to some and a thousand to others.
	dotOrThousands = regexp.MustCompile(`^[+-]?[1-9]\d{0,2}\.\d{3}$`)
	commaDecimal   = regexp.MustCompile(`^[+-]?\d+,\d+$`)
	durationPart   = regexp.MustCompile(`^([+-]?[\d.][\d., _'’]*?) *(\pL+) *`)

	withoutGrouping = strings.NewReplacer(",", "", " ", "", "_", "", "'", "", "’", "")
)

// decimal rewrites a number as people type it into the form that strconv
// reads. Where thousands are plausible, 2.500 is refused rather than guessed;
// 2.125 is not, because that is how a fraction is written back out.
func decimal(text string, thousandsPlausible bool) (string, error) {
	switch {
	case thousandsPlausible && strings.HasSuffix(text, "0") && dotOrThousands.MatchString(text):
		return "", fmt.Errorf("%s is ambiguous; write %s or %s", quote(text),
			strings.Replace(text, ".", "", 1), strings.TrimSuffix(strings.TrimRight(text, "0"), "."))
	case plainNumber.MatchString(text):
		return text, nil
	case groupedNumber.MatchString(text):
		return withoutGrouping.Replace(text), nil
	case dottedNumber.MatchString(text):
		return strings.ReplaceAll(text, ".", ""), nil
	case commaDecimal.MatchString(text) && strings.HasPrefix(text, "0,"):
		return strings.Replace(text, ",", ".", 1), nil
	case commaDecimal.MatchString(text):
		return "", fmt.Errorf("%s is ambiguous; give one number, with a point for a fraction (%s) and commas only between thousands",
			quote(text), strings.Replace(text, ",", ".", 1))
	default:
		return "", fmt.Errorf("%s is not a number; write it in digits", quote(text))
	}
}

func parseNumber(text string, thousandsPlausible bool) (float64, error) {
	digits, err := decimal(text, thousandsPlausible)
	if err != nil {
		return 0, err
	}
	n, err := strconv.ParseFloat(digits, 64)
	if err != nil {
		return 0, fmt.Errorf("%s is too large", quote(text))
	}
	if math.Abs(n) < smallestNumber {
		return 0, nil // which also keeps -0 out
	}
	return n, nil
}

func parseCount(text string) (int64, error) {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return n, nil
	}
	if dotOrThousands.MatchString(text) {
		whole, fraction, _ := strings.Cut(text, ".")
		return 0, fmt.Errorf("%s is ambiguous; write %s or %s", quote(text), whole+fraction, whole)
	}
	if commaDecimal.MatchString(text) && !groupedNumber.MatchString(text) {
		return 0, fmt.Errorf("%s is ambiguous; give one whole number, with commas only between thousands", quote(text))
	}
	n, err := parseNumber(text, false)
	switch {
	case err != nil:
		return 0, err
	case n != math.Trunc(n):
		return 0, fmt.Errorf("%s is not a whole number", quote(text))
	case math.Abs(n) > 1<<53:
		return 0, fmt.Errorf("%s is too large", quote(text))
	}
	return int64(n), nil
}

func parseShare(text string) (float64, error) {
	percent, isPercent := strings.CutSuffix(text, "%")
	n, err := parseNumber(strings.TrimSpace(percent), false)
	if err != nil || !isPercent {
		return n, err
	}
	// Moving the point in the text keeps 0.7% from becoming 0.006999999999999999.
	return parseNumber(strconv.FormatFloat(n, 'f', -1, 64)+"e-2", false)
}

func parseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "y", "on", "1":
		return true, nil
	case "false", "no", "n", "off", "0":
		return false, nil
	default:
		return false, fmt.Errorf("%s is neither true nor false", quote(text))
	}
}

// timeUnit maps what people call a unit to what time.ParseDuration does.
func timeUnit(word string) (string, bool) {
	switch word {
	case "ns", "nsec", "nanosecond", "nanoseconds":
		return "ns", true
	case "us", "μs", "usec", "μsec", "micros", "microsecond", "microseconds":
		return "us", true
	case "ms", "msec", "msecs", "millis", "millisecond", "milliseconds":
		return "ms", true
	case "s", "sec", "secs", "second", "seconds":
		return "s", true
	case "m", "min", "mins", "minute", "minutes":
		return "m", true
	case "h", "hr", "hrs", "hour", "hours":
		return "h", true
	default:
		return "", false
	}
}

func parseNanoseconds(text string) (int64, error) {
	if n, err := parseNumber(text, false); err == nil {
		if n == 0 {
			return 0, nil
		}
		return 0, fmt.Errorf("%s needs a unit; write %sms or %ss", quote(text), clip(text), clip(text))
	}
	notDuration := fmt.Errorf("%s is not a duration; write a number and a unit, such as 250us, 2ms or 5s", quote(text))
	var plain strings.Builder
	for rest := strings.ToLower(text); rest != ""; {
		part := durationPart.FindStringSubmatch(rest)
		if part == nil {
			return 0, notDuration
		}
		unit, known := timeUnit(part[2])
		if !known {
			return 0, notDuration
		}
		digits, err := decimal(part[1], unit == "ms" || unit == "us")
		if err != nil {
			return 0, err
		}
		plain.WriteString(digits + unit)
		rest = rest[len(part[0]):]
	}
	d, err := time.ParseDuration(plain.String())
	if err != nil {
		return 0, notDuration
	}
	return int64(d), nil
}

// FormatDuration gives the canonical spelling of a duration: one number and
// one unit, in ASCII.
func FormatDuration(d time.Duration) string {
	in := func(unit time.Duration, name string) string {
		return strconv.FormatFloat(float64(d)/float64(unit), 'f', -1, 64) + name
	}
	switch {
	case d == 0:
		return "0"
	case d%time.Hour == 0:
		return in(time.Hour, "h")
	case d%time.Minute == 0 && d > time.Minute:
		return in(time.Minute, "m")
	case d%time.Microsecond != 0:
		return strconv.FormatInt(int64(d), 10) + "ns"
	case d >= time.Second:
		return in(time.Second, "s")
	case d >= time.Millisecond:
		return in(time.Millisecond, "ms")
	default:
		return in(time.Microsecond, "us")
	}
}
