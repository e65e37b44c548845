package tm

import (
	"fmt"
	"math/bits"
	"slices"
)

// check returns an error unless a node that follows the protocol could have sent the message now.
// deliver relies on it for every index and for the bounds on what it stores.
func (p *protocol[T]) check(from int, m *message[T]) error {
	var t *transaction[T]
	if i, open := p.search(m.transaction); open {
		t = p.open[i]
	}
	finished := m.transaction >= 0 && t == nil && p.answered.answered(m.transaction)
	problem := ""
	switch {
	case m.transaction < 0 || m.transaction >= p.answered.next()+maxPending || finished && m.kind != kindStart:
		problem = "is for no transaction that can be open here"
	case !p.inTurn(from, m, t):
		problem = "is out of turn"
	case !p.wellFormed(from, m):
		problem = "is malformed"
	default:
		return nil
	}
	return fmt.Errorf("its %q of LBTS transaction %d %s", m.kind, m.transaction, problem)
}

// inTurn takes the message's transaction, which is nil if it is not open.
func (p *protocol[T]) inTurn(from int, m *message[T], t *transaction[T]) bool {
	parent, child := from == p.place.Parent, p.place.IsChild(from)
	switch {
	case m.kind == kindStart:
		return parent || child
	case p.options.Algorithm == Butterfly:
		return m.kind == kindExchange && from == p.partner(m.step) && (t == nil || t.butterfly == nil || t.butterfly.expects(m))
	case m.kind == kindReport:
		return child && (t == nil || !p.hasReported(t, from))
	case t == nil:
		return false
	case m.kind == kindUpdate:
		return child && p.hasReported(t, from)
	case m.kind == kindMore:
		return parent && t.paused
	}
	return m.kind == kindResult && parent && t.sent > 0
}

// partner returns the node that sends this one a step of a butterfly, or -1.
func (p *protocol[T]) partner(step int) int {
	steps := bits.Len(uint(p.nodes)) - 1
	switch inner := 1 << steps; {
	case p.id >= inner && (step == stepWake || step == stepOut):
		return p.id - inner
	case p.id < inner && step == stepIn:
		return p.id + inner
	case p.id < inner && step >= 0 && step < steps:
		return p.id ^ 1<<step
	}
	return -1
}

// expects reports whether a message is new, and of this trial or the next.
func (b *butterfly[T]) expects(m *message[T]) bool {
	repeated := slices.ContainsFunc(b.held, func(h *message[T]) bool { return h.trial == m.trial && h.step == m.step })
	return !repeated && (m.trial == b.trial || m.trial == b.trial+1)
}

func (p *protocol[T]) wellFormed(from int, m *message[T]) bool {
	climbs := m.kind == kindReport || m.kind == kindUpdate
	if (m.sum.entries != nil) != (p.options.Topology && climbs) || (m.results != nil) != (p.options.Topology && m.kind == kindResult) {
		return false
	}
	held := func(b Bound[T]) bool { return b.Holder >= 0 && b.Holder <= p.nodes }
	for _, e := range m.sum.entries {
		adds := slices.ContainsFunc(e.links, func(l link[T]) bool { return l.lookahead.set || l.connection.set })
		if !held(e.bound) || p.place.Toward(e.bound.Holder-1) != from || adds && p.times.Add == nil {
			return false
		}
	}
	for _, r := range m.results {
		if !held(r.bound) || r.node >= p.nodes || r.node != p.id && p.place.Toward(r.node) < 0 {
			return false
		}
	}
	return held(m.sum.bound)
}
