package strategy

import "locklab/runner/app"

var _ = register(Strategy{
	ID: "no-key-update", Name: "Foreign key, then FOR NO KEY UPDATE", Family: Pitfalls, Colour: "#3C8DBC",
	Summary:  "The fix for the foreign key deadlock.",
	How:      "FOR NO KEY UPDATE keeps other writers out, and does not wait for the locks that foreign keys take.",
	Promise:  "Sells exactly the stock, on any number of instances.",
	When:     "Whenever you lock a row that others refer to, and will not change its key.",
	Breaks:   "As the row lock: waiters hold connections.",
	Objects:  singleItem,
	BuildsOn: []string{"insert_then_lock.go"},

	Layout: withForeignKey,
	Open: func(a *app.App) app.Seller {
		return orderFirst(a, a.SQL(`SELECT stock FROM sale.items WHERE id = $1 FOR NO KEY UPDATE`))
	},
})
