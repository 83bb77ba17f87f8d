package probe

// remaining reads an item's stock from wherever the strategy keeps it, as the page that buyers refresh would.
func (t *Task) remaining(item Item) {
	switch layout := &t.design.Layout; {
	case layout.Own:
		t.readOwn(t, item)
	case layout.StockHash != "":
		t.Redis("HGET", t.RedisKey(layout.StockHash), item)
	default:
		t.db.Value(t.remainingQuery, item)
	}
	t.db.Close()
}

// OnRemaining says how a user's own strategy reads an item's stock.
func (a *App) OnRemaining(read func(t *Task, item Item)) { a.readOwn = read }
