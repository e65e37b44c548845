package sim

import (
	"fmt"
	"slices"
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
	capacity, inUse int
	holdings        []holding
	waiters         Waiters
	changed         Time
	unitTime        float64 // picoseconds, times the units in use
	waited          float64
	peakQueue       int
}

type holding struct {
	process *Process
	units   int
}

// NewResource returns a resource with all of its units free. The name may be empty.
func NewResource(w *World, name string, capacity int) *Resource {
	serial := w.Serial("resource")
	if name == "" {
		name = "resource" + strconv.Itoa(serial)
	}
	r := &Resource{world: w, name: name, capacity: capacity}
	if serial <= maxMeteredResources {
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

// Acquire blocks p until it has the units. After ErrTimeout it has taken none.
func (r *Resource) Acquire(p *Process, units int, deadline Time) error {
	if units < 1 || units > r.capacity {
		return fmt.Errorf("cannot take %d of the %d units of %s", units, r.capacity, r.name)
	}
	if r.waiters.Len() == 0 && units <= r.Available() {
		r.take(p, units)
		return nil
	}
	p.parcel = units
	r.peakQueue = max(r.peakQueue, r.waiters.Len()+1)
	defer func(since Time) {
		r.waited += (r.world.now - since).Seconds()
		r.grant() // a request that gave up may have been holding smaller ones back
	}(r.world.now)
	if !r.waiters.Wait(p, (*acquiring)(r), deadline) {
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
		i := max(r.holdingOf(p), 0)
		share := min(units, r.holdings[i].units)
		r.giveBack(i, share)
		units -= share
	}
	r.grant()
	return nil
}

func (r *Resource) releaseAll(p *Process) {
	i := r.holdingOf(p)
	r.giveBack(i, r.holdings[i].units)
	r.grant()
}

func (r *Resource) holdingOf(p *Process) int {
	if !slices.Contains(p.heldResources, r) {
		return -1
	}
	return slices.IndexFunc(r.holdings, func(h holding) bool { return h.process == p })
}

func (r *Resource) take(p *Process, units int) {
	r.account(units)
	if i := r.holdingOf(p); i >= 0 {
		r.holdings[i].units += units
		return
	}
	r.holdings = append(r.holdings, holding{p, units})
	p.heldResources = append(p.heldResources, r)
}

func (r *Resource) giveBack(i, units int) {
	r.account(-units)
	h := &r.holdings[i]
	if h.units -= units; h.units == 0 {
		h.process.heldResources = slices.DeleteFunc(h.process.heldResources, func(held *Resource) bool { return held == r })
		r.holdings = slices.Delete(r.holdings, i, i+1)
	}
}

func (r *Resource) grant() {
	for p := r.waiters.First(); p != nil && p.parcel.(int) <= r.Available(); p = r.waiters.First() {
		r.take(p, p.parcel.(int))
		r.waiters.WakeFirst()
	}
}

func (r *Resource) account(change int) {
	w := r.world
	r.unitTime, r.changed = r.unitTimeNow(), w.now
	r.inUse += change
	if w.watcher != nil {
		w.watcher.Level(probe.Track{Name: r.name}, w.now, int64(r.inUse))
	}
}

func (r *Resource) unitTimeNow() float64 {
	return r.unitTime + float64(float64(r.inUse)*float64(r.world.now-r.changed))
}

// Usage reports the mean share of the units that were in use.
func (r *Resource) Usage() []probe.Usage {
	busy := Time(r.unitTimeNow() / float64(r.capacity))
	return []probe.Usage{{Name: r.name, Kind: probe.Resource, Busy: busy, Waited: r.waited, PeakQueue: r.peakQueue}}
}

// Latency is empty, since a resource carries no messages.
func (r *Resource) Latency() probe.Latency { return probe.Latency{} }

type acquiring Resource

func (a *acquiring) WaitingFor() string {
	const named = 4
	var names []string
	for _, h := range a.holdings[:min(len(a.holdings), named)] {
		name := h.process.Name()
		if h.process.Ended() {
			name += " (ended)"
		}
		names = append(names, name)
	}
	if len(a.holdings) > named {
		names = append(names, "others")
	}
	if len(names) == 0 {
		return a.name
	}
	return a.name + ", held by " + strings.Join(names, ", ")
}

func (a *acquiring) Blockers() []*Process {
	holders := make([]*Process, len(a.holdings))
	for i, h := range a.holdings {
		holders[i] = h.process
	}
	return holders
}
