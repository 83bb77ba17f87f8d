package store_test

import (
	"testing"

	"locklab/runner/audit"
	"locklab/runner/testbed"
	"locklab/store"
	"locklab/store/storetest"
)

func BenchmarkTenThousandRuns(b *testing.B) {
	url := testbed.Database(b)
	ids := storetest.Fill(b, url, 10_000)
	s := storetest.Open(b, url)
	ctx := b.Context()
	measure := func(name string, call func(i int) error) {
		b.Run(name, func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				check(b, call(i*37%(len(ids)-8)))
			}
		})
	}
	list := func(name string, q store.Query) {
		measure(name, func(int) error { _, err := s.List(ctx, q); return err })
	}
	list("list", store.Query{})
	list("last page", store.Query{Page: 400})
	list("by title", store.Query{Sort: store.ByTitle, Page: 200})
	list("search common", store.Query{Search: "spring rehearsal"})
	list("search rare", store.Query{Search: "sale 9876"})
	list("filters", store.Query{Strategy: "atomic", Verdict: audit.Held, Tag: "team-7", Sort: store.Fastest})
	measure("tags", func(int) error { _, err := s.Tags(ctx); return err })
	measure("get", func(i int) error { _, err := s.Get(ctx, ids[i]); return err })
	measure("get eight", func(i int) error { _, err := s.GetMany(ctx, ids[i:i+8]); return err })
}
