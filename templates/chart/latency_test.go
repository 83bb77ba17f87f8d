package chart

import (
	"math"
	"reflect"
	"testing"

	"locklab/runner/record"
	"locklab/runner/report"
	"locklab/runner/spec"
)

func TestLatencyCountsEveryRequestOnOneLogAxis(t *testing.T) {
	run := race(nil, "none", "atomic")
	d := drawn(t, Latency(everyone(run), Clocks[0]))
	if a, b := d.XAxis[0], d.XAxis[1]; a.Type != "log" || a.Min != b.Min || a.Max != b.Max {
		t.Errorf("the panels' axes are %+v and %+v", a, b)
	}
	if got := [][]string{d.YAxis[0].Data, d.YAxis[1].Data}; !reflect.DeepEqual(got, [][]string{{"", "1,200\nsold"}, {"600\nsold out", "600\nsold"}}) {
		t.Errorf("the halves are labelled %q", got)
	}
	counts := map[string]float64{}
	for _, s := range d.only(func(s drawnSeries) bool { return s.XAxisIndex == 1 }) {
		if s.Name == "sold" && s.ItemStyle.Color != run.Listing("atomic").Colour {
			t.Errorf("sales are %s, not the strategy's colour", s.ItemStyle.Color)
		}
		for _, bin := range s.Data {
			counts[s.Name] += bin.Value[4]
			if top := bin.Value[3]; math.Abs(top) > 1 || (top > 0) != (s.Name == "sold") {
				t.Errorf("%s: the bin %v is not in its half", s.Name, bin.Value)
			}
			if x := d.XAxis[1]; bin.Value[0] < x.Min*0.98 || bin.Value[1] > x.Max*1.02 {
				t.Errorf("the bin %v lies off the axis %+v", bin.Value, x)
			}
		}
	}
	if counts["sold"] != 600 || counts["sold out"] != 600 {
		t.Errorf("six trials of 100 sales and 100 refusals were drawn as %v", counts)
	}
}

func TestPercentilesStopWhereTheRequestsRunOut(t *testing.T) {
	d := drawn(t, Percentiles(everyone(race(nil, "atomic")), Clocks[1]))
	curve := d.Series[0].Data
	if last := curve[len(curve)-1].Value[0]; last != 200 {
		t.Errorf("the curve of 200 requests ends at one in %v", last)
	}
}

func TestTimeSpentCountsTheQueueOnlyOnTheResponseClock(t *testing.T) {
	e := with("atomic", record.Detail{})
	e.Result.Summary.TimeSpentMS = []record.Part{{Name: "queue", Value: 6}, {Name: "pool"}, {Name: "lock", Value: 3}, {Name: "commit", Value: 1}}
	for i, want := range []map[string]float64{{"lock": 0.75, "commit": 0.25}, {"queue": 0.6, "lock": 0.3, "commit": 0.1}} {
		d := drawn(t, TimeSpent([]Entrant{e}, Clocks[i]))
		if len(d.Series) != len(want) {
			t.Errorf("%s has %d parts, want %v", Clocks[i].Name, len(d.Series), want)
		}
		for _, s := range d.Series {
			if got := s.Data[0].Value[0]; got != want[s.Name] {
				t.Errorf("%s, %s: got %v, want %v", Clocks[i].Name, s.Name, got, want[s.Name])
			}
		}
	}
}

func TestOverlaysCompareRunsOfDifferentSizes(t *testing.T) {
	runs := []*record.Run{race(nil, "atomic"), race(func(e *spec.Experiment) { e.Settings.Requests = 900 }, "atomic")}
	comparison, err := report.Compare(runs, 1)
	if err != nil {
		t.Fatal(err)
	}
	rivals := Rivals(runs, comparison.Groups[0])
	if rivals[0].Name != "B: atomic (baseline)" {
		t.Errorf("%q lies underneath, not the baseline", rivals[0].Name)
	}
	for _, f := range []*Figure{OverlaidLatency(rivals, Clocks[0]), OverlaidRetries(rivals)} {
		for _, s := range drawn(t, f).Series {
			var sum float64
			for _, bin := range s.Data {
				sum += bin.Value[1]
			}
			if math.Abs(sum-1) > 0.01 {
				t.Errorf("%s: the shares of %s add up to %v", f.Title, s.Name, sum)
			}
		}
	}
}
