// Package export writes a run as JSON, Markdown and CSV, and reads back the
// JSON that another machine wrote.
package export

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"locklab/runner/record"
	"locklab/runner/report"
)

// Records fetches the per-request records of a result, or nil if none are kept.
type Records func(result int) ([]byte, error)

// document is a run with what is concluded from it. The conclusions are for
// readers of the file: an import draws them afresh.
type document struct {
	*record.Run
	Conclusion      string                  `json:"conclusion"`
	Caveats         []string                `json:"caveats"`
	Recommendations []report.Recommendation `json:"recommendations"`
}

// part is a piece of one result's records. Pieces keep the memory that writing
// and reading a file takes from growing with its largest trial.
type part struct {
	Result int    `json:"result"`
	Data   []byte `json:"data"`
}

const partBytes = 512 << 10

// WriteJSON writes a run, and its per-request records unless records is nil.
func WriteJSON(w io.Writer, run *record.Run, records Records) error {
	body, err := json.MarshalIndent(document{
		Run: run, Conclusion: report.Conclusion(run), Recommendations: report.Recommend(run),
		Caveats: append([]string{}, report.Caveats(run, run.AllResults())...),
	}, "", " ")
	if err != nil {
		return fmt.Errorf("encode the run: %w", err)
	}
	out := bufio.NewWriter(w) // keeps its first error for Flush
	_, _ = out.Write(bytes.TrimSuffix(body, []byte("\n}")))
	if records != nil {
		if err := writeRecords(out, run, records); err != nil {
			return err
		}
	}
	_, _ = out.WriteString("\n}\n")
	return out.Flush()
}

func writeRecords(out *bufio.Writer, run *record.Run, records Records) error {
	_, _ = out.WriteString(",\n \"records\": [\n")
	encoder, separator := json.NewEncoder(out), "  "
	for result := range run.Results {
		packed, err := records(result)
		if err != nil {
			return err
		}
		for data := range slices.Chunk(packed, partBytes) {
			_, _ = out.WriteString(separator)
			if err := encoder.Encode(part{result, data}); err != nil {
				return err
			}
			separator = " ,"
		}
	}
	_, err := out.WriteString(" ]")
	return err
}
