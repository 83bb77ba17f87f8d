package script

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// hints say what to do about the errors that people meet first.
var hints = []struct {
	pattern *regexp.Regexp
	advice  string
}{
	{regexp.MustCompile(`got (try|raise|finally|except)\b`), "there are no exceptions: list SQLSTATEs or MySQL's error numbers in errors, and end a run with fail()"},
	{regexp.MustCompile(`got (import|from|class|with)\b`), "Starlark has no import, class or with; db, redis, http and json are there already"},
	{regexp.MustCompile(`got is\b`), "write == None"},
	{regexp.MustCompile(`got string literal, want`), `there are no f-strings: write "%d" % n`},
	{regexp.MustCompile(`frozen`), "globals cannot be changed once the file has loaded, so keep state in the servers"},
	{regexp.MustCompile(`syntax error at or near "[%?:]`), `arguments are written $1, $2 and so on, and ? is for database = "mysql"`},
	{regexp.MustCompile(`Error 1064 .* near '[%:]`), "arguments are written ?"},
	{regexp.MustCompile(`Error (1007|1044) `), "setup() runs before each trial, in an empty database that is removed after it, so name no database of your own"},
	{regexp.MustCompile(`SQLSTATE 42P0[67]|permission denied for schema`),
		"setup() runs before each trial, in an empty schema that is removed after it, so name no schema of your own"},
}

// explained adds to an error's message the line of the statement at which Postgres stopped, and a hint.
func explained(message string, cause error, statement string) string {
	if refusal, is := errors.AsType[*pgconn.PgError](cause); is && strings.Contains(statement, "\n") {
		if letters := []rune(statement); refusal.Position > 0 && int(refusal.Position) <= len(letters) {
			line := strings.Count(string(letters[:refusal.Position-1]), "\n")
			message += fmt.Sprintf(", in the line: %s", strings.TrimSpace(strings.Split(statement, "\n")[line]))
		}
	}
	for _, hint := range hints {
		if hint.pattern.MatchString(message) {
			return message + "; " + hint.advice
		}
	}
	return message
}

// dumpLines are what keeps the output of pg_dump from loading into a trial's schema.
var dumpLines = regexp.MustCompile(`(?m)^\\|set_config\('search_path'|^CREATE TABLE public\.`)

const dumpAdvice = `is as pg_dump writes it, and must name no schema; make it with: ` +
	`pg_dump --schema-only --no-owner --no-privileges | sed -E '/^(\\|SET |SELECT pg_catalog)/d; s/public\.//g'`
