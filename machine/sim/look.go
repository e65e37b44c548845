package sim

import (
	"iter"
	"slices"
)

// Awaits reports whether the process waits in a queue, or in an Alt for the input that has it.
func (p *Process) Awaits(q *Waiters) bool {
	inputs, _ := p.reason.(anyOf)
	return p.state == Waiting && (p.queue == q || slices.ContainsFunc(inputs, func(input Input) bool { return input != nil && input.Readers() == q }))
}

// Closed reports whether Close has been called.
func (c *Chan[T]) Closed() bool { return c.closed }

// Peek returns the buffered value that the i-th Recv from now would, from 0 to Len - 1.
func (c *Chan[T]) Peek(i int) T {
	if i < c.returned.Len() {
		return c.returned.At(i).value
	}
	return *c.buffer.At(i - c.returned.Len())
}

// Holders yields the processes that hold units, with their number, oldest first.
func (r *Resource) Holders() iter.Seq2[*Process, int] {
	return func(yield func(*Process, int) bool) {
		for h := r.holdings.oldest; h != nil && yield(h.process, h.units); {
			h = h.later[ofResource]
		}
	}
}

// Requests yields the processes that are queued, with the units that they ask for, in order.
func (r *Resource) Requests() iter.Seq2[*Process, int] {
	return func(yield func(*Process, int) bool) {
		for p := r.waiters.first; p != nil && yield(p, p.handoff.(int)); {
			p = p.behind
		}
	}
}
