package export

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"locklab/runner/record"
	"locklab/runner/spec"
)

const csvHeader = "strategy,point,trial,request,buyer,instance,items,outcome,orders,attempts,due_ms,start_ms,end_ms,service_ms,response_ms"

// readsHeader follows in a run with reads, which have no rows: these are the figures of the row's trial.
const readsHeader = ",reads,reads_failed,read_p50_ms,read_p99_ms"

// WriteCSV streams a row for each request of each result's shown trial.
func WriteCSV(w io.Writer, run *record.Run, records Records) error {
	if run.Kind == spec.Explore {
		return writeSearches(w, run)
	}
	out := bufio.NewWriterSize(w, 64<<10) // keeps its first error for the next write
	header := csvHeader
	withHolds := slices.ContainsFunc(run.PointSettings(), func(s spec.Settings) bool { return s.Hold > 0 })
	if withHolds {
		header += ",hold"
	}
	withReads := slices.ContainsFunc(run.Results, func(r record.Result) bool { return r.Summary.Reads.Planned() > 0 })
	if withReads {
		header += readsHeader
	}
	_, _ = out.WriteString(header + "\n")
	for i := range run.Results {
		packed, err := records(i)
		if err != nil {
			return err
		}
		if len(packed) == 0 {
			continue
		}
		prefix, suffix := rowPrefix(run, i), "\n"
		if q := run.Results[i].ShownTrial().Reads; withReads {
			suffix = fmt.Sprintf(",%d,%d,%.3f,%.3f\n", q.Queries, q.Timeouts+q.Failed, q.ResponseMS.P50, q.ResponseMS.P99)
		}
		err = run.DecodeRecords(i, packed, func(r *record.Record) error {
			row := appendRecord(append(out.AvailableBuffer(), prefix...), r)
			if withHolds {
				row = append(append(row, ','), r.Hold.String()...)
			}
			_, err := out.Write(append(row, suffix...))
			return err
		})
		if err != nil {
			return err
		}
	}
	return out.Flush()
}

// writeSearches has a row for each search of an exploration, which keeps no requests.
func writeSearches(w io.Writer, run *record.Run) error {
	rows := [][]string{{"strategy", "point", "hazard", "verdict", "schedules", "complete", "same_as", "damage", "why"}}
	for i := range run.Results {
		result := &run.Results[i]
		for _, h := range result.Hazards.Where(func(record.Search) bool { return true }) {
			s := result.Hazards[h]
			rows = append(rows, []string{
				inert(result.Strategy), inert(run.PointLabel(i)), string(h), string(s.Verdict),
				strconv.Itoa(s.Schedules), strconv.FormatBool(s.Complete), string(s.SameAs), inert(s.Damage), inert(s.Why),
			})
		}
	}
	return csv.NewWriter(w).WriteAll(rows)
}

// rowPrefix holds the cells that a result's rows share. They are the only ones that can need quoting.
func rowPrefix(run *record.Run, i int) []byte {
	var row bytes.Buffer
	cells := []string{inert(run.Results[i].Strategy), inert(run.PointLabel(i)), strconv.Itoa(run.Results[i].Shown + 1)}
	_ = csv.NewWriter(&row).WriteAll([][]string{cells}) // a buffer does not fail
	return bytes.TrimSuffix(row.Bytes(), []byte("\n"))
}

// inert keeps a spreadsheet from running a cell as a formula.
func inert(cell string) string {
	if strings.IndexAny(strings.TrimSpace(cell), "=+-@") == 0 {
		return "'" + cell
	}
	return cell
}

func appendRecord(row []byte, r *record.Record) []byte {
	number := func(n int) { row = strconv.AppendInt(append(row, ','), int64(n), 10) }
	number(r.ID)
	number(int(r.Buyer))
	number(int(r.Instance) + 1)
	number(int(r.Items[0]))
	for _, item := range r.Items[1:] {
		row = strconv.AppendInt(append(row, ' '), int64(item), 10)
	}
	row = append(append(row, ','), r.Outcome.String()...)
	number(r.Orders)
	number(int(r.Attempts))
	row = appendMS(row, r.Due)
	if !r.Timed() {
		return append(row, ",,,,"...)
	}
	for _, d := range []time.Duration{r.Start, r.End, r.Service(), r.Response()} {
		row = appendMS(row, d)
	}
	return row
}

// appendMS writes the digits itself: formatting floats would take most of the export's time.
func appendMS(row []byte, d time.Duration) []byte {
	micros := max(0, d.Microseconds())
	row = strconv.AppendInt(append(row, ','), micros/1000, 10)
	return append(row, '.', byte('0'+micros/100%10), byte('0'+micros/10%10), byte('0'+micros%10))
}
