package postgres

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"locklab/runner/target"
	"locklab/runner/words"
)

// statements reads along on a relayed connection, to show each statement with its values and its reply.
// What it cannot read it leaves out: the server will have its own word on that.
type statements struct {
	types      *pgtype.Map
	prepared   map[string]*prepared
	portals    map[string]execution
	describing []*prepared // whose descriptions are to come
	described  *prepared   // whose columns come next

	// Of the reply that is awaited.
	awaited execution
	row     string
	rows    int
	result  target.Relayed
}

type prepared struct {
	text       string
	parameters []uint32
	columns    []column
}

type column struct {
	name string
	oid  uint32
}

// execution is a statement with its values.
type execution struct {
	*prepared
	values  []string
	formats []int16 // of its columns
}

func newStatements() *statements {
	return &statements{types: pgtype.NewMap(), prepared: map[string]*prepared{}, portals: map[string]execution{}}
}

// noteRequest returns the statement that a message runs, if it runs one.
func (s *statements) noteRequest(kind byte, body []byte) []execution {
	var (
		query    pgproto3.Query
		parse    pgproto3.Parse
		bind     pgproto3.Bind
		describe pgproto3.Describe
		execute  pgproto3.Execute
	)
	switch {
	case kind == 'Q' && query.Decode(body) == nil:
		return []execution{{prepared: &prepared{text: query.String}}}
	case kind == 'P' && parse.Decode(body) == nil:
		s.prepared[parse.Name] = &prepared{text: parse.Query, parameters: parse.ParameterOIDs}
	case kind == 'D' && describe.Decode(body) == nil && describe.ObjectType == 'S' && s.prepared[describe.Name] != nil:
		s.describing = append(s.describing, s.prepared[describe.Name])
	case kind == 'B' && bind.Decode(body) == nil && s.prepared[bind.PreparedStatement] != nil:
		e := execution{prepared: s.prepared[bind.PreparedStatement], formats: bind.ResultFormatCodes}
		for i, value := range bind.Parameters {
			e.values = append(e.values, s.spell(nth(e.parameters, i), format(bind.ParameterFormatCodes, i), value))
		}
		s.portals[bind.DestinationPortal] = e
	case kind == 'E' && execute.Decode(body) == nil && s.portals[execute.Portal].prepared != nil:
		return []execution{s.portals[execute.Portal]}
	}
	return nil
}

func nth[T any](list []T, i int) (value T) {
	if i < len(list) {
		value = list[i]
	}
	return value
}

// format is that of the i-th value. One code stands for all.
func format(codes []int16, i int) int16 { return nth(codes, min(i, max(0, len(codes)-1))) }

func (s *statements) spell(oid uint32, format int16, value []byte) string {
	if value == nil {
		return "NULL"
	}
	if t, known := s.types.TypeForOID(oid); known && format == pgtype.BinaryFormatCode {
		if decoded, err := t.Codec.DecodeValue(s.types, oid, format, value); err == nil {
			if moment, is := decoded.(time.Time); is {
				decoded = moment.UTC()
			}
			return fmt.Sprint(plain(decoded))
		}
	}
	return string(value)
}

func (s *statements) expect(e execution) {
	s.awaited, s.row, s.rows, s.result = e, "", 0, target.Relayed{}
}

func (s *statements) noteReply(kind byte, body []byte) {
	var (
		parameters pgproto3.ParameterDescription
		columns    pgproto3.RowDescription
		row        pgproto3.DataRow
		complete   pgproto3.CommandComplete
		refusal    pgproto3.ErrorResponse
	)
	switch {
	case kind == 't' && len(s.describing) > 0 && parameters.Decode(body) == nil:
		s.described, s.describing = s.describing[0], s.describing[1:]
		s.described.parameters = slices.Clone(parameters.ParameterOIDs)
		return
	case kind == 'T' && columns.Decode(body) == nil:
		if of := cmp.Or(s.described, s.awaited.prepared); of != nil {
			of.columns = nil
			for _, field := range columns.Fields {
				of.columns = append(of.columns, column{string(field.Name), field.DataTypeOID})
			}
		}
	case kind == 'D' && s.awaited.prepared != nil:
		if s.rows++; s.rows == 1 && row.Decode(body) == nil {
			var parts []string
			for i, value := range row.Values {
				c := nth(s.awaited.columns, i)
				parts = append(parts, c.name+" = "+s.spell(c.oid, format(s.awaited.formats, i), value))
			}
			s.row = strings.Join(parts, ", ")
		}
	case kind == 'C' && complete.Decode(body) == nil:
		// Of several statements, the last that read or changed rows says most.
		if tag := pgconn.NewCommandTag(string(complete.CommandTag)); s.rows == 1 {
			s.result.Reply = s.row
		} else if tag.Insert() || tag.Update() || tag.Delete() || tag.Select() {
			s.result.Reply = words.Plural(tag.RowsAffected(), "row")
		}
		s.rows = 0
	case kind == 'E' && refusal.Decode(body) == nil:
		s.result = target.Relayed{Reply: "error " + words.SQLState(refusal.Code), Deadlock: refusal.Code == pgerrcode.DeadlockDetected}
		s.describing = nil
	}
	s.described = nil
}

// reply is what has come since expect.
func (s *statements) reply() target.Relayed {
	s.awaited = execution{}
	return s.result
}

var placeholder = regexp.MustCompile(`\$\d+`)

// renumbered is a statement of a batch, whose values follow so many of the statements before it.
func renumbered(text string, before int) string {
	return placeholder.ReplaceAllStringFunc(text, func(mark string) string {
		n, _ := strconv.Atoi(mark[1:]) // the pattern admits only digits
		return "$" + strconv.Itoa(before+n)
	})
}
