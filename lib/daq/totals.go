package daq

import (
	"math"

	"weft/machine/units"
)

// Totals are what a front end measured after its warm-up.
type Totals struct {
	Duration units.Time `doc:"The time that was measured."`
	Offered  int64      `doc:"The triggers in that time."`
	Refused  int64      `doc:"Those that were refused."`
	Losses   Losses     `doc:"The refused triggers, by the first of these causes that applied."`
	Behind   int64      `doc:"The events by which the buffers grew, if they grew all through the run. A longer run would lose these too."`
	Dead     float64    `doc:"The share of the time in which a trigger would have been refused."`
	Peak     float64    `type:"size" doc:"The most that one source held, in the whole run."`
}

// Losses count refused triggers.
type Losses struct {
	DeadTime     int64 `doc:"Too soon after the last that was accepted."`
	Bucket       int64 `doc:"A leaky bucket was full."`
	Derandomiser int64 `doc:"The derandomiser was full."`
	Busy         int64 `doc:"A source's buffer was full."`
}

func (l Losses) since(earlier Losses) Losses {
	return Losses{l.DeadTime - earlier.DeadTime, l.Bucket - earlier.Bucket, l.Derandomiser - earlier.Derandomiser, l.Busy - earlier.Busy}
}

func (l Losses) sum() int64 { return l.DeadTime + l.Bucket + l.Derandomiser + l.Busy }

// A trend finds a backlog that grows. It keeps the least of each third of a run, because a builder
// that keeps up comes back to the same level however much it swings.
type trend struct {
	least [3]int
	seen  [3]bool
	last  int
}

func (t *trend) add(third, backlog int) {
	if !t.seen[third] || backlog < t.least[third] {
		t.least[third], t.seen[third] = backlog, true
	}
	t.last = backlog
}

// growth is the rise over the whole run, or 0 if chance could explain it.
func (t *trend) growth() float64 {
	first, middle, final := float64(t.least[0]), float64(t.least[1]), float64(t.least[2])
	if t.seen != [3]bool{true, true, true} || middle <= first || final < middle || final-first <= 2+math.Sqrt(4*first) {
		return 0
	}
	// The first and the last third start two thirds of the run apart.
	return min(1.5*(final-first), float64(t.last)-first)
}
