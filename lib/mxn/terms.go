package mxn

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
)

// Synchrony says whether the ranks on one side of a connection keep in step.
type Synchrony string

// The kinds of synchrony.
const (
	Default Synchrony = "default" // as the data object was registered
	Synch   Synchrony = "synch"   // within one iteration of each other, and together for each transfer
	NoSynch Synchrony = "nosynch" // each rank on its own
)

// Clock is what a frequency counts.
type Clock string

// The clocks.
const (
	Iterations Clock = "iterations" // the times that a part becomes ready
	OwnTime    Clock = "time"       // the time given to [Part.SetTime]
)

// Pace is one side's terms.
type Pace struct {
	Every float64   // the count between transfers; 0 on both sides makes each request one transfer
	Count Clock     // Iterations if empty
	Synch Synchrony // Default if empty
	// Start, if set, is the time given to [Part.SetTime] before which the side takes part in no transfer.
	// A side that counts time counts its periods from there.
	Start *float64
}

// Terms are what can be changed in a connection.
type Terms struct {
	Schedule *Schedule // if nil, one is made from the objects' layouts, or the present one stays
	From, To Pace
	Order    SendOrder // Staggered if empty
}

func (t Terms) form() *termsForm {
	return &termsForm{[2]Pace{t.From.clone(), t.To.clone()}, t.Order}
}

func (t *termsForm) terms() Terms {
	return Terms{From: t.Paces[source].clone(), To: t.Paces[destination].clone(), Order: t.Order}
}

func (p Pace) clone() Pace {
	if p.Start != nil {
		p.Start = new(*p.Start)
	}
	return p
}

func (p Pace) inStep(d *Data) bool { return p.Synch == Synch || p.Synch == Default && d.spec.Synch }

// usesTime says whether the side's ranks must be given their time.
func (p Pace) usesTime() bool { return p.Count == OwnTime || p.Start != nil }

func (t Terms) withDefaults() Terms {
	for _, p := range []*Pace{&t.From, &t.To} {
		p.Count, p.Synch = cmp.Or(p.Count, Iterations), cmp.Or(p.Synch, Default)
	}
	t.Order = cmp.Or(t.Order, Staggered)
	return t
}

func (t Terms) text() string { return fmt.Sprintf("(%s; %s; %s)", t.From.text(), t.To.text(), t.Order) }

func (p Pace) text() string {
	start := ""
	if p.Start != nil {
		start = fmt.Sprintf(" from time %g", *p.Start)
	}
	return fmt.Sprintf("every %g %s%s, %s", p.Every, p.Count, start, p.Synch)
}

func (p Pace) check(s side) error {
	switch {
	case p.Count != Iterations && p.Count != OwnTime:
		return fmt.Errorf("the %v cannot count %q; use iterations or time", s, p.Count)
	case !slices.Contains([]Synchrony{Default, Synch, NoSynch}, p.Synch):
		return fmt.Errorf("the %v has no synchrony %q; use default, synch or nosynch", s, p.Synch)
	case !(p.Every >= 0 && p.Every <= 1e15):
		return fmt.Errorf("the %v's frequency must be from 0 to 1e15, not %g", s, p.Every)
	case p.Count == Iterations && p.Every != math.Trunc(p.Every):
		return fmt.Errorf("the %v counts iterations, so its frequency must be whole, not %g", s, p.Every)
	case p.Start != nil && (math.IsNaN(*p.Start) || math.IsInf(*p.Start, 0)):
		return fmt.Errorf("the %v's start must be finite, not %g", s, *p.Start)
	}
	return nil
}

func (t Terms) check() error {
	if err := cmp.Or(t.From.check(source), t.To.check(destination)); err != nil {
		return err
	}
	if (t.From.Every == 0) != (t.To.Every == 0) {
		return fmt.Errorf("one-shot and periodic do not mix: the frequencies are %g and %g, but must both be 0 or both be above it", t.From.Every, t.To.Every)
	}
	if t.Order != Staggered && t.Order != Naive {
		return fmt.Errorf("no send order %q; use staggered or naive", t.Order)
	}
	return nil
}

// checkPair checks that elements can go from one object to the other.
func (a actor) checkPair(from, to *Data) error {
	if from == nil || to == nil || from.port != a.port || to.port != a.port {
		return errors.New("a connection needs two data objects that are registered with this port")
	}
	if err := cmp.Or(a.checkRegistered(from), a.checkRegistered(to)); err != nil {
		return err
	}
	return checkKinds(from.spec, to.spec)
}

func checkKinds(a, b DataSpec) error {
	for _, label := range [][3]string{{"element types", string(a.Type), string(b.Type)}, {"units", a.Units, b.Units}, {"grids", a.Grid, b.Grid}} {
		if label[1] != label[2] && label[1] != "" && label[2] != "" {
			return fmt.Errorf("the %s differ: %q has %q and %q has %q", label[0], a.Name, label[1], b.Name, label[2])
		}
	}
	if a.Access == WriteOnly {
		return fmt.Errorf("%q is registered for writing only, so it cannot be a source", a.Name)
	}
	if b.Access == ReadOnly {
		return fmt.Errorf("%q is registered for reading only, so it cannot be a destination", b.Name)
	}
	return checkContent(a, b)
}
