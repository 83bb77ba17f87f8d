package mysql

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"locklab/runner/history"
	"locklab/runner/target"
)

var (
	// tokens are the placeholders, and what may hold a ? that is none.
	tokens = regexp.MustCompile(`'(?s:\\.|[^'\\])*'|"(?s:\\.|[^"\\])*"|` + "`[^`]*`" + `|(?:--(?:[ \t]|(?m:$))|#).*|(?s:/\*.*?\*/)|\?|\B\$\d+`)

	// executable matches a comment whose inside the server runs.
	executable = regexp.MustCompile(`(?s)^/\*M?!\d*(.*)\*/$`)

	beginAt   = regexp.MustCompile(`^BEGIN (ISOLATION LEVEL .*)`)
	keyColumn = regexp.MustCompile(`([( ])key\b`) // a reserved word
)

// withoutEnding drops a last semicolon that has a comment behind it. MySQL takes that
// comment for one more statement, whose count of rows would replace the real one.
func withoutEnding(sql string) string {
	code := tokens.ReplaceAllStringFunc(sql, func(token string) string {
		if comment := strings.ContainsRune("-#/", rune(token[0])); comment && !executable.MatchString(token) {
			return strings.Repeat(" ", len(token))
		}
		return token
	})
	if end := len(strings.TrimRight(code, "; \t\r\n")); strings.Contains(code[end:], ";") {
		return sql[:end]
	}
	return sql
}

// After USE, a dump's DROP TABLE would hit the real tables.
var errLeaves = errors.New("USE would leave the trial's own database; make a schema's file without --databases, and name any other table as database.table")

// Parse implements [target.Pool]. A statement may number its placeholders as Postgres does.
func (p *Pool) Parse(sql string, own bool) target.Statement {
	sql = withoutEnding(target.Dedent(sql))
	if !own {
		sql = strings.ReplaceAll(keyColumn.ReplaceAllString(sql, "$1`key`"), "FOR SHARE", "LOCK IN SHARE MODE")
	}
	var parts []string
	var order []int
	var numbered strings.Builder // as target.Parse reads it
	from, copied := 0, 0
	for _, at := range tokens.FindAllStringIndex(sql, -1) {
		token := sql[at[0]:at[1]]
		switch token[0] {
		case '`':
			if token = strings.Trim(token, "`"); at[0] > 0 && unicode.IsLetter(rune(sql[at[0]-1])) {
				token = " " + token
			}
		case '\'', '"':
			token = " ''"
		case '#':
			token = " "
		case '/':
			token = executable.ReplaceAllString(token, " $1 ")
		case '?', '$':
			n, err := strconv.Atoi(token[1:])
			if err != nil {
				n = len(order) + 1
			}
			parts, order, from, token = append(parts, sql[from:at[0]]), append(order, n-1), at[1], "$"+strconv.Itoa(n)
		}
		numbered.WriteString(sql[copied:at[0]] + token)
		copied = at[1]
	}
	s := target.Parse(numbered.String() + sql[copied:])
	parts = append(parts, sql[from:])
	if s.Parts, s.Order = parts, order; !own && s.Kind == history.OpBegin {
		s.Parts[0] = beginAt.ReplaceAllString(s.Parts[0], "SET TRANSACTION $1; BEGIN")
	}
	switch s.Text = strings.Join(s.Parts, "?"); {
	case s.Has("USE"):
		s.Forbidden = errLeaves
	case s.Has("XA"):
		s.Forbidden = target.ErrTwoPhases
	}
	return s
}

// bind writes whole numbers into a statement, and a list as its values with commas between them.
// The other values it returns, for the driver to escape.
func bind(s *target.Statement, args []any) (sql string, rest []any, err error) {
	if len(s.Order)+len(args) == 0 {
		return s.Text, nil, nil
	}
	b, wanted := make([]byte, 0, len(s.Text)+8*len(s.Order)), 0
	var write func(arg any, nested bool)
	write = func(arg any, nested bool) {
		_, isBytes := arg.([]byte)
		switch v := reflect.ValueOf(arg); {
		case v.CanInt():
			b = strconv.AppendInt(b, v.Int(), 10)
		case v.Kind() != reflect.Slice || isBytes:
			b, rest = append(b, '?'), append(rest, arg)
		case v.Len() == 0:
			b = append(b, "NULL"...)
		case nested: // a row of VALUES
			b = append(b, '(')
			write(arg, false)
			b = append(b, ')')
		default:
			for i := range v.Len() {
				if i > 0 {
					b = append(b, ", "...)
				}
				write(v.Index(i).Interface(), true)
			}
		}
	}
	for i, n := range s.Order {
		if b, wanted = append(b, s.Parts[i]...), max(wanted, n+1); n < 0 {
			return "", nil, fmt.Errorf("there is no argument $%d", n+1)
		} else if n < len(args) {
			write(args[n], false)
		}
	}
	if wanted != len(args) {
		return "", nil, fmt.Errorf("expected %d arguments, got %d", wanted, len(args))
	}
	return string(append(b, s.Parts[len(s.Order)]...)), rest, nil
}
