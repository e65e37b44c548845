package tm

import (
	"math/bits"
	"slices"
)

// butterfly is one node's progress through the trials of a transaction. A
// trial is an all-reduce among the largest power of two of the nodes; each of
// the rest hands its tally to one of those and gets the total back. If the
// total shows messages on their way, whoever receives one begins another trial.
type butterfly[T any] struct {
	trial   int
	step    int
	running bool
	news    bool // this node's tally has changed since its last trial began
	total   tally[T]
	missing int           // the balance of the last trial
	held    []*message[T] // arrived before their turn
}

// fewMissing is the most missing messages for which the next trial waits for one to arrive. A trial that a few nodes begin
// wakes the rest one sub-cube after another, in (log N)^2 / 2 steps. So with more missing, all begin at once, while the count moves.
const fewMissing = 4

// The steps before and after the exchanges, which are steps 0 and up.
const (
	stepWake = -3 // asks an outer node to join a later trial
	stepOut  = -2
	stepIn   = -1
)

func (t *transaction[T]) ensureButterfly() *butterfly[T] {
	if t.butterfly == nil {
		t.butterfly = &butterfly[T]{}
	}
	return t.butterfly
}

// take removes the message for a step of the current trial, if it has come.
func (b *butterfly[T]) take(step int) *message[T] {
	for i, m := range b.held {
		if m.trial == b.trial && m.step == step {
			b.held = slices.Delete(b.held, i, i+1)
			return m
		}
	}
	return nil
}

func (p *protocol[T]) exchange(m *message[T]) {
	t := p.transaction(m.transaction)
	b := t.ensureButterfly()
	b.held = append(b.held, m)
	p.runTrials(t, false)
}

// runTrials goes as far as the messages on hand allow.
func (p *protocol[T]) runTrials(t *transaction[T], news bool) {
	b := t.ensureButterfly()
	b.news = b.news || news
	for p.answered.answered(t.id) && (b.running || b.news || len(b.held) > 0) {
		if !p.runTrial(t, b) {
			return
		}
		if b.total.balance == 0 {
			p.finish(t, b.total.bound)
			return
		}
		// Every node sees the same totals, so all decide alike.
		b.news = b.news || b.total.balance > fewMissing && b.total.balance != b.missing
		b.running, b.missing = false, b.total.balance
		b.trial++
	}
}

// runTrial reports whether the current trial has ended.
func (p *protocol[T]) runTrial(t *transaction[T], b *butterfly[T]) bool {
	steps := bits.Len(uint(p.nodes)) - 1
	inner := 1 << steps
	outer := p.id + inner
	send := func(to, step int) {
		p.emit(to, &message[T]{kind: kindExchange, transaction: t.id, trial: b.trial, step: step, sum: b.total})
	}
	begins := !b.running
	if begins {
		b.running, b.news, b.step, b.total = true, false, stepIn, t.sum
	}
	if p.id >= inner {
		if begins {
			send(p.id-inner, stepIn)
		}
		b.take(stepWake)
		m := b.take(stepOut)
		if m != nil {
			b.total = m.sum
		}
		return m != nil
	}
	for b.step < steps {
		if m := b.take(b.step); m != nil {
			b.total.add(&p.times, m.sum)
		} else if b.step != stepIn {
			return false
		} else if outer < p.nodes {
			if begins && b.trial > 0 {
				send(outer, stepWake)
			}
			return false
		}
		if b.step++; b.step < steps {
			send(p.id^1<<b.step, b.step)
		}
	}
	if outer < p.nodes {
		send(outer, stepOut)
	}
	return true
}
