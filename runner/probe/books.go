package probe

import (
	"context"

	"locklab/runner/history"
	"locklab/runner/record"
)

// Books is how a strategy with tables and keys of its own makes them and reads them back.
type Books interface {
	SetUp(t *Task)
	Read(t *Task) history.Books
	// Check returns a sentence for each of the strategy's own rules that is broken.
	Check(t *Task) []string
}

// Kept is what came of keeping the books.
type Kept struct {
	history.Books
	Setup []record.Message
}

// KeepBooks sets a trial up, unless its sale is over, and then reads what the servers hold.
func KeepBooks(ctx context.Context, c Config, design Design, saleOver bool) (kept Kept, err error) {
	s, err := connect(ctx, c, design)
	if err != nil {
		return kept, err
	}
	defer s.Close()
	books := design.OpenBooks(s.app)
	if t := s.app.setup; !saleOver {
		books.SetUp(t)
		if kept.Setup = spell(t.messages); t.partial {
			kept.Setup = append(kept.Setup, record.Message{Text: "…"})
		}
	}
	kept.Books = readBooks(books, s.app.newTask(ctx), saleOver)
	return kept, nil
}

func readBooks(books Books, t *Task, saleOver bool) history.Books {
	read := books.Read(t)
	if saleOver {
		for _, sentence := range books.Check(t) {
			read.BrokenRules = append(read.BrokenRules, printable(Conceal(sentence)))
		}
	}
	return read
}
