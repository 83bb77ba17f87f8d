package service

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // for the reader's zone, on machines that have no zone files

	"locklab/runner/audit"
	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/runner/strategy"
	"locklab/store"
)

// Statuses are those that a list can select.
var Statuses = []record.Status{record.Queued, record.Running, record.Done, record.Cancelled, record.Failed, record.Interrupted}

var strategyNames = sync.OnceValue(func() map[string]string {
	names := map[string]string{}
	for _, s := range strategy.All() {
		names[s.ID] = s.Name
	}
	return names
})

// ParseQuery reads which runs to list. A parameter with a problem is left out of the query.
func ParseQuery(params url.Values) (store.Query, spec.Problems) {
	r := paramReader{params: params}
	zone := r.zone()
	query := store.Query{
		Search:   r.text("q"),
		Names:    strategyNames(),
		Strategy: strings.ToLower(r.text("strategy")),
		Tag:      r.text("tag"),
		Verdict:  r.oneOf("verdict", audit.Verdicts),
		Status:   r.oneOf("status", Statuses),
		Sort:     r.oneOf("sort", store.Sorts),
		From:     r.day("from", zone),
		Page:     r.count("page"),
		PerPage:  r.count("per_page"),
	}
	switch last := r.day("to", zone); {
	case last.IsZero():
	case last.Before(query.From):
		r.problems = append(r.problems, spec.Problem{Key: "to", Reason: fmt.Sprintf("the end date, %s, is before the start date, %s", r.text("to"), r.text("from"))})
	default:
		query.To = last.AddDate(0, 0, 1)
	}
	return query, r.problems
}

type paramReader struct {
	params   url.Values
	problems spec.Problems
}

func (r *paramReader) text(key string) string { return strings.TrimSpace(r.params.Get(key)) }

func (r *paramReader) refuse(key, want string) {
	r.problems = append(r.problems, spec.Problem{Key: key, Reason: fmt.Sprintf("%.40q is not %s", r.text(key), want)})
}

func (r *paramReader) oneOf[T ~string](key string, choices []T) T {
	value := T(strings.ToLower(r.text(key)))
	if value != "" && !slices.Contains(choices, value) {
		r.refuse(key, "one of "+strings.ReplaceAll(strings.Trim(fmt.Sprint(choices), "[]"), " ", ", "))
		return ""
	}
	return value
}

func (r *paramReader) count(key string) int {
	n, err := strconv.Atoi(r.text(key))
	if r.text(key) != "" && (err != nil || n < 1) {
		r.refuse(key, "a whole number from 1 up")
		return 0
	}
	return n
}

func (r *paramReader) day(key string, zone *time.Location) time.Time {
	day, err := time.ParseInLocation(time.DateOnly, r.text(key), zone)
	if r.text(key) != "" && err != nil {
		r.refuse(key, "a date such as 2027-01-31")
	}
	return day
}

func (r *paramReader) zone() *time.Location {
	zone, err := time.LoadLocation(r.text("zone")) // UTC if there is none
	if err != nil {
		r.refuse("zone", "a time zone such as Asia/Seoul")
		return time.UTC
	}
	return zone
}
