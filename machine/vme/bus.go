package vme

import (
	"errors"
	"fmt"
	"slices"

	"weft/machine/fabric"
	"weft/machine/probe"
	"weft/machine/sim"
	"weft/machine/units"
)

// ErrBusFailed ends a transfer that met a failed bus. The cycles before it have taken effect.
var ErrBusFailed = errors.New("bus error")

// Bus is the VMEbus. It is granted for one cycle at a time, and is a fabric.Link for its faults.
//
// A master that is alone gets all its cycles as one burst, in one event. Whatever could change
// the outcome first cuts the burst back to the cycles that have begun.
type Bus struct {
	system *System
	world  *sim.World
	name   string
	slaves []*slave
	rate   units.Rate
	noise  float64
	failed bool

	transfers  []*transfer
	contenders []*transfer
	burst      burst
	event      sim.Event
	grants     uint64
	// singleStep turns bursts off, to give tests a reference.
	singleStep bool

	busy      units.Time
	waited    float64
	peakQueue int
}

// burst is a run of equal cycles, evenly spaced. It has no transfer while the bus is free.
type burst struct {
	*transfer
	slave         *slave // nil if the cycle ends in a bus error
	offset        int
	start         units.Time
	cycle, period units.Time
	cycles        int
	noise         float64
}

func (r *burst) end() units.Time { return r.start.Add(units.Time(r.cycles-1) * r.period).Add(r.cycle) }

func newBus(s *System) *Bus {
	b := &Bus{system: s, world: s.world, name: s.name + ".vmebus", rate: s.config.BusRate}
	b.event.Init(sim.MaxRank, sim.HandlerFunc(b.arbitrate))
	return b
}

func (b *Bus) attach(start Address, size int, access units.Time) *slave {
	s := &slave{storage{size: size}, start, access}
	b.slaves = append(b.slaves, s)
	return s
}

func (b *Bus) decode(at Address) (*slave, int) {
	for _, s := range b.slaves {
		if offset, ok := s.find(at); ok {
			return s, offset
		}
	}
	return nil, 0
}

// behind finds a memory for its other port, with every finished cycle stored in it.
func (b *Bus) behind(at Address) (*slave, int) {
	s, offset := b.decode(at)
	if b.burst.transfer != nil && b.burst.slave == s {
		b.interrupt()
	}
	return s, offset
}

// interrupt cuts the burst after the last cycle that has begun, and has the arbiter look again.
func (b *Bus) interrupt() {
	now, r := b.world.Now(), &b.burst
	if r.transfer == nil {
		b.world.Schedule(&b.event, now)
		return
	}
	r.cycles = min(r.cycles, int((now-r.start)/r.period)+1)
	if r.end() > now && r.cycles > 1 { // store all but the cycle that is on the bus
		last := *r
		r.cycles--
		last.start, last.cycles = r.start+units.Time(r.cycles)*r.period, 1
		last.offset += r.bytesIn(r.cycles)
		b.finishBurst()
		b.burst = last
	}
	b.world.Schedule(&b.event, max(now, r.end()))
	if r.end() <= now {
		b.finishBurst()
	}
}

func (b *Bus) arbitrate() {
	if b.burst.transfer != nil {
		b.finishBurst()
	}
	now, next, running := b.world.Now(), sim.Never, 0
	b.contenders = b.contenders[:0]
	for _, t := range b.transfers {
		if t.frozen {
			t.readyAt = max(t.readyAt, now)
		}
		if t.frozen = t.host.stalled(); t.frozen {
			continue
		}
		running++
		if next = min(next, t.readyAt); t.readyAt <= now {
			b.contenders = append(b.contenders, t)
		}
	}
	if len(b.contenders) > 0 {
		b.peakQueue = max(b.peakQueue, len(b.contenders)-1)
		b.grant(b.winner(), running == 1 && !b.singleStep)
	} else if running > 0 {
		b.world.Schedule(&b.event, next)
	}
}

func (b *Bus) winner() *transfer {
	byPriority := b.system.config.Arbitration == "priority"
	slices.SortStableFunc(b.contenders, func(x, y *transfer) int {
		if byPriority && x.host.level != y.host.level {
			return y.host.level - x.host.level
		}
		return int(int64(x.host.lastGrant - y.host.lastGrant))
	})
	first := b.contenders[0]
	if !b.world.Exploring() || first.readyAt < b.world.Now() {
		return first
	}
	// The winner's request came at this very instant, so the arbiter may have settled without it.
	rivals := b.contenders
	return rivals[b.world.Choose(sim.Choice{Kind: sim.Arbitration, Options: min(len(rivals), 2), Describe: func(i int) string {
		return rivals[i].host.name + " gets " + b.name
	}})]
}

func (b *Bus) grant(t *transfer, alone bool) {
	now, config := b.world.Now(), &b.system.config
	b.grants++
	t.host.lastGrant = b.grants
	t.host.onBus += now - t.readyAt
	b.waited += (now - t.readyAt).Seconds()

	r := burst{transfer: t, start: now, cycle: max(config.BusTimeout, 1), cycles: 1, noise: b.noise}
	if !b.failed {
		r.slave, r.offset = b.decode(t.at)
	}
	switch {
	case r.slave != nil:
		r.cycle = max(config.MasterRate.TimeFor(Word).Add(r.slave.access), b.rate.TimeFor(units.Size(t.width)))
	case b.failed:
		t.err = ErrBusFailed
	default:
		t.err = fmt.Errorf("bus error on %s: no board answers %v", b.name, t.at)
	}
	r.period = r.cycle.Add(t.loop)
	if alone && r.slave != nil {
		fitting := int(sim.Never / r.period) // keeps the burst's length within the clock's range
		r.cycles = min(t.cyclesFor(min(len(t.data), r.slave.size-r.offset)), fitting)
	}
	b.burst = r
	b.world.Schedule(&b.event, r.end())
}

func (b *Bus) finishBurst() {
	r := b.burst
	b.burst = burst{}
	held := units.Time(r.cycles) * r.cycle
	b.busy += held
	r.host.onBus += held
	r.host.looping += units.Time(r.cycles) * r.loop
	r.readyAt = r.end().Add(r.loop)
	if r.slave != nil {
		b.move(&r)
	}
	if watcher := b.world.Watcher(); watcher != nil {
		watcher.Span(probe.Track{Name: b.name}, r.host.name, r.start, r.end())
	}
	if r.err != nil || len(r.data) == 0 {
		b.remove(r.transfer)
		r.finished.WakeAll()
	}
}

func (b *Bus) remove(t *transfer) {
	b.transfers = slices.DeleteFunc(b.transfers, func(other *transfer) bool { return other == t })
}

// progress divides the burst so far into its cycles and the gaps between them, if it is h's or h is nil.
func (b *Bus) progress(h *Host) (onBus, looping units.Time) {
	r := &b.burst
	if r.transfer == nil || h != nil && r.host != h {
		return 0, 0
	}
	elapsed := b.world.Now() - r.start
	onBus = elapsed/r.period*r.cycle + min(elapsed%r.period, r.cycle)
	return onBus, elapsed - onBus
}

func (b *Bus) usage() probe.Usage {
	onBus, _ := b.progress(nil)
	return probe.Usage{Name: b.name, Kind: probe.Bus, Group: "VMEbuses", Busy: b.busy + onBus, Waited: b.waited, PeakQueue: b.peakQueue}
}

// Name is the bus's name in reports.
func (b *Bus) Name() string { return b.name }

// Ends are the two masters.
func (b *Bus) Ends() (fabric.End, fabric.End) {
	return fabric.End{Device: b.system.Sun.name}, fabric.End{Device: b.system.IWarp.name}
}

// Rate is the most that the backplane carries.
func (b *Bus) Rate() units.Rate { return b.rate }

// SetRate changes Rate, from the next cycle on.
func (b *Bus) SetRate(rate units.Rate) error {
	if err := rate.Check(); err != nil {
		return err
	}
	b.interrupt()
	b.rate = rate
	return nil
}

// SetNoise sets the chance that a data bit is flipped. The bus has no parity, so nobody is told.
func (b *Bus) SetNoise(bitErrorRate float64) {
	b.interrupt()
	b.noise = bitErrorRate
	b.recordFault()
}

// Failed reports whether Fail is in force.
func (b *Bus) Failed() bool { return b.failed }

// Fail makes every cycle end in a bus error until Restore.
func (b *Bus) Fail() { b.setFailed(true) }

// Restore undoes Fail.
func (b *Bus) Restore() { b.setFailed(false) }

func (b *Bus) setFailed(failed bool) {
	b.interrupt()
	b.failed = failed
	b.recordFault()
}

func (b *Bus) recordFault() {
	fault := ""
	if b.failed {
		fault = "gives bus errors"
	} else if b.noise > 0 {
		fault = "is noisy"
	}
	b.world.SetFault(b.name, fault)
}
