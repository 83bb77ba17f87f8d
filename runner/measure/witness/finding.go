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
	var buyers int64
	for id := range c.h.Requests {
		if c.audit.Counts(id, audit.SilentOrders) {
			buyers++
		}
	}
	var sentences []string
	if buyers > 0 {
		sentences = append(sentences, fmt.Sprintf("%s not told sold, yet %s an order%s.", buyersWere(buyers), words.Agree(buyers, "has", "have"), c.ifParts(audit.SilentOrders, " or part of one")))
	}
	if strays := n - buyers; strays > 0 {
		sentences = append(sentences, words.Plural(strays, "row")+" of the ledger "+words.Agree(strays, "is", "are")+" for a buyer, request or item that nobody asked for.")
	}
	return words.Sentences(sentences...)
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
	for id, r := range c.h.Requests {
		if c.audit.Counts(id, audit.BrokenPromises) {
			misled[r.Outcome]++
		}
	}
	var sentences []string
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
	if c.h.Snapshot.FalseStart != "" { // so it did not start from the stock
		counted = fmt.Sprintf("counter reads %s, which is %s for a stock of %s.", words.Count(left), meaning, words.Count(c.h.Sale.Stock))
	}
	if c.h.Sale.Items == 1 {
		return "The " + counted
	}
	return fmt.Sprintf("The counters are off by %s in all. Item %d was the worst: its %s", coupons(n), item, counted)
}

func (c *search) oversoldBy(item int) int64 {
	return c.audit.Ledger.Units[item] - int64(c.h.Sale.Stock)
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
