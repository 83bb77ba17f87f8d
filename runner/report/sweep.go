package report

import (
	"slices"

	"locklab/runner/audit"
	"locklab/runner/judge"
	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/runner/stats"
	"locklab/runner/words"
)

// Curves is one metric along the setting of a one-setting sweep.
type Curves struct {
	Metric record.Metric
	Key    string   // the swept setting
	Values []string // its values, one per point
	Lines  []Curve
}

// Curve is one strategy's line.
type Curve struct {
	Strategy string
	Points   []CurvePoint // one per value
}

// CurvePoint is one result on a line. Its Estimate.N is 0 if it was not measured.
type CurvePoint struct {
	Estimate stats.Estimate
	Verdict  audit.Verdict
}

// NewCurves follows a metric along a run's sweep. It has no lines unless exactly one setting is swept.
func NewCurves(run *record.Run, m record.Metric) Curves {
	if len(run.Sweep) != 1 {
		return Curves{Metric: m}
	}
	axis := run.Sweep[0]
	curves := Curves{Metric: m, Key: axis.Key, Values: axis.Values}
	for _, row := range NewMatrix(run).Rows {
		line := Curve{Strategy: row.Strategy, Points: make([]CurvePoint, len(axis.Values))}
		for i, cell := range row.Cells {
			line.Points[i] = CurvePoint{Estimate: m.Estimate(&run.Results[cell.Result]), Verdict: cell.Verdict}
		}
		curves.Lines = append(curves.Lines, line)
	}
	return curves
}

// WinnerMap is the recommendation at each point of a two-setting sweep.
type WinnerMap struct {
	XKey, YKey       string
	XValues, YValues []string
	Cells            []WinnerCell
}

// WinnerCell is one point of the map.
type WinnerCell struct {
	X, Y  int    // indices into the values
	Point int    // index into Run.ByPoint
	Label string // as Recommendation.Label
	Recommendation
}

// NewWinnerMap lays a run's recommendations out on its sweep. It has no cells unless two settings are swept.
func NewWinnerMap(run *record.Run) WinnerMap {
	if len(run.Sweep) != 2 {
		return WinnerMap{}
	}
	x, y := run.Sweep[0], run.Sweep[1]
	m := WinnerMap{XKey: x.Key, YKey: y.Key, XValues: x.Values, YValues: y.Values}
	for i, r := range racesOf(judge.New(run)) {
		point, rec := r.Point, r.recommend()
		m.Cells = append(m.Cells, WinnerCell{
			X: slices.Index(x.Values, point.Overrides[x.Key]), Y: slices.Index(y.Values, point.Overrides[y.Key]),
			Point: i, Label: rec.Label(), Recommendation: rec,
		})
	}
	return m
}

// Label is the decision in a few words: "atomic", "tie: atomic and batch", "none qualifies".
func (r Recommendation) Label() string {
	switch r.Decision {
	case judge.DecisionWinner, judge.DecisionOnly:
		return words.List(r.Winners)
	case judge.DecisionTie:
		return "tie: " + words.Some(r.Winners, 2)
	case judge.DecisionTooFew:
		return "too few repeats"
	case judge.DecisionNoSales:
		return "no speed to rank"
	case judge.DecisionNone:
		return "none qualifies"
	default:
		return "not measured"
	}
}

// Matrix is the verdict of every strategy at every point.
type Matrix struct {
	Points []string // the columns' labels, as in Run.ByPoint
	Rows   []MatrixRow
}

// MatrixRow is one strategy, with a cell per point.
type MatrixRow struct {
	Strategy string
	Cells    []MatrixCell
}

// MatrixCell is one strategy at one point.
type MatrixCell struct {
	Result  int           // index into Run.Results, or -1 if the strategy does not run there
	Verdict audit.Verdict // empty if it was not measured
	Text    string        // "held", "oversold 12", "not affected", "not exercised"
	Idle    bool          // it held, but a fault of the point did not reach it
}

// NewMatrix sets a run's strategies against its points.
func NewMatrix(run *record.Run) Matrix {
	var m Matrix
	points := run.ByPoint()
	rows := map[string]int{}
	for column, point := range points {
		m.Points = append(m.Points, point.Label)
		for _, i := range point.Results {
			strategy := run.Results[i].Strategy
			if _, seen := rows[strategy]; !seen {
				rows[strategy] = len(m.Rows)
				absent := []MatrixCell{{Result: -1, Text: words.None}}
				m.Rows = append(m.Rows, MatrixRow{strategy, slices.Repeat(absent, len(points))})
			}
			m.Rows[rows[strategy]].Cells[column] = matrixCell(run, i)
		}
	}
	return m
}

func matrixCell(run *record.Run, i int) MatrixCell {
	result := &run.Results[i]
	cell := MatrixCell{Result: i, Verdict: result.Verdict, Text: string(result.Verdict)}
	fault, idle := judge.IdleFault(run, i)
	switch found := result.Summary.Findings.Found(); {
	case !result.Measured():
		cell.Text = VerdictText(result)
	case result.Verdict != audit.Stalled && len(found) > 0:
		cell.Text = found[0].Words() + " " + words.Count(result.Summary.Findings.Of(found[0]))
	case result.Verdict == audit.Held && idle:
		cell.Text, cell.Idle = faultNote(fault), true
	case result.Verdict == audit.Held && wonARace(run, i):
		cell.Text = "held this time"
	}
	if result.Verdict == audit.Held && result.ErrorShare() > run.SettingsOf(i).MaxErrorShare {
		cell.Text += ", " + ErrorsText(result)
	}
	return cell
}

// wonARace reports whether a result's point is a hazard that its strategy survives only by luck.
func wonARace(r *record.Run, i int) bool {
	result := &r.Results[i]
	return IsGauntlet(r) && slices.Contains(r.Listing(result.Strategy).MayBreakUnder, spec.Hazard(result.PointName))
}
