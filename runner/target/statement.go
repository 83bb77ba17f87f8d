package target

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"locklab/runner/history"
)

// Statement is SQL, and what it means to a sale: that is how a witness can tell the story.
type Statement struct {
	Text  string
	Kind  history.OpKind // or empty, if it is no part of any story
	Phase history.Phase  // to which its time is booked

	Verb string // its first word

	// Written is the number of the argument to which it sets the stock, or 0.
	Written int
	Column  string // that it sets so

	ByKey      bool // its only condition names a row
	Unprepared bool // it may never come again
	Several    bool // it is more than one statement
	Controls   bool // it, or one of the several, may begin or end a transaction
	Changes    bool // it, or one of the several, is an INSERT, an UPDATE or the like

	// Functions are those that a query calls and that may be the user's, so that it may write. They are in capitals.
	Functions []string

	// Where the placeholder is ?: the text around each, and the argument that each stands for, from 0.
	Parts []string
	Order []int

	// Forbidden says why a user's statement must not be sent, if it must not.
	Forbidden error

	form        string // in capitals and on one line, without comments and the insides of strings
	commitsLast bool
}

// meanings are tried in order, on a statement in capitals and on one line. The groups are the column that is written, and the number of its argument.
var meanings = []struct {
	pattern *regexp.Regexp
	kind    history.OpKind
	phase   history.Phase
}{
	{regexp.MustCompile(`^(?:BEGIN|START TRANSACTION)\b`), history.OpBegin, history.PhaseQuery},
	{regexp.MustCompile(`^(?:COMMIT|END)(?: WORK| TRANSACTION)?(?: AND NO CHAIN)?(?: NO RELEASE)?$`), history.OpCommit, history.PhaseCommit},
	{regexp.MustCompile(`^(?:ROLLBACK|ABORT)(?: WORK| TRANSACTION)?$`), history.OpRollback, history.PhaseCommit},
	{regexp.MustCompile(`^SELECT (?:PG_ADVISORY(?:_XACT)?|GET)_LOCK\(|^LOCK `), history.OpLock, history.PhaseLock},
	{regexp.MustCompile(`^SELECT (?:COUNT\(\*\)|1) FROM ORDERS WHERE (?:BUYER|KEY) `), history.OpCheck, history.PhaseQuery},
	{regexp.MustCompile(`^SELECT .* (?:FOR (?:UPDATE|NO KEY UPDATE|SHARE)|LOCK IN SHARE MODE)|^UPDATE .* RETURNING `), history.OpLockRead, history.PhaseLock},
	{regexp.MustCompile(`^SELECT [\w, ."]+ FROM `), history.OpRead, history.PhaseQuery},
	// Unless the row was locked beforehand, a write is where a buyer waits for it.
	{regexp.MustCompile(`^UPDATE [\w."]+ SET "?(\w+)"? ?= ?\$(\d+)`), history.OpWrite, history.PhaseLock},
	{regexp.MustCompile(`^WITH .*UPDATE \w+ SET (\w+) = \$(\d+).*INSERT `), history.OpWrite, history.PhaseCommit},
	{regexp.MustCompile(`^(?:WITH .*)?(?:UPDATE|DELETE) `), history.OpTake, history.PhaseLock},
	{regexp.MustCompile(`^INSERT `), history.OpOrder, history.PhaseQuery},
}

var (
	// quoted is comments, and what may hold the start of one without being one.
	quoted     = regexp.MustCompile(`--.*|(?s)/\*.*?\*/|\b[Ee]'(?:\\.|[^'\\])*'|'[^']*'|"[^"]*"|\$(?:[A-Za-z_]\w*)?\$.*?\$(?:[A-Za-z_]\w*)?\$`)
	assignment = regexp.MustCompile(`= ?\$\d+`)
	change     = regexp.MustCompile(`(?:^|; ?|[()] ?)(?:INSERT|UPDATE|DELETE|REPLACE|MERGE) `)
	control    = regexp.MustCompile(`(?:^|; ?)(?:BEGIN|START|COMMIT|ROLLBACK|CALL)\b`)
	byKey      = regexp.MustCompile(` WHERE \W?(?:\w*ID|ITEM|SKU|PRODUCT)\W? ?= ?\S+$`)
	query      = regexp.MustCompile(`^\(* ?(?:SELECT|WITH|VALUES|DO|SET)\b`)
	call       = regexp.MustCompile(`([\pL\pN_."]+) ?\(`)
	harmless   = regexp.MustCompile(`^PG_(?:(?:TRY_)?ADVISORY_|SLEEP|BACKEND_PID)`)
	lastCommit = regexp.MustCompile(`(?i);` + filler + `*COMMIT(?:;|` + filler + `)*$`)
)

// filler is a blank or a comment.
const filler = `(?:\s|(?:--|#).*|/\*[^*]*\*/)`

func formOf(sql string) string {
	code := quoted.ReplaceAllStringFunc(sql, func(token string) string {
		switch token[0] {
		case '-', '/':
			return " "
		case '"', '$':
			return token
		default:
			return "''"
		}
	})
	return strings.Trim(strings.ToUpper(strings.Join(strings.Fields(code), " ")), "; ")
}

// noCall is the words that may stand before a bracket without being a user's function.
var noCall = strings.Fields(`SELECT FROM JOIN LATERAL ON USING WHERE AND OR NOT IN EXISTS ANY ALL AS MATERIALIZED VALUES UNION BY OVER FILTER
	WHEN THEN ELSE ARRAY ROW CAST INDEX CONFLICT COUNT SUM MIN MAX COALESCE NULLIF GREATEST LEAST IF IFNULL NOW EXTRACT UNNEST GENERATE_SERIES JSON_TABLE
	GET_LOCK RELEASE_LOCK RELEASE_ALL_LOCKS NEXTVAL LAST_INSERT_ID ROW_COUNT HASHTEXT CONCAT LOWER UPPER ABS TO_CHAR`)

func functionsIn(form string) (names []string) {
	for _, match := range call.FindAllStringSubmatch(form, -1) {
		if name := strings.Trim(match[1], `"`); !harmless.MatchString(name) && !slices.Contains(noCall, name) {
			names = append(names, name)
		}
	}
	return names
}

// Calls reports whether it is a query that may write through a function.
func (s *Statement) Calls() bool { return s.Functions != nil }

// Parse reads a statement's meaning from its form. Its placeholders are $1, $2 and so on.
func Parse(sql string) Statement {
	form := formOf(sql)
	s := Statement{Text: Dedent(sql), Phase: history.PhaseQuery, form: form}
	s.Verb, _, _ = strings.Cut(form, " ")
	s.ByKey = byKey.MatchString(form)
	s.Changes, s.Controls = change.MatchString(form), control.MatchString(form)
	if !s.Changes && query.MatchString(form) {
		s.Functions = functionsIn(form)
	}
	if s.Several = strings.Contains(form, ";"); s.Several { // they have no one meaning
		s.commitsLast = lastCommit.MatchString(s.Text)
		return s
	}
	for _, m := range meanings {
		if match := m.pattern.FindStringSubmatch(form); match != nil {
			s.Kind, s.Phase = m.kind, m.phase
			// If it sets several columns to arguments, nothing says which is the stock.
			if set, _, _ := strings.Cut(form, " WHERE "); len(match) > 1 && len(assignment.FindAllString(set, 2)) == 1 {
				s.Column = match[1]
				s.Written, _ = strconv.Atoi(match[2]) // the pattern admits only digits
			}
			break
		}
	}
	return s
}

// Has reports whether the statement, or one of the several, begins with some words in capitals.
func (s *Statement) Has(words string) bool {
	return strings.Contains(strings.ReplaceAll(";"+s.form, "; ", ";"), ";"+words+" ")
}

// ErrTwoPhases is why a user's transaction must end with a plain COMMIT.
var ErrTwoPhases = errors.New("a transaction in two phases could outlive the trial, and keep its locks on your server; use BEGIN and COMMIT")

// Control reports whether the statement begins or ends a transaction.
func (s *Statement) Control() bool {
	return s.Kind == history.OpBegin || s.Kind == history.OpCommit || s.Kind == history.OpRollback
}

// Ends reports whether the statement ends with COMMIT.
func (s *Statement) Ends() bool { return s.Kind == history.OpCommit || s.commitsLast }

// Autocommits reports whether, outside a transaction, the statement is one transaction that may write.
func (s *Statement) Autocommits() bool {
	return !s.Controls && !s.Control() && (s.Changes || s.Calls() || s.Kind != history.OpRead && s.Kind != history.OpCheck && s.Verb == "SELECT")
}

// Slowed returns text, which is the statement with any values in place, with sleep before its COMMIT, or else at its end.
func (s *Statement) Slowed(text, sleep string) string {
	switch last := lastCommit.FindStringIndex(text); {
	case s.Kind == history.OpCommit:
		return sleep + "; " + text
	case s.commitsLast && last != nil:
		return text[:last[0]] + "; " + sleep + "; COMMIT"
	default:
		return strings.TrimRight(text, "; \t\n") + "\n; " + sleep // on a new line, in case it ends in a comment
	}
}
