package load

import (
	"math"
	"slices"
	"sync"
	"testing"
	"time"

	"locklab/runner/history"
)

func arrivals(t Traffic) (all []Arrival) {
	for a := range t.Each {
		a.Items = slices.Clone(a.Items)
		all = append(all, a)
	}
	return all
}

func sameArrival(a, b Arrival) bool {
	return a.ID == b.ID && a.Buyer == b.Buyer && a.Due == b.Due && slices.Equal(a.Items, b.Items)
}

var shop = Traffic{Sale: history.Sale{Items: 5, Basket: 3}, Requests: 1000, Skew: 4, DoubleClicks: 0.25, Rate: 100, Seed: 7}

func TestInstancesShareOutTheSameRequests(t *testing.T) {
	all := arrivals(shop)
	var dealt int
	for instance := range 3 {
		plan := shop.Plan(instance, 3)
		for len(plan.IDs) > 0 {
			if a := plan.take(); !sameArrival(a, all[a.ID]) {
				t.Fatalf("instance %d has %+v, want %+v", instance, a, all[a.ID])
			}
			dealt++
		}
	}
	if dealt != len(all) {
		t.Errorf("%d of %d requests were dealt", dealt, len(all))
	}
	next := shop
	next.Repeat++
	if slices.EqualFunc(all, arrivals(next), sameArrival) {
		t.Error("the next repeat has the very same requests")
	}
}

func TestBasketsAreDistinctAndDoubleClicksRepeatThem(t *testing.T) {
	all := arrivals(shop)
	var doubles int
	for _, a := range all {
		if len(slices.Compact(slices.Sorted(slices.Values(a.Items)))) != 3 {
			t.Fatalf("basket %v", a.Items)
		}
		if a.Buyer != a.ID {
			doubles++
			if a.Buyer != a.ID-1 || !slices.Equal(a.Items, all[a.Buyer].Items) {
				t.Fatalf("%+v is no double click of %+v", a, all[a.Buyer])
			}
		}
	}
	if share := float64(doubles) / float64(len(all)-doubles); math.Abs(share-0.25) > 0.05 {
		t.Errorf("%.2f of the buyers clicked twice", share)
	}
}

func TestSkewFollowsZipf(t *testing.T) {
	counts := make([]float64, 3)
	for a := range (Traffic{Sale: history.Sale{Items: 3, Basket: 1}, Requests: 55_000, Skew: 1}).Each {
		counts[a.Items[0]]++
	}
	for item, want := range []float64{30_000, 15_000, 10_000} {
		if math.Abs(counts[item]/want-1) > 0.03 {
			t.Errorf("item %d was asked for %v times, want about %v", item, counts[item], want)
		}
	}
}

func TestArrivalsKeepTheirRate(t *testing.T) {
	poisson := Traffic{Sale: history.Sale{Items: 1, Basket: 1}, Requests: 10_001, Rate: 1000}
	even := poisson
	even.Even = true
	if last := arrivals(even)[10_000].Due; (last - 10*time.Second).Abs() > time.Microsecond {
		t.Errorf("the last even arrival is due at %v", last)
	}
	if last := arrivals(poisson)[10_000].Due; (last - 10*time.Second).Abs() > 300*time.Millisecond {
		t.Errorf("the last random arrival is due at %v", last)
	}
}

func TestSalesAreWhatTheRequestsCanBuy(t *testing.T) {
	for want, traffic := range map[int]Traffic{
		3:  {Sale: history.Sale{Items: 1, Basket: 1, Stock: 10, Quantity: 3}, Requests: 50},
		10: {Sale: history.Sale{Items: 2, Basket: 2, Stock: 10, Quantity: 1}, Requests: 50},
		25: {Sale: history.Sale{Items: 1, Basket: 1, Stock: 99, Quantity: 1, OnePerBuyer: true}, Requests: 50, DoubleClicks: 1},
		7:  {Sale: history.Sale{Items: 9, Basket: 1, Stock: 7, Quantity: 1}, Requests: 50, Skew: 50}, // all want the favourite
	} {
		if got := traffic.Sales(); got != want {
			t.Errorf("%d sales, want %d: %+v", got, want, traffic)
		}
	}
}

type slowWorker struct {
	mu      sync.Mutex
	records []history.Request
}

func (*slowWorker) Serve(Arrival, time.Duration) (history.Outcome, int32) {
	Sleep(5 * time.Millisecond)
	return history.Sold, 1
}

func (w *slowWorker) Record(r history.Request, _ bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.records = append(w.records, r)
}

func TestResponseTimeCountsTheQueueBehindASlowWorker(t *testing.T) {
	traffic := Traffic{Sale: history.Sale{Items: 1, Basket: 1}, Requests: 10, Rate: 1000, Even: true}
	w := &slowWorker{}
	loop := NewLoop(0, traffic.Plan(0, 1), []Worker{w})
	defer loop.Close()
	loop.Start(ClockFrom(time.Now().Add(time.Millisecond)))
	<-loop.Drained()

	for _, r := range w.records {
		if r.Start < r.Due || r.Service() < 5*time.Millisecond {
			t.Errorf("%+v started early or slept short", r)
		}
	}
	if last := w.records[9]; last.Response() < 41*time.Millisecond {
		t.Errorf("the tenth request was due at 9 ms behind 50 ms of work, yet: %+v", last)
	}
}

func TestRequestsThatAreHandedOverKeepTheirPlaceAndTheirDueTime(t *testing.T) {
	traffic := Traffic{Sale: history.Sale{Items: 1, Basket: 1}, Requests: 9, Rate: 1000, Even: true}
	w := &slowWorker{}
	loop := NewLoop(2, traffic.Plan(2, 3), []Worker{w})
	defer loop.Close()
	loop.Hand(traffic.Plan(0, 3))
	loop.Start(ClockFrom(time.Now()))
	<-loop.Drained()
	loop.Hand(traffic.Plan(1, 3)) // after it has finished its own
	<-loop.Drained()

	all := arrivals(traffic)
	for i, id := range []int32{0, 2, 3, 5, 6, 8, 1, 4, 7} {
		if r := w.records[i]; r.Buyer != id || r.Due != all[id].Due || r.Instance != 2 {
			t.Errorf("in place %d, want request %d: %+v", i, id, r)
		}
	}
}
