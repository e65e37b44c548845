package sim

import (
	"fmt"
	"math"

	"weft/machine/probe"
)

// maxGauges keeps a script that makes channels in a loop from holding them all for ever.
// As many again are listed if they refuse something.
const maxGauges = 10_000

// A gauge is the account of something that holds a bounded number of things, and may refuse more.
type gauge struct {
	level, peak int
	// It is full from the level fullAt on. From notable on, a change takes more than setting the level.
	fullAt, notable  int
	offered, refused int64

	world       *World
	owner       interface{ Name() string }
	group, unit string
	capacity    int
	listed      bool
	since, full Time
	tap         *probe.Tap
}

// init takes a capacity of 0 for what is never full.
func (g *gauge) init(w *World, owner interface{ Name() string }, group, unit string, capacity int) {
	*g = gauge{world: w, owner: owner, group: group, unit: unit, capacity: capacity, fullAt: math.MaxInt}
	if w.gaugesMade++; w.gaugesMade <= maxGauges {
		g.tap = w.NewTap(unit)
	}
	g.setFullAt(capacity)
}

func (g *gauge) setFullAt(level int) {
	if g.full, g.since = g.fullTime(), g.world.now; g.capacity > 0 {
		g.fullAt = level
	}
	if g.notable = g.fullAt; g.tap != nil {
		g.notable = 0
	}
}

// request counts one for so many things. Full means that there is no room for the smallest that there has been.
func (g *gauge) request(size int) {
	if g.offered++; g.offered == 1 || g.capacity-size >= g.fullAt {
		g.setFullAt(max(g.capacity-size+1, 1))
	}
}

func (g *gauge) refuse(count int64) {
	g.refused += count
	if g.list(2 * maxGauges); g.tap != nil {
		g.tap.Add(probe.Refusals, g.world.now, float64(count))
	}
}

func (g *gauge) set(level int) {
	if level >= g.notable || g.level >= g.notable {
		g.change(level)
	}
	g.level, g.peak = level, max(g.peak, level)
}

func (g *gauge) change(level int) {
	if g.full, g.since = g.fullTime(), g.world.now; level >= g.fullAt {
		g.list(maxGauges)
	}
	if g.tap != nil {
		g.tap.Set(probe.Level, g.since, float64(level))
	}
}

func (g *gauge) list(most int) {
	if w := g.world; !g.listed && len(w.gauges) < most {
		g.listed, w.gauges = true, append(w.gauges, g)
	}
}

func (g *gauge) fullTime() Time {
	if g.level >= g.fullAt {
		return g.full + g.world.now - g.since
	}
	return g.full
}

func (g *gauge) openTap() *probe.Tap {
	if g.tap == nil {
		g.tap, g.notable = probe.NewTap(g.unit, false), 0
		g.tap.Set(probe.Level, g.world.now, float64(g.level))
	}
	return g.tap
}

func (g *gauge) usage() probe.Usage {
	return probe.Usage{
		Name: g.owner.Name(), Kind: probe.Buffer, Role: probe.Holding, Group: g.group, PeakQueue: g.peak,
		Full: g.fullTime(), Offered: g.offered, Refused: g.refused, Tap: g.tap,
	}
}

// BufferUsage reports the channels and Buffers that have been full for a time, or have refused something.
func (w *World) BufferUsage() []probe.Usage {
	var usage []probe.Usage
	for _, g := range w.gauges {
		if g.fullTime() > 0 || g.refused > 0 {
			usage = append(usage, g.usage())
		}
	}
	return usage
}

// KeepHistories has the parts that are made from now on keep the histories that a report plots.
func (w *World) KeepHistories() { w.keepsHistories = true }

// NewTap is the tap that a part starts with: nil, unless the world keeps histories.
func (w *World) NewTap(unit string) *probe.Tap {
	if !w.keepsHistories {
		return nil
	}
	return probe.NewTap(unit, true)
}

// Buffer counts what a model holds in a buffer of its own, so that explanations can name it. It never blocks.
type Buffer struct {
	name  string
	gauge gauge
}

// NewBuffer returns an empty buffer. The name may be empty, and a capacity of 0 is no limit. The group is probe.Usage's.
func NewBuffer(w *World, name, group string, capacity int) *Buffer {
	if name == "" {
		name = fmt.Sprintf("buffer%d", w.Serial("buffer"))
	}
	b := &Buffer{name: name}
	b.gauge.init(w, b, group, "items", capacity)
	return b
}

// Name is the buffer's name in reports.
func (b *Buffer) Name() string { return b.name }

// Cap is its capacity, or 0 for no limit.
func (b *Buffer) Cap() int { return b.gauge.capacity }

// Tap tells of its Level and its Refusals.
func (b *Buffer) Tap() *probe.Tap { return b.gauge.openTap() }

// Put adds so many things if they all fit, and otherwise counts a refusal.
func (b *Buffer) Put(count int) bool {
	g := &b.gauge
	if g.request(count); g.capacity > 0 && count > g.capacity-g.level {
		g.refuse(1)
		return false
	}
	g.set(g.level + count)
	return true
}

// Take removes so many things.
func (b *Buffer) Take(count int) error {
	if count > b.gauge.level {
		return fmt.Errorf("cannot take %d from %s, which holds %d", count, b.name, b.gauge.level)
	}
	b.gauge.set(b.gauge.level - count)
	return nil
}

// Counts are a Buffer's totals so far, and its present level.
type Counts struct {
	Offered, Refused int64
	Full             Time
	Level, Peak      int
}

// Counts returns them.
func (b *Buffer) Counts() Counts {
	g := &b.gauge
	return Counts{g.offered, g.refused, g.fullTime(), g.level, g.peak}
}

// Record replaces the counts, for a model that keeps its own. If timed is set, the time full is the model's alone from now on.
func (b *Buffer) Record(c Counts, timed bool) {
	g := &b.gauge
	if c.Refused > g.refused {
		g.refuse(c.Refused - g.refused)
	}
	if timed {
		g.fullAt, g.full = math.MaxInt, c.Full
		g.list(maxGauges)
	}
	g.offered, g.refused, g.peak = c.Offered, c.Refused, c.Peak
	g.set(c.Level)
}
