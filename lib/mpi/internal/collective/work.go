package collective

import (
	"cmp"
	"slices"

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

// DoubtfulRate is the note for DoubtsRate. It takes DefaultReduceRate, the machine's name and the cure.
const DoubtfulRate = "reducing is assumed to run at %v, as on today's processors; if those of %s are slower, %s"

// DoubtsRate reports whether the run reduces more than one number at the default rate, on a node whose links are too slow for that to be likely.
func (r *Run) DoubtsRate() bool {
	const modern units.Rate = 1e9
	node := r.group.comm.Rank(r.self).Node()
	return r.call.Op.Reduces() && r.group.size > 1 && r.offset(r.elements()) > numberSize*units.Size(r.blocks) &&
		cmp.Or(r.call.Rate, node.Software.ReduceRate) == 0 &&
		len(node.Links) > 0 && !slices.ContainsFunc(node.Links, func(l fabric.Link) bool { return l.Rate() >= modern })
}
