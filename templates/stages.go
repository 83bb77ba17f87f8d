package templates

import (
	"fmt"
	"time"

	"locklab/runner/spec"
	"locklab/runner/words"
)

// stagesPreview is stages as the form draws them. It is SVG from the server, so the form needs no chart library.
type stagesPreview struct {
	Shapes          []stageShape
	Peak, End, Gist string
}

// stageShape is one stage's area, in a box of 100 by 100.
type stageShape struct{ Points, Tip string }

func previewOf(stages spec.Stages) stagesPreview {
	var length, at time.Duration
	var peak float64
	for _, s := range stages.List() {
		length, peak = length+s.Length, max(peak, s.From, s.To)
	}
	p := stagesPreview{Peak: words.Number(peak) + "/s", End: words.Duration(length)}
	p.Gist = words.Plural(stages.Requests(), "request") + " in " + p.End
	for _, s := range stages.List() {
		left, right := 100*at.Seconds()/length.Seconds(), 100*(at+s.Length).Seconds()/length.Seconds()
		at += s.Length
		p.Shapes = append(p.Shapes, stageShape{
			Points: fmt.Sprintf("%.4g,100 %.4g,%.4g %.4g,%.4g %.4g,100", left, left, 100-100*s.From/peak, right, 100-100*s.To/peak, right),
			Tip:    s.String() + ": " + words.Plural(s.Requests(), "request"),
		})
	}
	return p
}
