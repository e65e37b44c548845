package mxn

import (
	"errors"
	"fmt"
)

// planFor returns the schedule's plan, fitted to the objects' storage, or makes one if there is no schedule.
func planFor(s *Schedule, from, to *Data) (*plan, error) {
	if s == nil {
		var err error
		if s, err = NewSchedule(from.spec.Layout, to.spec.Layout); err != nil {
			return nil, err
		}
	}
	if s.plan == nil {
		return nil, errFreed
	}
	for i, d := range []*Data{from, to} {
		if err := fits(s.plan.layouts[i], d.spec.Layout); err != nil {
			return nil, fmt.Errorf("the schedule does not fit the %v, %q: %w", side(i), d.spec.Name, err)
		}
	}
	p, err := s.plan.fit(from.spec.Layout, to.spec.Layout)
	if err != nil {
		return nil, fmt.Errorf("the schedule does not fit the ghost cells of %q and %q: %w", from.spec.Name, to.spec.Name, err)
	}
	if messages, _ := p.totals(); messages > maxMessages {
		return nil, fmt.Errorf("a transfer would need %d messages, more than the limit of %d", messages, maxMessages)
	}
	return p, nil
}

// refit is planFor for a connection that exists.
func refit(s *Schedule, objects [2]*Data) (*plan, error) {
	p, err := planFor(s, objects[source], objects[destination])
	for i, d := range objects {
		if err != nil && !s.plan.layouts[i].sameOwners(d.spec.Layout) {
			return nil, fmt.Errorf("%w; to give an object another layout, rebalance it", err)
		}
	}
	return p, err
}

func fits(planned, actual *Layout) error {
	if planned.sameOwners(actual) {
		return nil
	}
	if planned.ranks != actual.ranks {
		return fmt.Errorf("it expects %d ranks, but there are %d", planned.ranks, actual.ranks)
	}
	for rank := range actual.ranks {
		if want, got := planned.Count(rank), actual.Count(rank); want != got {
			return fmt.Errorf("it expects rank %d to have %d elements, but it has %d", rank+1, want, got)
		}
	}
	return errors.New("it was made for a layout with other owners or another order")
}

// fit returns the plan for layouts that have the same owners as its own, and any ghost cells and padding.
func (p *plan) fit(from, to *Layout) (*plan, error) {
	for _, known := range []*plan{p, p.refitted.Load()} {
		if known != nil && known.layouts[source].equal(from) && known.layouts[destination].equal(to) {
			return known, nil
		}
	}
	// An equal layout may differ in whether its ids have a shape, which gives a region another meaning.
	layouts := [2]*Layout{from, to}
	for s, own := range p.layouts {
		if own.equal(layouts[s]) {
			layouts[s] = own
		}
	}
	s, err := (&Schedule{p}).Extrapolate(layouts[source], layouts[destination])
	if err != nil {
		return nil, err
	}
	p.refitted.Store(s.plan)
	return s.plan, nil
}
