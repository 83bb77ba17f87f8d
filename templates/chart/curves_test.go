package chart

import (
	"slices"
	"strings"
	"testing"
	"time"

	"locklab/runner/record"
	"locklab/runner/spec"
)

func sweeping(repeats int, axes ...spec.Axis) func(*spec.Experiment) {
	return func(e *spec.Experiment) { e.Sweep, e.Settings.Repeats = axes, repeats }
}

var workers = spec.Axis{Key: "workers", Values: []string{"5", "20", "50"}}

func TestASweepLinksItsPointsAndCrossesOutWhatBroke(t *testing.T) {
	d := drawn(t, Sweep(race(sweeping(6, workers), "none", "atomic"), record.MetricSales, pointLink)[0])
	if !slices.Equal(d.XAxis[0].Data, workers.Values) {
		t.Errorf("the axis has %q", d.XAxis[0].Data)
	}
	for _, line := range d.ofType("line") {
		for i, point := range line.Data {
			if point.Link != pointLink(i) || (point.Symbol == crossSymbol) != (line.Name == "none") {
				t.Errorf("%s has %+v", line.Name, point)
			}
		}
	}
	if bands := d.ofShape(bandShape); len(bands) != 2 || len(bands[0].Data) != 2 {
		t.Errorf("want two bands over three points, got %+v", bands)
	}
}

func TestTooFewRepeatsDrawNoBand(t *testing.T) {
	f := Sweep(race(sweeping(3, workers), "atomic"), record.MetricSales, pointLink)[0]
	if bands := drawn(t, f).ofType("custom"); len(bands) > 0 || !strings.Contains(f.Note, "too few") {
		t.Errorf("got %+v under the note %q", bands, f.Note)
	}
}

func TestAnUnfinishedSweepLeavesGaps(t *testing.T) {
	run := race(sweeping(6, workers), "atomic")
	run.Results[1] = record.NewResult(run.Cases()[1])
	d := drawn(t, Sweep(run, record.MetricSales, pointLink)[0])
	if gap := d.ofType("line")[0].Data[1]; gap.Link != "" || gap.Name != "" {
		t.Errorf("the unmeasured point is %+v", gap)
	}
	if len(d.ofShape(bandShape)) > 0 || len(d.ofShape(whiskerShape)[0].Data) != 2 {
		t.Errorf("want two error bars and no band across the gap, got %+v", d.ofType("custom"))
	}
}

func TestCurvesRiseInNumericOrderAndRingAMissedPassMark(t *testing.T) {
	run := race(sweeping(6,
		spec.Axis{Key: "work", Values: []string{"1s", "500us", "2ms"}},
		spec.Axis{Key: "require_sales_per_s", Values: []string{"100000000", "0"}}), "atomic")
	figures := Sweep(run, record.MetricSales, pointLink)
	for row, f := range figures {
		d, missed := drawn(t, f), row == 1
		if want := []string{"500us", "2ms", "1s"}; !slices.Equal(d.XAxis[0].Data, want) || strings.HasSuffix(f.Title, "= 0") == missed {
			t.Errorf("%q has the axis %q", f.Title, d.XAxis[0].Data)
		}
		if top := drawn(t, figures[0]).YAxis[0].Max; top == 0 || d.YAxis[0].Max != top {
			t.Errorf("%q reaches %g, and the first %g", f.Title, d.YAxis[0].Max, top)
		}
		for place, value := range []int{1, 2, 0} {
			point := d.ofType("line")[0].Data[place]
			if point.Link != pointLink(2*value+1-row) || (point.Symbol == ringSymbol) != missed || strings.Contains(point.Name, "missed the required sales/s") != missed {
				t.Errorf("%q has %+v in place %d", f.Title, point, place)
			}
		}
	}
}

func TestATrendLeadsToItsRunsInTheirOrder(t *testing.T) {
	later, earlier := race(nil, "atomic"), race(nil, "atomic")
	earlier.CreatedAt = later.CreatedAt.Add(-time.Hour)
	runs := []*record.Run{earlier, later}
	line := drawn(t, Trend(runs, record.MetricSales, later, later.ByPoint()[0])).ofType("line")[0].Data
	if line[0].Link != "/runs/"+earlier.ID || line[1].Link != "/runs/"+later.ID {
		t.Errorf("got %+v", line)
	}
}

func TestASearchIsChartedEvenIfNoRatePassed(t *testing.T) {
	run := race(nil, "atomic")
	run.Results[0] = record.NewResult(run.Cases()[0])
	run.Results[0].Limit = &record.Limit{Found: true, Steps: []record.LimitStep{{Offered: 100, Achieved: 40, ResponseP99MS: 900, Reason: "too slow"}}}
	searchers := Searchers(run, run.AllResults())
	if probe := drawn(t, Achieved(searchers)).Series[0].Data[0]; probe.Symbol != crossSymbol || !slices.Equal(probe.Value, []float64{100, 40}) {
		t.Errorf("got %+v", probe)
	}
	if y := drawn(t, LoadedTail(searchers, spec.LatencyMark{Percentile: 99, Within: 50 * time.Millisecond})).YAxis[0]; y.Min > 50 || y.Max < 900 {
		t.Errorf("the axis %+v leaves out the pass mark or the probe", y)
	}
}
