package witness

import (
	"fmt"

	"locklab/runner/audit"
	"locklab/runner/history"
	"locklab/runner/record"
	"locklab/runner/words"
)

func coupons(n int64) string { return words.Plural(n, "coupon") }

// damage puts a finding in plain words.
func (c *search) damage(f audit.Finding) string {
	n := c.audit.Findings.Of(f)
	switch f {
	case audit.Oversold:
		return c.oversoldDamage(n)
	case audit.Drift:
		return c.driftDamage(n)
	case audit.BrokenPromises:
		return c.promiseDamage()
	case audit.SilentOrders:
		return c.silentDamage(n)
	case audit.OwnRules:
		const mostTold = 5
		var told []string
		for _, rule := range c.h.Snapshot.BrokenRules[:min(n, mostTold)] {
			told = append(told, "“"+rule+"”")
		}
		if n > mostTold {
			told = append(told, words.Count(n-mostTold)+" more")
		}
		return "Its check() said " + words.List(told) + "."
	case audit.ReleasedTwice:
		return words.Plural(n, "hold") + words.Agree(n, " was", " were") + " released more than once."
	case audit.NeverReleased:
		return words.Plural(n, "order") + words.Agree(n, " is still held after its", " are still held after their") + " expiry or cancellation."
	case audit.Duplicates:
		if c.h.Sale.OnePerBuyer {
			return words.Plural(n, "order") + " went to buyers who already had one."
		}
		return words.Plural(n, "order") + words.Agree(n, " repeats", " repeat") + " a purchase that had already gone through."
	default:
		return coupons(n) + " went unsold although buyers who wanted " + words.Agree(n, "it", "them") + " were turned away."
	}
}

func buyersWere(n int64) string { return words.Plural(n, "buyer") + words.Agree(n, " was", " were") }

func (c *search) silentDamage(n int64) string {
	var buyers, unasked int64
	for id := range c.h.Requests {
		if c.paidUnasked(id) {
			unasked++
		} else if c.audit.Counts(id, audit.SilentOrders) {
			buyers++
		}
	}
	var sentences []string
	if unasked > 0 {
		sentences = append(sentences, words.Plural(unasked, "order")+words.Agree(unasked, " is", " are")+" paid, though no payment took effect.")
	}
	if buyers > 0 {
		sentences = append(sentences, fmt.Sprintf("%s not told sold, yet %s an order%s.", buyersWere(buyers), words.Agree(buyers, "has", "have"), c.ifParts(audit.SilentOrders, " or part of one")))
	}
	if strays := n - buyers - unasked; strays > 0 {
		sentences = append(sentences, words.Plural(strays, "row")+" of the ledger "+words.Agree(strays, "is", "are")+" for a buyer, request or item that nobody asked for.")
	}
	return words.Sentences(sentences...)
}

// paidUnasked tells the silent order whose purchase was in order.
func (c *search) paidUnasked(id int) bool {
	outcome := c.h.Requests[id].Outcome
	return c.audit.Counts(id, audit.SilentOrders) && c.stateOf(int32(id)) == "paid" && (outcome == history.Sold || outcome == history.Unknown)
}

func (c *search) ifHolds(text string) string {
	if c.h.Sale.Hold > 0 {
		return text
	}
	return ""
}

// ifParts is the text if any request in a finding has only part of an order.
func (c *search) ifParts(f audit.Finding, text string) string {
	for id := range c.h.Requests {
		if whole, begun := c.audit.Ledger.Orders(id); whole == 0 && begun > 0 && c.audit.Counts(id, f) {
			return text
		}
	}
	return ""
}

func (c *search) promiseDamage() string {
	var misled [history.Outcomes]int64
	var unpaid, turnedAway int64
	paid := map[int32]bool{}
	for _, h := range c.holds {
		paid[h.request] = len(h.payments()) > 0
	}
	for id, r := range c.h.Requests {
		switch {
		case !c.audit.Counts(id, audit.BrokenPromises):
		case paid[int32(id)]:
			unpaid++
		case c.orders(int32(id)) > 0:
			turnedAway++
		default:
			misled[r.Outcome]++
		}
	}
	var sentences []string
	if unpaid > 0 {
		sentences = append(sentences, fmt.Sprintf("%s told paid and %s no paid order.", buyersWere(unpaid), words.Agree(unpaid, "has", "have")))
	}
	if turnedAway > 0 {
		sentences = append(sentences, words.Plural(turnedAway, "buyer")+" could not pay for a hold that had not run out.")
	}
	for outcome, n := range misled {
		if n > 0 {
			sentences = append(sentences, fmt.Sprintf("%s %s and %s no %sorder.",
				buyersWere(n), record.Told(history.Outcome(outcome)), words.Agree(n, "has", "have"), c.ifParts(audit.BrokenPromises, "whole ")))
		}
	}
	return words.Sentences(sentences...)
}

func (c *search) oversoldDamage(n int64) string {
	item := c.worstItem(c.oversoldBy)
	var counter string
	if stock := c.h.Snapshot.Stock; stock != nil {
		counter = map[bool]string{true: "; the counter still reads ", false: "; the counter reads "}[stock[item] > 0] + words.Count(stock[item])
	}
	issued := fmt.Sprintf("%s issued from a stock of %s%s.", coupons(c.audit.Ledger.Units[item]), words.Count(c.h.Sale.Stock), counter)
	if c.h.Sale.Hold > 0 {
		issued = fmt.Sprintf("%s held or paid at one time, from a stock of %s.", coupons(c.oversoldBy(item)+int64(c.h.Sale.Stock)), words.Count(c.h.Sale.Stock))
		if c.audit.Peaks[item].Units > c.audit.Ledger.Units[item] && c.audit.Drifts[item] == 0 {
			issued += " That counts each hold for as long as it was promised."
		}
	}
	if c.h.Sale.Items == 1 {
		return issued
	}
	return fmt.Sprintf("%s too many issued in all. Item %d was the worst: %s", coupons(n), item, issued)
}

func (c *search) driftDamage(n int64) string {
	item := c.worstItem(c.driftedBy)
	left, drift := c.h.Snapshot.Stock[item], c.audit.Drifts[item]
	meaning := words.Count(-drift) + " too high"
	if drift > 0 {
		meaning = words.Count(drift) + " too low"
	}
	counted := fmt.Sprintf("counter went from %s to %s while %s %s issued, so it is %s.",
		words.Count(c.h.Sale.Stock), words.Count(left), coupons(c.audit.Ledger.Units[item]),
		words.Agree(c.audit.Ledger.Units[item], "was", "were"), meaning)
	if c.h.Sale.Hold > 0 {
		counted = fmt.Sprintf("counter went from %s to %s, and %s %s held or paid, so it is %s.", words.Count(c.h.Sale.Stock), words.Count(left),
			coupons(c.audit.Ledger.Units[item]), words.Agree(c.audit.Ledger.Units[item], "is", "are"), meaning)
	}
	if c.h.Snapshot.FalseStart != "" { // so it did not start from the stock
		counted = fmt.Sprintf("counter reads %s, which is %s for a stock of %s.", words.Count(left), meaning, words.Count(c.h.Sale.Stock))
	}
	if c.h.Sale.Items == 1 {
		return "The " + counted
	}
	return fmt.Sprintf("The counters are off by %s in all. Item %d was the worst: its %s", coupons(n), item, counted)
}

func (c *search) oversoldBy(item int) int64 {
	most := c.audit.Ledger.Units[item]
	if c.audit.Peaks != nil {
		most = max(most, c.audit.Peaks[item].Units)
	}
	return most - int64(c.h.Sale.Stock)
}

func (c *search) driftedBy(item int) int64 { return max(c.audit.Drifts[item], -c.audit.Drifts[item]) }

func (c *search) worstItem(by func(item int) int64) int {
	worst := 0
	for item := range c.h.Sale.Items {
		if by(item) > by(worst) {
			worst = item
		}
	}
	return worst
}
