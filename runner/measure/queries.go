package measure

import (
	"locklab/runner/history"
	"locklab/runner/record"
	"locklab/runner/stats"
)

// queryMeter gathers the figures of one kind of query.
type queryMeter struct {
	record.Queries
	service, response stats.Recorder
}

func (m *queryMeter) note(query history.Bystander) {
	m.service.Record(query.End - query.Start)
	m.response.Record(query.End - query.Due)
	if m.Queries.Queries++; query.TimedOut {
		m.Timeouts++
	} else if query.Failed {
		m.Failed++
	}
}

func (m *queryMeter) figures() record.Queries {
	m.ServiceMS, m.ResponseMS = percentiles(&m.service), percentiles(&m.response)
	return m.Queries
}

// measureQueries takes either the reads or the unrelated queries.
func measureQueries(all []history.Bystander, reads bool) (record.Queries, stats.Histogram) {
	var m queryMeter
	for _, query := range all {
		if query.Read == reads {
			m.note(query)
		}
	}
	return m.figures(), m.response.Histogram()
}

func summariseQueries(r *record.Result, of func(*record.Trial) record.Queries) (s record.QuerySummary) {
	for i := range r.Trials {
		q := of(&r.Trials[i])
		s.Queries, s.Timeouts, s.Failed, s.Lost = s.Queries+q.Queries, s.Timeouts+q.Timeouts, s.Failed+q.Failed, s.Lost+q.Lost
	}
	if s.Queries > 0 {
		median := func(figure func(record.Queries) float64) stats.Estimate {
			return stats.Median(r.Values(func(t *record.Trial) float64 { return figure(of(t)) }))
		}
		s.ServiceP50MS = median(func(q record.Queries) float64 { return q.ServiceMS.P50 })
		s.ServiceP99MS = median(func(q record.Queries) float64 { return q.ServiceMS.P99 })
		s.ResponseP50MS = median(func(q record.Queries) float64 { return q.ResponseMS.P50 })
		s.ResponseP99MS = median(func(q record.Queries) float64 { return q.ResponseMS.P99 })
	}
	return s
}
