package explore

import (
	"slices"
	"sync"

	"locklab/runner/probe"
)

// move is one choice of the scheduler: an actor takes its next step and that meets some fate, or the fault strikes from outside.
type move uint8

const (
	// persist is a fate of the explorer's own: the actor polls on while nobody else moves, until it gives up.
	persist = probe.Overlap + 1
	fates   = 5

	mostActors      = mostRequests + 1 // with the background job
	outside    move = mostActors * fates
	noMove     move = outside + 1
)

func moveOf(actor int, fate probe.Fate) move { return move(actor*fates) + move(fate) }

func (m move) actor() int       { return int(m / fates) }
func (m move) fate() probe.Fate { return probe.Fate(m % fates) }

// moves is a set of them.
type moves uint32

func (s moves) has(m move) bool { return s&(1<<m) != 0 }

func (s moves) all(yield func(move) bool) {
	for m := range noMove {
		if s.has(m) && !yield(m) {
			return
		}
	}
}

// position is what the scheduler sees when nothing is under way. The same moves lead
// to the same position, except where the server chooses among several who wait.
type position struct {
	open    moves // none at the end of a schedule
	usual   move  // lets the same actor go on if it can, and places no fault
	running bool  // that actor could go on, so that another's move is a pre-emption
	waiting uint8 // how many wait inside a server or a service
}

// cost is the pre-emptions that a move adds.
func (p position) cost(m move) int {
	if p.running && m != outside && m.actor() != p.usual.actor() {
		return 1
	}
	return 0
}

// node is a position, and the way to it.
type node struct {
	position
	parent      *node
	via         move
	preemptions int
	children    []*node
}

// branch is a move that has yet to be tried at a node.
type branch struct {
	from  *node
	move  move
	tries int
}

// mostTries is how often the way to a branch may turn out differently before the branch is given up.
const mostTries = 8

// tree is the schedules of one sale, as far as they are known. Several lanes grow it at once,
// and take the branches with the fewest pre-emptions first, since those make the shortest stories.
type tree struct {
	bound int // of pre-emptions, or 0

	mu      sync.Mutex
	changed sync.Cond
	root    node
	untried [][]branch // by pre-emptions
	busy    int        // lanes that are in a schedule
	stopped bool
	pruned  bool // the bound has kept some schedule out
	missed  int  // branches that the code would not lead to again
}

func newTree(bound int) *tree {
	t := &tree{bound: bound}
	t.changed.L = &t.mu
	t.add(branch{from: &t.root, move: noMove})
	return t
}

func (t *tree) add(b branch) {
	level := b.from.preemptions + b.from.cost(b.move)
	if t.bound > 0 && level > t.bound {
		t.pruned = true
		return
	}
	for len(t.untried) <= level {
		t.untried = append(t.untried, nil)
	}
	t.untried[level] = append(t.untried[level], b)
	t.changed.Signal()
}

// next starts a schedule that takes an untried branch. It returns nil once there is none, or the search has been stopped.
func (t *tree) next() *walk {
	t.mu.Lock()
	defer t.mu.Unlock()
	for ; !t.stopped; t.changed.Wait() {
		if level := slices.IndexFunc(t.untried, func(level []branch) bool { return len(level) > 0 }); level >= 0 {
			last := len(t.untried[level]) - 1
			w := &walk{tree: t, goal: t.untried[level][last], at: &t.root, last: noMove}
			t.untried[level] = t.untried[level][:last]
			for n := w.goal.from; n != &t.root; n = n.parent {
				w.ahead = append(w.ahead, n)
			}
			t.busy++
			return w
		}
		if t.busy == 0 {
			break
		}
	}
	t.changed.Broadcast()
	return nil
}

func (t *tree) stop() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stopped = true
	t.changed.Broadcast()
}

// exhausted reports whether no branch is left.
func (t *tree) exhausted() bool {
	return !slices.ContainsFunc(t.untried, func(level []branch) bool { return len(level) > 0 })
}

// walk is one schedule's way through the tree: to its goal, and from there by the usual moves.
type walk struct {
	tree  *tree
	goal  branch
	ahead []*node // on the way to the goal, the next one last
	at    *node
	last  move

	strayed bool // the way has turned out differently
	excused bool // at a place where the server had a choice
	fresh   bool // its latest position is new
}

// choose notes the position that the last move has led to, and picks the next.
func (w *walk) choose(p position) move {
	t := w.tree
	t.mu.Lock()
	defer t.mu.Unlock()
	from := w.at
	i := slices.IndexFunc(from.children, func(n *node) bool { return n.via == w.last && n.position == p })
	if w.fresh = i < 0; w.fresh {
		i = len(from.children)
		from.children = append(from.children, &node{position: p, parent: from, via: w.last, preemptions: from.preemptions + from.cost(w.last)})
		for m := range p.open.all {
			if m != p.usual {
				t.add(branch{from: from.children[i], move: m})
			}
		}
	}
	w.at, w.last = from.children[i], p.usual

	switch left := len(w.ahead); {
	case left == 0:
	case w.ahead[left-1] != w.at:
		w.strayed, w.ahead = true, nil
		w.excused = from.waiting > 1 || from.waiting > 0 && p.waiting <= from.waiting
	case left == 1:
		w.last, w.ahead = w.goal.move, nil
	default:
		w.last, w.ahead = w.ahead[left-2].via, w.ahead[:left-1]
	}
	return w.last
}

// end reports whether the schedule was a new one.
func (w *walk) end() bool {
	t := w.tree
	t.mu.Lock()
	defer t.mu.Unlock()
	t.busy--
	t.changed.Broadcast()
	switch w.goal.tries++; {
	case !w.strayed:
	case w.goal.tries < mostTries:
		t.add(w.goal)
	case !w.excused: // otherwise what the server chooses instead has been explored
		t.missed++
	}
	return w.fresh
}

// replay chooses the same moves again, as far as they are open.
func replay(way []move) func(position) move {
	return func(p position) move {
		if len(way) == 0 || !p.open.has(way[0]) {
			return p.usual
		}
		m := way[0]
		way = way[1:]
		return m
	}
}
