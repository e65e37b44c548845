// Package watch follows a queue, a link or any number over time, in bounded memory that keeps the peaks.
// A watch has no events, so it changes no result and keeps no run alive.
package watch

import (
	"weft/machine/probe"
	"weft/machine/sim"
	"weft/machine/units"
)

// Watch is one quantity, from the instant that the watch began.
type Watch struct {
	// Name and Unit are for its plot.
	Name, Unit string

	world      *sim.World
	start, end units.Time
	buckets    int
	histories  []*probe.History
	measured   form
	// refresh, if set, brings the histories up to the present.
	refresh func()
	taps    []*probe.Tap
	stops   []func()
}

type form uint8

const (
	level form = iota
	count
	// busy has the time at work in each history, of which the one with most is shown as a percentage.
	busy
)

func begin(w *sim.World, buckets int, measured form) *Watch {
	return &Watch{world: w, start: w.Now(), end: units.Never, buckets: buckets, measured: measured}
}

func (w *Watch) addHistory(first float64) *probe.History {
	h := probe.NewHistory(w.start, first, w.buckets)
	w.histories = append(w.histories, h)
	return h
}

// Taps follows every change in the sum of one measure of some parts.
func Taps(world *sim.World, buckets int, measure probe.Measure, taps ...*probe.Tap) *Watch {
	w := begin(world, buckets, level)
	if measure.Counted() {
		w.measured = count
	}
	var sum float64
	for _, tap := range taps {
		present, stop := tap.Follow(measure, func(at units.Time, change float64) {
			if sum += change; measure.Counted() {
				w.histories[0].Add(at, change)
			} else {
				w.histories[0].Set(at, sum)
			}
		})
		sum, w.stops = sum+present, append(w.stops, stop)
	}
	w.addHistory(sum)
	w.taps = taps
	return w
}

// Value follows a number that only read knows, and that is first at present. It is read at each multiple of an
// interval, or with 0 after every instant at which anything happens. Read reports false if it has no value.
func Value(world *sim.World, buckets int, every units.Time, first float64, read func() (float64, bool)) *Watch {
	w := begin(world, buckets, level)
	h, due, latest, reading := w.addHistory(first), w.start, w.start, false
	w.refresh = func() {
		if now := world.Now(); now >= due && now >= latest && !reading {
			reading = true
			defer func() { reading = false }()
			if value, ok := read(); ok && w.end == units.Never {
				h.Set(now, value)
				latest = now
			}
		}
	}
	world.Sample(func(until units.Time) units.Time {
		if w.end != units.Never {
			return units.Never
		}
		now := world.Now()
		if w.refresh(); every == 0 || until == now {
			return until
		}
		// While nothing happens, a few samples in each bucket are enough.
		left, enough := (until-now-1)/every+1, w.width(until)/4/every
		due = now.Add(every * min(left, max(enough, 1)))
		return due
	})
	return w
}

// Busy follows the share of the time for which the busiest of some parts works. Each function gives a part's time so far.
func Busy(world *sim.World, buckets int, parts ...func() units.Time) *Watch {
	w, since, before := begin(world, buckets, busy), world.Now(), make([]units.Time, len(parts))
	for i, soFar := range parts {
		before[i] = soFar()
		w.addHistory(0)
	}
	w.refresh = func() {
		if world.Now() <= since {
			return
		}
		for i, soFar := range parts {
			total := soFar()
			w.histories[i].Add(since, float64(total-before[i]))
			before[i] = total
		}
		since = world.Now()
	}
	world.Sample(func(until units.Time) units.Time {
		if w.end != units.Never {
			return units.Never
		}
		w.refresh()
		now, width := world.Now(), w.width(until)
		return now.Add(width - (now-w.start)%width) // the end of the bucket
	})
	return w
}

// width is that of the buckets once the clock has reached an instant.
func (w *Watch) width(at units.Time) units.Time {
	width := units.Time(1)
	for (at-w.start)/width >= units.Time(w.buckets) {
		width *= 2
	}
	return width
}

// Refresh takes the sample of the present instant, if one is due. The world must not have been closed.
func (w *Watch) Refresh() {
	if w.refresh != nil && w.end == units.Never {
		w.refresh()
	}
}

// World is the world that is watched.
func (w *Watch) World() *sim.World { return w.world }

// Stop ends the series at the present instant.
func (w *Watch) Stop() {
	w.catchUp()
	w.end = min(w.end, w.world.Now())
	for _, stop := range w.stops {
		stop()
	}
	w.taps, w.stops = nil, nil
}

func (w *Watch) catchUp() {
	for _, tap := range w.taps {
		tap.Refresh()
	}
}

func total(buckets []probe.Bucket) float64 { return Series{buckets, true}.Whole().Mean }

// Series is what has been seen so far.
func (w *Watch) Series() Series {
	w.catchUp()
	s, end := Series{Counted: w.measured == count}, min(w.end, w.world.Now())
	s.Buckets = w.histories[0].Buckets(end)
	if w.measured != busy {
		return s
	}
	for _, other := range w.histories[1:] {
		if buckets := other.Buckets(end); total(buckets) > total(s.Buckets) {
			s.Buckets = buckets
		}
	}
	if last := len(s.Buckets) - 1; last > 0 && s.Buckets[last].From == end {
		s.Buckets = s.Buckets[:last]
	}
	for i := range s.Buckets {
		b := &s.Buckets[i]
		b.Mean = min(max(100*b.Mean/float64(max(b.To-b.From, 1)), 0), 100)
		b.Min, b.Max = b.Mean, b.Mean
	}
	return s
}
