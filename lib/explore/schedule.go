// Package explore reruns a model under other legal schedules to find one that fails, shrinks it
// to the few decisions that matter, and replays it from a token.
package explore

import (
	"weft/machine/sim"
)

// Model runs once from the start, calling attach on each world that it makes, and returns its
// failure. Several calls may run at once, so they must share nothing.
type Model func(attach func(*sim.World)) error

// place names a choice: the n-th of its kind in a run. Counting the kinds apart keeps most
// places where they were when an earlier decision is undone.
type place struct{ kind, n int }

func kinds() []sim.ChoiceKind {
	return []sim.ChoiceKind{sim.ProcessOrder, sim.AltInput, sim.Arbitration, sim.Delay}
}

const (
	processOrder = 0
	kindCount    = 4
)

// decision is a choice that did not go the ordinary way.
type decision struct {
	place
	option int
}

// policy picks an option, or any number outside them to take the ordinary one.
type policy func(at place, choice sim.Choice) int

func follow(decisions []decision) policy {
	options := make(map[place]int, len(decisions))
	for _, d := range decisions {
		options[d.place] = d.option
	}
	return func(at place, _ sim.Choice) int { return options[at] }
}

// trial is one run under a policy, and the record of what was chosen.
type trial struct {
	policy policy
	// observe, if set, sees each choice and the option taken.
	observe func(w *sim.World, at place, choice sim.Choice, option int)

	counts    [kindCount]int
	decisions []decision
	// trail digests every choice so far, and fit is the trail as it was at the last decision.
	trail, fit uint32
	err        error
}

func (t *trial) run(model Model) *trial {
	t.err = model(t.attach)
	return t
}

func (t *trial) attach(w *sim.World) { w.SetChooser(chooser{t, w}) }

type chooser struct {
	*trial
	world *sim.World
}

func (c chooser) Choose(choice sim.Choice) int {
	at := place{}
	for i, kind := range kinds() {
		if kind == choice.Kind {
			at = place{i, c.counts[i]}
		}
	}
	c.counts[at.kind]++
	now := uint64(c.world.Now())
	for _, word := range [...]uint32{uint32(at.kind), uint32(choice.Options), uint32(now), uint32(now >> 32)} {
		c.trail = (c.trail ^ word + 1) * 16777619
	}
	option := c.policy(at, choice)
	if option <= 0 || option >= choice.Options {
		option = 0
	} else {
		c.decisions, c.fit = append(c.decisions, decision{at, option}), c.trail
	}
	if c.observe != nil {
		c.observe(c.world, at, choice, option)
	}
	return option
}
