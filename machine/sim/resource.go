package sim

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"weft/machine/probe"
)

// maxMeteredResources keeps a script that makes resources in a loop from holding them all for ever.
const maxMeteredResources = 10_000

// Resource is a number of units that processes take and give back, first come, first served.
type Resource struct {
	world           *World
	name            string
	serial          int
	capacity, inUse int
	holdings        chain
	spare           *holding
	waiters         Waiters
	changed         Time
	unitTime        float64 // picoseconds, times the units in use
	waited          float64
	peakQueue       int
	gauge           gauge
	queued          int // the waiters that are prepared to wait
}

// NewResource returns a resource with all of its units free. The name may be empty.
func NewResource(w *World, name string, capacity int) *Resource {
	serial := w.Serial("resource")
	if name == "" {
		name = "resource" + strconv.Itoa(serial)
	}
	r := &Resource{world: w, name: name, serial: serial, capacity: capacity}
	r.gauge.init(w, r, "resources", "units in use", capacity)
	if serial <= maxMeteredResources {
		r.gauge.listed = true
		w.AddSource(r)
	}
	return r
}

// Name is the resource's name in reports.
func (r *Resource) Name() string { return r.name }

// Available counts the free units.
func (r *Resource) Available() int { return r.capacity - r.inUse }

// Waiting counts the processes that are queued.
func (r *Resource) Waiting() int { return r.waiters.Len() }

// Tap tells of the units in use as its Level, of the processes Waiting, and of its Refusals.
func (r *Resource) Tap() *probe.Tap {
	tap := r.gauge.openTap()
	r.enqueue(0)
	return tap
}

func (r *Resource) enqueue(change int) {
	if r.queued += change; r.gauge.tap != nil {
		// One that has been granted its units counts itself out only when it runs.
		r.gauge.tap.Set(probe.Waiting, r.world.now, float64(min(r.queued, r.waiters.Len()+max(change, 0))))
	}
}

// Acquire blocks p until it has the units. After ErrTimeout it has taken none.
func (r *Resource) Acquire(p *Process, units int, deadline Time) error {
	if units < 1 || units > r.capacity {
		return fmt.Errorf("cannot take %d of the %d units of %s", units, r.capacity, r.name)
	}
	if r.gauge.request(units); r.waiters.Len() == 0 && units <= r.Available() {
		r.take(p, units)
		return nil
	}
	p.handoff = units
	resumed, queues := false, deadline > r.world.now
	if queues {
		r.peakQueue = max(r.peakQueue, min(r.queued, r.waiters.Len())+1)
		r.enqueue(1)
	}
	defer func(since Time) {
		if queues {
			r.enqueue(-1)
		}
		r.waited += (r.world.now - since).Seconds()
		if !resumed && p.handoff == nil && !p.killed { // the main script lives on after a failed run
			_ = r.Release(p, units) // others may have released them meanwhile
		}
		r.grant() // a request that gave up may have been holding smaller ones back
	}(r.world.now)
	granted := r.waiters.Wait(p, (*acquiring)(r), deadline)
	if resumed = true; !granted {
		r.gauge.refuse(1)
		return ErrTimeout
	}
	return nil
}

// Release gives back units: first those that p holds, then those held longest by others.
func (r *Resource) Release(p *Process, units int) error {
	if units < 1 || units > r.inUse {
		return fmt.Errorf("cannot release %d of %s: %d in use", units, r.name, r.inUse)
	}
	for units > 0 {
		h := cmp.Or(r.holdingOf(p), r.holdings.oldest)
		share := min(units, h.units)
		r.giveBack(h, share)
		units -= share
	}
	r.grant()
	return nil
}

func (r *Resource) grant() {
	for p := r.waiters.First(); p != nil && p.handoff.(int) <= r.Available(); p = r.waiters.First() {
		r.take(p, p.handoff.(int))
		p.handoff = nil
		r.waiters.WakeFirst()
		r.enqueue(0)
	}
}

func (r *Resource) account(change int) {
	w := r.world
	now := w.Now()
	r.unitTime, r.changed = r.unitTimeNow(), now
	r.inUse += change
	r.gauge.set(r.inUse)
	if w.watcher != nil {
		w.watcher.Level(probe.Track{Name: r.name, Serial: -r.serial}, w.now, int64(r.inUse)) // channels count upwards
	}
}

func (r *Resource) unitTimeNow() float64 {
	return r.unitTime + float64(float64(r.inUse)*float64(r.world.now-r.changed))
}

// Usage reports the mean share of the units that were in use.
func (r *Resource) Usage() []probe.Usage {
	busy := Time(r.unitTimeNow() / float64(r.capacity))
	g := &r.gauge
	return []probe.Usage{{
		Name: r.name, Kind: probe.Resource, Busy: busy, Waited: r.waited, PeakQueue: r.peakQueue,
		Full: g.fullTime(), Offered: g.offered, Refused: g.refused, Tap: g.tap,
	}}
}

// Latency is empty, since a resource carries no messages.
func (r *Resource) Latency() probe.Latency { return probe.Latency{} }

type acquiring Resource

func (a *acquiring) WaitingFor() string {
	const named = 4
	var names []string
	h := a.holdings.oldest
	for ; h != nil && len(names) < named; h = h.later[ofResource] {
		name := h.process.Name()
		if h.process.Ended() {
			name += " (ended)"
		}
		names = append(names, name)
	}
	if h != nil {
		names = append(names, "others")
	}
	if len(names) == 0 {
		return a.name
	}
	return a.name + ", held by " + strings.Join(names, ", ")
}

func (a *acquiring) Blockers() []*Process {
	var holders []*Process
	for h := a.holdings.oldest; h != nil; h = h.later[ofResource] {
		holders = append(holders, h.process)
	}
	return holders
}
