package record

// Host is an agent that ran instances.
type Host struct {
	Name string `json:"name"`
}
