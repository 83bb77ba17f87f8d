package export

import (
	"cmp"
	"encoding/json"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"locklab/runner/measure"
	"locklab/runner/record"
	"locklab/runner/spec"
)

// MaxImportBytes bounds an imported file. Only per-request records can make it
// so large: every other part has a small bound of its own.
const MaxImportBytes int64 = 4 << 30

const (
	maxHeadBytes  = 4 << 20 // all but the results and the records
	maxValueBytes = 2 << 20 // one result, or one part of the records
)

// ErrTooLarge is returned for a file, or a part of one, that is larger than any export.
var ErrTooLarge = errors.New("the file is too large to be an exported run")

var errNotARun = errors.New("the file is not an exported run; make one with `locklab export ID --format json`")

// refusal is an error that already says all that a user needs.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// ReadJSON reads an exported run and its per-request records, by result. The
// file is not trusted. Errors are for a user to read.
func ReadJSON(file io.Reader) (*record.Run, map[int][]byte, error) {
	whole := &budget{file, MaxImportBytes}
	r := reader{
		value: &budget{from: transform.NewReader(whole, unicode.BOMOverride(encoding.UTF8Validator))},
		head:  map[string]json.RawMessage{}, records: map[int][]byte{},
	}
	r.decoder = jsontext.NewDecoder(r.value, jsontext.AllowDuplicateNames(true))
	run, err := r.read()
	syntax, malformed := errors.AsType[*jsontext.SyntacticError](err)
	value, mistyped := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case err == nil:
		return run, r.records, nil
	case errors.As(err, &refusal{}):
		return nil, nil, err
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return nil, nil, errors.New("the file is damaged: it is cut short")
	case errors.Is(err, encoding.ErrInvalidUTF8):
		return nil, nil, errors.New("the file is damaged: it is not text in UTF-8")
	case malformed:
		return nil, nil, fmt.Errorf("the file is damaged at byte %d: %w", syntax.ByteOffset, syntax.Err)
	case mistyped:
		return nil, nil, fmt.Errorf("the file is damaged: its %s cannot be a JSON %s", value.Field, value.Value)
	default:
		return nil, nil, fmt.Errorf("the file is damaged: %w", err)
	}
}

// budget fails once more than left bytes are asked of it.
type budget struct {
	from io.Reader
	left int64
}

func (b *budget) Read(p []byte) (int, error) {
	if b.left <= 0 {
		return 0, refusal{ErrTooLarge}
	}
	// The decoder scans a run of blanks afresh after each read, so short reads would make that quadratic.
	n, err := io.ReadFull(b.from, p[:min(int64(len(p)), b.left)])
	b.left -= int64(n)
	if n > 0 && errors.Is(err, io.ErrUnexpectedEOF) {
		err = nil
	}
	return n, err
}

// reader takes a file one bounded value at a time, since a few megabytes of
// "{}," would otherwise decode into gigabytes.
type reader struct {
	value   *budget
	decoder *jsontext.Decoder

	head      map[string]json.RawMessage
	headBytes int
	results   []record.Result
	records   map[int][]byte
}

func (r *reader) read() (*record.Run, error) {
	r.value.left = maxHeadBytes
	if token, err := r.decoder.ReadToken(); errors.As(err, &refusal{}) {
		return nil, err
	} else if token.Kind() != jsontext.KindBeginObject {
		return nil, refusal{errNotARun}
	}
	for r.decoder.PeekKind() != jsontext.KindEndObject {
		r.value.left = maxHeadBytes
		key, err := r.decoder.ReadToken()
		if err != nil {
			return nil, err
		}
		if err := r.member(key.String()); err != nil {
			return nil, err
		}
	}
	if _, err := r.decoder.ReadToken(); err != nil {
		return nil, err
	}
	if _, err := r.decoder.ReadToken(); errors.As(err, &refusal{}) {
		return nil, err
	} else if !errors.Is(err, io.EOF) {
		return nil, errors.New("something follows the run")
	}
	return r.assemble()
}

// decode reads the next value into place.
func (r *reader) decode[T any](place *T) error {
	value, err := r.decoder.ReadValue()
	if err != nil {
		return err
	}
	return json.Unmarshal(value, place)
}

func (r *reader) member(key string) error {
	switch key {
	case "results":
		r.results = []record.Result{}
		return r.list(key, r.result)
	case "records":
		return r.list(key, r.part)
	}
	var value json.RawMessage
	if err := r.decode(&value); err != nil {
		return err
	}
	r.head[key] = value
	if r.headBytes += len(key) + len(value); r.headBytes > maxHeadBytes {
		return refusal{ErrTooLarge}
	}
	// The format comes early, so a newer file is named as such before its results can fail to parse.
	var format int
	if key == "format" && json.Unmarshal(value, &format) == nil && format > record.Format {
		return refusal{fmt.Errorf("the file has format %d, from a newer locklab; this one reads up to format %d, so upgrade it", format, record.Format)}
	}
	return nil
}

func (r *reader) list(key string, element func() error) error {
	if token, err := r.decoder.ReadToken(); err != nil {
		return err
	} else if token.Kind() != jsontext.KindBeginArray {
		return fmt.Errorf("its %s are not a list", key)
	}
	for r.decoder.PeekKind() != jsontext.KindEndArray {
		r.value.left = maxValueBytes
		if err := element(); err != nil {
			return err
		}
	}
	_, err := r.decoder.ReadToken()
	return err
}

func (r *reader) result() error {
	if len(r.results) == spec.MaxCases {
		return refusal{fmt.Errorf("%w: it has more than %d results", ErrTooLarge, spec.MaxCases)}
	}
	var result record.Result
	if err := r.decode(&result); err != nil {
		return err
	}
	if err := result.Validate(); err != nil {
		return fmt.Errorf("result %d: %w", len(r.results)+1, err)
	}
	r.results = append(r.results, result)
	return nil
}

func (r *reader) part() error {
	var p part
	if err := r.decode(&p); err != nil {
		return err
	}
	if p.Result < 0 || p.Result >= spec.MaxCases || len(p.Data) == 0 {
		return record.ErrDamagedRecords
	}
	r.records[p.Result] = append(r.records[p.Result], p.Data...)
	return nil
}

func (r *reader) assemble() (*record.Run, error) {
	if r.head["format"] == nil {
		return nil, refusal{errNotARun}
	}
	head, err := json.Marshal(r.head)
	if err != nil {
		return nil, err
	}
	run := new(record.Run)
	if err := json.Unmarshal(head, run); err != nil {
		return nil, err
	}
	run.Results = r.results
	if run.Format != record.Format {
		return nil, fmt.Errorf("there is no format %d", run.Format)
	}
	if !run.Status.Ended() {
		return nil, refusal{fmt.Errorf("the run was still %s when it was exported; export it again once it has ended", run.Status)}
	}
	if err := run.Validate(); err != nil {
		return nil, err
	}
	// A file that was edited by hand gets the verdicts that its counts give, and the labels that the form would have.
	measure.Recount(run)
	labels, err := spec.Labels{Title: run.Title, Notes: run.Notes, Tags: run.Tags}.Clean()
	if err != nil {
		return nil, err
	}
	run.Title, run.Notes, run.Tags = cmp.Or(labels.Title, record.DefaultTitle(run.Experiment)), labels.Notes, labels.Tags
	return run, r.checkRecords(run)
}

// checkRecords decodes them all, so that a CSV export cannot fail later.
func (r *reader) checkRecords(run *record.Run) error {
	requests := 0
	for result := range r.records {
		if result >= len(run.Results) || !run.Results[result].Measured() {
			return errors.New("it has records that belong to no trial")
		}
		requests += run.Results[result].ShownTrial().Outcomes.Total()
	}
	if requests > spec.MaxStoredRecords {
		return refusal{ErrTooLarge}
	}
	for result, packed := range r.records {
		if err := run.DecodeRecords(result, packed, func(*record.Record) error { return nil }); err != nil {
			return err
		}
	}
	return nil
}
