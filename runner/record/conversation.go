package record

// Conversation is what a strategy said to its servers, as it was recorded.
type Conversation struct {
	Setup []Message `json:"setup"` // makes and fills its tables and keys

	// One request of each kind, if there was one.
	Sale    []Message `json:"sale,omitempty"`
	Refusal []Message `json:"refusal,omitempty"`

	// Background is one round of what it sends beside the requests, such as writing deferred orders.
	Background []Message `json:"background,omitempty"`
}

// Message is one statement or command, with its reply.
type Message struct {
	To     string   `json:"to"`               // "Postgres" or "Redis"; empty for what happens inside the application
	Text   string   `json:"text"`             // with its placeholders; a script in full
	Values []string `json:"values,omitempty"` // each with its placeholder: "$1 = 0"
	Reply  string   `json:"reply,omitempty"`  // "stock = 100", "1 row"
}

// Complete takes from another the parts that c lacks.
func (c *Conversation) Complete(other Conversation) {
	for part, theirs := range map[*[]Message][]Message{
		&c.Setup: other.Setup, &c.Sale: other.Sale, &c.Refusal: other.Refusal, &c.Background: other.Background,
	} {
		if len(*part) == 0 {
			*part = theirs
		}
	}
}
