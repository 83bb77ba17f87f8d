package report

import (
	"locklab/runner/audit"
	"locklab/runner/stats"
)

// Curves is one metric along the setting of a one-setting sweep.
type Curves struct {
	Metric Metric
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
	Label string // "atomic", "tie: atomic, batch", "none held"
	Recommendation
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
	Idle    bool          // it held, but none of the point's faults reached it
}
