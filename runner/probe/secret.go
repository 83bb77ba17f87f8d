package probe

import (
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
)

// shortestSecret keeps a value such as 1 or on from blotting out every figure and word that holds it.
const shortestSecret = 4

type secret struct{ value, name string }

// secrets are the values that this process must never report, the longest first.
var (
	secrets atomic.Pointer[[]secret]
	hiding  sync.Mutex
)

// Hide has a variable's name stand for its value in all that is recorded: also for each
// address in a list, for the parts of an address, and as a URL or JSON would spell it.
func Hide(name, value string) {
	hiding.Lock()
	defer hiding.Unlock()
	var known []secret
	if earlier := secrets.Load(); earlier != nil {
		known = *earlier
	}
	if slices.Contains(known, secret{value, "$" + name}) {
		return
	}
	parts := append(strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(", \n", r) }), value)
	for _, part := range parts {
		if address, err := url.Parse(part); err == nil && address.Host != "" {
			password, _ := address.User.Password()
			parts = append(parts, strings.TrimRight(part, "/"), address.Host, password)
		}
	}
	known = slices.Clone(known)
	for _, part := range parts {
		encoded, _ := json.Marshal(part) // any text can be
		for _, form := range []string{part, url.QueryEscape(part), strings.Trim(string(encoded), `"`), strings.Trim(strconv.Quote(part), `"`)} {
			if s := (secret{form, "$" + name}); len(form) >= shortestSecret && !slices.Contains(known, s) {
				known = append(known, s)
			}
		}
	}
	slices.SortStableFunc(known, func(a, b secret) int { return len(b.value) - len(a.value) })
	secrets.Store(&known)
}

// Conceal replaces each hidden value in a text. It must come before the text is cut short.
func Conceal(text string) string {
	if known := secrets.Load(); known != nil {
		for _, s := range *known {
			text = strings.ReplaceAll(text, s.value, s.name)
		}
	}
	return text
}

// Shown makes a text of the user's fit to be stored and shown.
func Shown(text string) string { return printable(Conceal(text)) }
