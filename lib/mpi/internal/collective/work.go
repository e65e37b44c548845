package collective

import (
	"cmp"

	"weft/machine/fabric"
	"weft/machine/units"
)

// DefaultReduceRate is for a node whose profile gives none. It is a round figure for one core that adds doubles in main memory.
const DefaultReduceRate units.Rate = 5e9

// work is what a round asks of the rank's core besides its messages.
type work struct {
	reduced, copied    units.Size
	reductions, pieces int32
}

// time is the one place that prices work. Copies are free on a node that has no price for them.
func (w work) time(node *fabric.Node, reduceRate units.Rate) units.Time {
	known := &node.Software
	d := cmp.Or(reduceRate, known.ReduceRate, DefaultReduceRate).TimeFor(w.reduced)
	if known.CopyRate > 0 {
		d = d.Add(known.CopyRate.TimeFor(w.copied))
	}
	return d.Add(times(w.reductions, known.ReduceOverhead)).Add(times(w.pieces, known.CopyOverhead))
}

func times(count int32, each units.Time) units.Time {
	if count > 0 && each > units.Never/units.Time(count) {
		return units.Never
	}
	return units.Time(count) * each
}

// AssumesRate reports whether the run reduces more than one number, and has no rate for that but the default.
func (r *Run) AssumesRate() bool {
	return r.call.Op.Reduces() && r.group.size > 1 && r.offset(r.elements()) > numberSize*units.Size(r.blocks) &&
		cmp.Or(r.call.Rate, r.group.comm.Rank(r.self).Node().Software.ReduceRate) == 0
}
