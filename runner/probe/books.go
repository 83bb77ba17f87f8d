package probe

import (
	"context"
	"slices"
	"time"

	"locklab/runner/history"
	"locklab/runner/record"
)

// Books is how a strategy with tables and keys of its own makes them and reads them back.
type Books interface {
	SetUp(t *Task)
	Read(t *Task) history.Books
	// Sweep gives the strategy's own sweeper, if it has one, the time for a round.
	Sweep(t *Task)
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
	t := s.app.newTask(ctx)
	if saleOver && c.Settings.Hold > 0 {
		awaitSweeper(books, t)
	}
	kept.Books = readBooks(books, t, saleOver)
	return kept, nil
}

// awaitSweeper is for a shop that expires its holds on a timer, and not when it is asked to.
func awaitSweeper(books Books, t *Task) {
	held := func(row history.Row) bool { return row.State == history.Held }
	end := time.Now().Add(min(t.Settings.LockWait, t.Settings.Timeout/2))
	for time.Now().Before(end) && slices.ContainsFunc(books.Read(t).Rows, held) {
		books.Sweep(t)
	}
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
