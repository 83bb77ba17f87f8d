package chart

import (
	"slices"
	"strings"
	"testing"

	"locklab/runner/history"
	"locklab/runner/record"
)

func selling(stepMS float64, stock ...int64) record.Detail {
	return record.Detail{Stock: record.Series{StepMS: stepMS, Values: stock}}
}

func TestAShortSaleShowsBesideALongOne(t *testing.T) {
	quick, slow := with("quick", selling(2.5, 100, 75, 50, 25, 0)), with("slow", selling(350, 100, 75, 50, 25, 0))
	d := drawn(t, Stock([]Entrant{quick, slow}))
	if x := d.XAxis[0]; x.Type != "log" || x.Min > 2.5 || x.Max < 1400 {
		t.Errorf("10 ms beside 1.4 s got the axis %+v", x)
	}
	for _, s := range d.Series {
		if first := s.Data[0].Value; first[0] <= 0 || first[1] != 100 {
			t.Errorf("%s starts at %v", s.Name, first)
		}
	}
	if x := drawn(t, Stock([]Entrant{slow, slow})).XAxis[0]; x.Type != "value" {
		t.Errorf("sales of one length got the axis %+v", x)
	}
}

func TestAnOversoldSaleDoesNotFlattenTheOthers(t *testing.T) {
	f := Stock([]Entrant{with("none", selling(1, 100, -400, -900)), with("atomic", selling(1, 100, 50, 0))})
	if y := drawn(t, f).YAxis[0]; y.Min != -50 || y.Max != 100 || !strings.Contains(f.Note, "900 oversold") {
		t.Errorf("got the axis %+v and the note %q", y, f.Note)
	}
}

func TestFaultsAreMarkedOnTheirLine(t *testing.T) {
	detail := selling(10, 100, 60, 60, 0)
	detail.Faults = []record.FaultMark{{Kind: history.FaultFreeze, AtMS: 12, ForMS: 500}}
	mark := drawn(t, Stock([]Entrant{with("redis-pubsub", detail)})).ofType("scatter")[0].Data[0]
	if mark.Name != "freeze at 12.00 ms for 500 ms" || !slices.Equal(mark.Value, []float64{12, 60}) {
		t.Errorf("got %+v", mark)
	}
}

func TestRetriesStandOnFirstAttempts(t *testing.T) {
	d := drawn(t, Attempts([]Entrant{with("optimistic", record.Detail{
		Attempts: record.Series{StepMS: 5, Values: []int64{10, 7}},
		Retries:  record.Series{StepMS: 5, Values: []int64{0, 4}},
	})}))
	if retries := d.Series[1].Data; len(retries) != 1 || !slices.Equal(retries[0].Value, []float64{5, 10, 3, 7, 4}) {
		t.Errorf("got %+v", retries)
	}
}

func TestATimelineKeepsTheOrderOfStepsWhateverTheirLength(t *testing.T) {
	f := Timeline(record.Witness{Lanes: []record.Lane{
		{Request: 1, Outcome: history.Sold, Orders: 1, EndMS: 502, Steps: []record.Step{
			{Label: "read 7", StartMS: 0.9, EndMS: 1, Key: true},
			{Kind: history.OpStall, Label: "stalled", StartMS: 1, EndMS: 501},
			{Label: "wrote 6", StartMS: 501, EndMS: 501.1, Key: true},
		}},
		{Request: 2, Outcome: history.Sold, Orders: 1, EndMS: 102, Steps: []record.Step{
			{Label: "read 7", StartMS: 100, EndMS: 100.1, Key: true},
			{Label: "wrote 6", StartMS: 100.1, EndMS: 100.2, Key: true},
		}},
	}}, "redis-pubsub", "#123456")
	want := []string{
		"1.00 ms, Request 1: read 7.", "1.00 ms, Request 1: stalled for 500 ms.",
		"100.10 ms, Request 2: read 7.", "100.20 ms, Request 2: wrote 6.",
		"102.00 ms, Request 2: told sold, 1 order.", "501.00 ms, Request 1: went on.", "501.10 ms, Request 1: wrote 6.",
		"502.00 ms, Request 1: told sold, 1 order.",
	}
	if !slices.Equal(f.Alt, want) {
		t.Errorf("got %q", f.Alt)
	}
	d := drawn(t, f)
	if stall := d.ofShape(stepShape)[0].Data[2]; stall.Name != "went on" || stall.Value[1] > 3 || stall.Value[2] != 6 {
		t.Errorf("the stall must span all that the other request did: %+v", stall)
	}
	if n := len(d.ofShape(keyStepShape)[0].Data); n != 4 {
		t.Errorf("%d steps are stressed, want 4", n)
	}
	if Timeline(record.Witness{Finding: "no requests"}, "", "") != nil {
		t.Error("a witness without lanes got a timeline")
	}
}

func TestTheTimeAxisEndsWhereTheLastLineLeavesTheChart(t *testing.T) {
	line := drawn(t, Stock([]Entrant{with("none", selling(1, 100, 0, -400, -600, -900))})).Series[0].Data
	if last := line[len(line)-1].Value; !slices.Equal(last, []float64{2, -400}) {
		t.Errorf("the line ends at %v", last)
	}
}
