package history

import (
	"maps"
	"testing"
	"time"
)

func TestRecordsComeBackAsTheyWent(t *testing.T) {
	want := map[int32]Request{
		19_999_999: {Due: time.Hour, Start: 2 * time.Hour, End: 3*time.Hour + 1, Buyer: 19_999_998, Attempts: 70_000, Outcome: Unknown, Instance: 15},
		0:          {Attempts: 1, Outcome: Sold},
	}
	var records []byte
	for id, r := range want {
		records = AppendRecord(records, id, r)
	}
	if got := maps.Collect(ReadRecords(records)); !maps.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestAPulseStaysSmallAndLosesNothing(t *testing.T) {
	var early, late Pulse
	early.Add(time.Millisecond, 2)
	late.Add(time.Hour, 3)
	early.Merge(late)
	if last := len(early.Counts) - 1; last >= maxPulseBins || early.Counts[0] != 2 || early.Counts[last] != 3 || time.Hour/early.Width() != time.Duration(last) {
		t.Errorf("%d bins of %v", len(early.Counts), early.Width())
	}
}
