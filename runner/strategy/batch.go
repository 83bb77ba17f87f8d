package strategy

import (
	"locklab/runner/probe"
	"locklab/runner/sell/batch"
	"locklab/runner/target"
)

var _ = register(Strategy{
	ID: "batch", Name: "Batched commit", Family: OneStatement, Colour: "#2E8B3D", Tuned: true, Default: true,
	Summary: "All requests in flight share one statement and one commit.",
	How: "Whoever arrives while one batch commits forms the next; nobody waits for a timer. One statement locks " +
		"the rows, takes the stock and inserts every order. If there is too little for all, or an order is there already, it changes " +
		"nothing and returns what it saw, and the stock is shared out in order of arrival. Nobody is answered before the commit. " +
		"On MySQL a few statements do the same, in one round trip. The code is a Go library that you can copy: the folder runner/sell/batch in locklab's source.",
	Promise: "Sells exactly the stock, first come first served within an instance. Every yes is durable.",
	When:    "When the commits on a hot row are the limit and you want to stay on the database alone.",
	Breaks: "A batch shares its fate: one slow buyer or lost commit delays all its buyers, or leaves them all in doubt. " +
		"Only the commit is shared. Each buyer's work is done in turn with the row locked, so long work leaves no gain.",
	Unexplored: batchesSteps,

	Objects: locksSorted,
	Layout:  target.Layout{Session: batchSession, Tables: batchTables},
	Open:    func(app *probe.App) probe.Buy { return sellInBatches(app, batch.Options{}, batchNote) },

	OpenRelease: releaseInBatches,
})

const batchNote = "One statement sells the whole batch, or changes nothing. At first, assume that every order can be sold.\n" + takeNote
