// Package spread divides a flow among the paths that its routes offer.
package spread

import (
	"math"
	"slices"

	"weft/machine/topology"
	"weft/machine/units"
)

// Hop numbers the direction of a link that leaves by a port: 2c from the first end of link c, and 2c+1 from the second.
func Hop(g *topology.Graph, from topology.End) int {
	link := g.LinkAt(from)
	if g.Links[link].Ends[0] == from {
		return 2 * link
	}
	return 2*link + 1
}

// A Step is a hop that a flow may take, and what its router keeps with it there.
type Step[S any] struct {
	Hop   int
	State S
	// Width is the hop's rate, or 0 if it cannot be crossed.
	Width float64
	Delay units.Time
	// Last says that it reaches the destination.
	Last bool
}

// Spare is the Width for an adaptive route of a hop whose flows would like so much. It falls steeply as they
// pass the rate, so that a new flow goes round a crowded link, as its packets would.
func Spare(rate, wanted float64) float64 {
	crowd := 1 + max(wanted, 0)/rate
	return rate / (crowd * crowd * crowd * crowd)
}

// A Part is the share of a flow that takes a hop.
type Part struct {
	Hop   int
	Share float64
	// Depth counts the hops before it.
	Depth int
}

// A Path is where a flow goes. Its Parts are in order of Depth, and there are none if it cannot arrive.
type Path struct {
	Parts []Part
	// Delay is that of its slowest branch.
	Delay units.Time
	// Blocked is the first hop that was offered and cannot be crossed, or -1.
	Blocked int
	// Pruned says that some branch does not arrive. The others carry its share.
	Pruned bool
	// Forks says that some switch offered several outputs.
	Forks bool
}

// A Mode says how a flow is divided among a switch's outputs.
type Mode int

// The modes.
const (
	// ByWidth goes by the width that lies beyond each.
	ByWidth Mode = iota
	Evenly
	// Widest gives it all to the widest path, and of equals to that with the fewest narrow hops, and then the first.
	Widest
)

// A Walker finds paths. It allocates only while they grow.
type Walker[S any] struct {
	// Next appends the steps that may follow one.
	Next func(steps []Step[S], after *Step[S]) []Step[S]
	Same func(a, b *S) bool
	Mode Mode
	// Longest is more hops than a path has unless it goes round in a circle.
	Longest int

	visits []visit[S]
	arcs   []int // the visits that follow each visit
	steps  []Step[S]
	latest []int // by hop: its last visit, or its part. It is stale unless that has the same hop.
}

type visit[S any] struct {
	Step[S]
	depth, earlier int // earlier is another visit to the hop at that depth, or -1
	arcs, endArcs  int
	onward, share  float64
	toil           float64 // the sum of the inverse widths from here on
}

// Walk fills in the path of a flow that starts with a step.
func (w *Walker[S]) Walk(path *Path, first Step[S]) {
	*path = Path{Parts: path.Parts[:0], Blocked: -1}
	w.visits, w.arcs, w.steps = w.visits[:0], w.arcs[:0], append(w.steps[:0], first)
	w.reach(&w.steps[0], 0)
	for i := 0; i < len(w.visits); i++ {
		v := &w.visits[i]
		if v.Width == 0 && path.Blocked < 0 {
			path.Blocked = v.Hop
		}
		if v.Last || v.Width == 0 || v.depth == w.Longest {
			continue
		}
		w.steps = w.Next(w.steps[:0], &v.Step)
		v.arcs, v.endArcs = len(w.arcs), len(w.arcs)+len(w.steps)
		path.Forks = path.Forks || len(w.steps) > 1
		for j, depth := 0, v.depth+1; j < len(w.steps); j++ {
			w.arcs = append(w.arcs, w.reach(&w.steps[j], depth))
		}
	}
	if path.Pruned = w.measure(); w.visits[0].Width > 0 {
		path.Delay = w.visits[0].Delay
		w.divide(path)
	}
}

// reach returns the visit that a step makes, which other branches may have made too.
func (w *Walker[S]) reach(step *Step[S], depth int) int {
	for len(w.latest) <= step.Hop {
		w.latest = append(w.latest, 0)
	}
	latest := w.latest[step.Hop]
	if latest >= len(w.visits) || w.visits[latest].Hop != step.Hop || w.visits[latest].depth != depth {
		latest = -1
	}
	for i := latest; i >= 0; i = w.visits[i].earlier {
		if w.Same(&w.visits[i].State, &step.State) {
			return i
		}
	}
	w.latest[step.Hop], w.visits = len(w.visits), append(w.visits, visit[S]{Step: *step, depth: depth, earlier: latest})
	return len(w.visits) - 1
}

// measure gives each visit the width and the delay of all that lies beyond it, and reports whether any leads nowhere.
func (w *Walker[S]) measure() (pruned bool) {
	for i := len(w.visits) - 1; i >= 0; i-- {
		v := &w.visits[i]
		if w.Mode == Widest {
			for i := v.arcs + 1; i < v.endArcs; i++ {
				if a, b := &w.visits[w.arcs[i]], &w.visits[w.arcs[v.arcs]]; a.Width > b.Width || a.Width == b.Width && a.toil < b.toil {
					w.arcs[v.arcs] = w.arcs[i]
				}
			}
			v.endArcs = min(v.endArcs, v.arcs+1)
		}
		var longest units.Time
		v.toil = 1 / v.Width
		for _, j := range w.arcs[v.arcs:v.endArcs] {
			if next := &w.visits[j]; next.Width > 0 {
				v.onward, v.toil, longest = v.onward+next.Width, v.toil+next.toil, max(longest, next.Delay)
			}
		}
		if v.Delay = v.Delay.Add(longest); !v.Last {
			v.Width = min(v.Width, v.onward)
		} else if v.Width > 0 {
			v.Width = math.MaxFloat32 // every branch has it, so it must not hide their differences
		}
		if v.Width == 0 {
			pruned = true
		} else if w.Mode == Evenly {
			v.Width = 1
		}
	}
	return pruned
}

func (w *Walker[S]) divide(path *Path) {
	w.visits[0].share, path.Parts = 1, slices.Grow(path.Parts, len(w.visits))
	for i := range w.visits {
		v := &w.visits[i]
		if v.share == 0 {
			continue
		}
		for _, j := range w.arcs[v.arcs:v.endArcs] {
			w.visits[j].share += float64(v.share * (w.visits[j].Width / v.onward))
		}
		if at := w.latest[v.Hop]; at < len(path.Parts) && path.Parts[at].Hop == v.Hop {
			path.Parts[at].Share += v.share
		} else {
			w.latest[v.Hop], path.Parts = len(path.Parts), append(path.Parts, Part{v.Hop, v.share, v.depth})
		}
	}
}
