package templates

// Tone is the colouring of a badge or a notice.
type Tone string

// The tones.
const (
	Good  Tone = "tone-good"
	Bad   Tone = "tone-bad"
	Warn  Tone = "tone-warn"
	Stall Tone = "tone-stall"
	Info  Tone = "tone-info"
	Plain Tone = "tone-plain"
)

// look is how a verdict or a status is drawn. Each verdict has a shape of its
// own, for readers who cannot tell the colours apart.
type look struct {
	tone  Tone
	shape string // an SVG path in a box of 10 by 10
}

var looks = map[string]look{
	"held":        {Good, "M1.5 5.5 4 8l4.5-6"},
	"violated":    {Bad, "m2 2 6 6m0-6L2 8"},
	"undersold":   {Warn, "M5 1v8M2 6l3 3 3-3"},
	"stalled":     {Stall, "M3 2v6m4-6v6"},
	"deadlocked":  {Stall, "M8 5a3 3 0 1 1-1-2.2M8 1v2.5H5.5"},
	"untried":     {Plain, "M2 5h6"},
	"incomplete":  {Warn, "M1.5 5h.5M4.75 5h.5M8 5h.5"},
	"queued":      {tone: Info},
	"running":     {Info, "M3 2v6l5-3z"},
	"failed":      {tone: Bad},
	"interrupted": {tone: Warn},
}

func lookOf(word string) look {
	if l, known := looks[word]; known {
		return l
	}
	return look{tone: Plain}
}
