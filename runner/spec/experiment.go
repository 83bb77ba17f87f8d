package spec

// Experiment is a checked question: settings, strategies and, optionally, several points.
type Experiment struct {
	Kind ExperimentKind `json:"kind"`
	Story

	Title      string   `json:"title"`
	Notes      string   `json:"notes"`
	Tags       []string `json:"tags"`
	Strategies []string `json:"strategies"`
	Settings   Settings `json:"settings"`
	Sweep      Sweep    `json:"sweep,omitempty"`
	Points     []Point  `json:"points,omitempty"`

	// Published are figures from elsewhere that the result page sets beside the measured ones.
	Published []Published `json:"published,omitempty"`
}

// Overrides maps the keys of settings to values in their canonical spelling.
// In JSON, numbers and booleans are bare.
type Overrides map[string]string

// Sweep is one or two settings with the values that each takes. In JSON it is
// an object, in the order of its axes.
type Sweep []Axis

// Axis is one swept setting.
type Axis struct {
	Key    string
	Values []string
}

// Point is a named set of overrides. In JSON it is one flat object.
type Point struct {
	Name       string
	Role       Role     // in an incident or a gauntlet
	Strategies []string // the experiment's, if empty
	Overrides  Overrides
}

// Published is one figure measured by someone else, on another stack and machine.
type Published struct {
	Strategy string `json:"strategy"`
	Point    string `json:"point,omitempty"`
	Figure   string `json:"figure"`
	Source   string `json:"source"`
}

// Case is one strategy at one point: what a result answers.
type Case struct {
	Strategy  string
	PointName string // empty for a sweep's points
	Point     Overrides
	Settings  Settings
}

// Problem is one reason why input was refused.
type Problem struct {
	Key    string `json:"key"`
	Reason string `json:"reason"`
}

// Catalog is what spec has to know of the strategies.
type Catalog interface {
	// IDs lists every strategy, pitfalls too.
	IDs() []string
	// Serious lists those that are not pitfalls: what "all" stands for.
	Serious() []string
	// Defaults lists those that race when none is named.
	Defaults() []string
	// KnownAs returns the strategy that goes by a name elsewhere, such as a library's, or "".
	KnownAs(name string) string
	// Objections names the settings that a strategy cannot honour.
	Objections(id string, s Settings) []Problem
}
