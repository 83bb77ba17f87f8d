package record

// Conversation is what a strategy said to its servers, as it was recorded.
type Conversation struct {
	Setup []Message `json:"setup"` // makes and fills its tables and keys

	// One request of each kind, if there was one.
	Sale    []Message `json:"sale,omitempty"`
	Wait    []Message `json:"wait,omitempty"` // a sale that had to wait for a lock outside the database, or try again
	Refusal []Message `json:"refusal,omitempty"`
	Resend  []Message `json:"resend,omitempty"` // its buyer got no answer, and asked again
	Fault   []Message `json:"fault,omitempty"`  // an injected fault struck it, and it was not resent

	// What ends a hold.
	Pay    []Message `json:"pay,omitempty"`
	Cancel []Message `json:"cancel,omitempty"`
	Expire []Message `json:"expire,omitempty"`

	// Background is one round of what it sends in the background, such as writing deferred orders.
	Background []Message `json:"background,omitempty"`
}

// Message is one statement or command, with its reply.
type Message struct {
	To     string   `json:"to"`               // "Postgres", "MySQL" or "Redis"; empty for what happens inside the application
	Text   string   `json:"text"`             // with its placeholders; a script in full
	Values []string `json:"values,omitempty"` // each with its placeholder: "$1 = 0"
	Reply  string   `json:"reply,omitempty"`  // "stock = 100", "1 row"
}

// Complete takes from another the parts that c lacks.
func (c *Conversation) Complete(other Conversation) {
	for part, theirs := range map[*[]Message][]Message{
		&c.Setup: other.Setup, &c.Sale: other.Sale, &c.Refusal: other.Refusal, &c.Background: other.Background,
		&c.Wait: other.Wait, &c.Resend: other.Resend, &c.Fault: other.Fault,
		&c.Pay: other.Pay, &c.Cancel: other.Cancel, &c.Expire: other.Expire,
	} {
		if len(*part) == 0 {
			*part = theirs
		}
	}
}
