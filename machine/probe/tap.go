package probe

import (
	"slices"

	"weft/machine/units"
)

// Measure is something of a part that can be followed over time.
type Measure uint8

// The measures. The first three are levels, and the others are counts.
const (
	// Level is what the part holds, or its queue.
	Level Measure = iota
	// Waiting is the processes that queue for it.
	Waiting
	// Stalled is 1 while a link has traffic, and no credit or leave to send it.
	Stalled
	Refusals
	// Pauses are those that stopped it.
	Pauses
	Drops
	measures
)

// Counted reports whether the measure is a count.
func (m Measure) Counted() bool { return m >= Refusals }

// keptBuckets is enough for a plot, and little enough for every port of a large machine.
const keptBuckets = 160

// Tap is where a part tells each change of its measures. A part has none until somebody wants them.
type Tap struct {
	// CatchUp, if set, has a part that tells of some changes late tell those up to the present.
	CatchUp func()

	unit      string
	keeps     bool
	levels    [Refusals]float64
	kept      [measures]*History
	followers []*follower
}

type follower struct {
	measure Measure
	hear    func(at units.Time, change float64)
}

// NewTap returns the tap of an empty part, whose Level counts in a unit such as "bytes". If keep is set, it keeps the History of each measure from time zero.
func NewTap(unit string, keep bool) *Tap { return &Tap{unit: unit, keeps: keep} }

// Unit is what a measure counts.
func (t *Tap) Unit(measure Measure) string {
	return [measures]string{t.unit, "processes waiting", "links stalled", "refusals", "pauses", "drops"}[measure]
}

// Set gives the new value of a level.
func (t *Tap) Set(measure Measure, at units.Time, level float64) {
	change := level - t.levels[measure]
	if change == 0 {
		return
	}
	if t.levels[measure] = level; t.keeps {
		t.history(measure).Set(at, level)
	}
	t.tell(measure, at, change)
}

// Add adds to a count.
func (t *Tap) Add(measure Measure, at units.Time, count float64) {
	if t.keeps {
		t.history(measure).Add(at, count)
	}
	t.tell(measure, at, count)
}

func (t *Tap) history(measure Measure) *History {
	if t.kept[measure] == nil {
		t.kept[measure] = NewHistory(0, 0, keptBuckets)
	}
	return t.kept[measure]
}

func (t *Tap) tell(measure Measure, at units.Time, change float64) {
	for _, f := range t.followers {
		if f.measure == measure {
			f.hear(at, change)
		}
	}
}

// Refresh comes before a look at what the tap has told.
func (t *Tap) Refresh() {
	if t.CatchUp != nil {
		t.CatchUp()
	}
}

// Follow has hear called with each change of a measure, until stop is. It returns the present value of a level.
func (t *Tap) Follow(measure Measure, hear func(at units.Time, change float64)) (level float64, stop func()) {
	t.Refresh()
	f := &follower{measure, hear}
	if t.followers = append(t.followers, f); !measure.Counted() {
		level = t.levels[measure]
	}
	return level, func() { t.followers = slices.DeleteFunc(t.followers, func(other *follower) bool { return other == f }) }
}

// Kept is the history of a measure, or nil if none is kept or it has always been 0. The tap may be nil.
func (t *Tap) Kept(measure Measure) *History {
	if t == nil {
		return nil
	}
	t.Refresh()
	return t.kept[measure]
}
