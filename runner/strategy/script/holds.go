package script

import (
	"go.starlark.net/starlark"

	"locklab/runner/history"
	"locklab/runner/probe"
)

// borrow returns a caller for one call on behalf of t. It goes back to p.spare.
func (p *program) borrow(t *probe.Task, r *probe.Request) *caller {
	c, found := p.spare.Get().(*caller)
	if !found {
		c = p.newCaller(t)
	}
	c.task, c.request = t, r
	return c
}

// handle calls pay, cancel or expire.
func (p *program) handle(r *probe.Request, _ *probe.Conn, kind history.EventKind) probe.Answer {
	c := p.borrow(r.Task, r)
	defer p.spare.Put(c)
	returned, err := c.call(kind.String(), maxSteps, order{r: r})
	if err != nil {
		return c.answerFor(err)
	}
	switch returned {
	case starlark.True:
		return probe.Changed
	case starlark.False:
		return probe.Unchanged
	case retry, answer(probe.Failed), answer(probe.Unknown):
		return probe.Answer(returned.(answer))
	}
	c.crash(p.mistake(kind.String(), "returned %s, and must return True if it changed the order's state, or else False", brief(returned)))
	return probe.Failed
}

// remaining reads an item's stock. A refusal stays with the task.
func (p *program) remaining(t *probe.Task, item probe.Item) {
	c := p.borrow(t, nil)
	defer p.spare.Put(c)
	if _, err := c.call("remaining", maxSteps, starlark.MakeInt(int(item))); err != nil {
		cause := t.Err()
		c.answerFor(err)
		t.Fail(cause)
	}
}
