package measure

import (
	"locklab/runner/history"
	"locklab/runner/record"
	"locklab/runner/stats"
)

// measureQueries takes either the reads or the unrelated queries.
func measureQueries(all []history.Bystander, reads bool) (q record.Queries, _ stats.Histogram) {
	var service, response stats.Recorder
	for _, query := range all {
		if query.Read != reads {
			continue
		}
		service.Record(query.End - query.Start)
		response.Record(query.End - query.Due)
		if q.Queries++; query.TimedOut {
			q.Timeouts++
		} else if query.Failed {
			q.Failed++
		}
	}
	q.ServiceMS, q.ResponseMS = percentiles(&service), percentiles(&response)
	return q, response.Histogram()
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
