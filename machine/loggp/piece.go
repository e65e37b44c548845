package loggp

import (
	"math"

	"weft/machine/internal/phases"
	"weft/machine/internal/share"
	"weft/machine/internal/spread"
	"weft/machine/sim"
	"weft/machine/units"
)

// A piece is a message on a Network, or one stripe of it. As a flow it takes of each lane the time for which it would
// hold that lane alone. It arrives when the profile says, and later by as much as sharing has slowed that flow.
type piece struct {
	flow    share.Flow
	arrival sim.Event
	path    spread.Path
	trip    phases.Trip
	passage
}

// A passage is what a piece forgets when it is used again.
type passage struct {
	flows   *flows
	message *message // nil once the piece has arrived
	rail    *rail    // nil for an acknowledgement
	size    units.Size
	place   int // in flows.active, or -1

	// work is the whole piece's: its bytes, and its gap as so many more. Left is the share of it that remained at launch.
	work, left float64
	// alone is how long the work takes on idle links, and wire how long the piece then takes to arrive.
	alone, wire units.Time
	// after is the work that follows the arrival, where the gap is longer than the latency.
	after                    float64
	resent                   int64
	began, flowing, departed units.Time
	injected, atSource       bool
	divided                  bool // among parallel cables
	label                    label
	// counted says that the ledger of phases is waiting for it.
	counted bool
	lag     phases.Lag
}

// launch sets the rest of the piece going, holds it while faults stop it, or drops it if it has no route.
func (p *piece) launch() {
	f, m := p.flows, p.message
	if !p.findPath() {
		if p.injected {
			p.injected = false
			f.machine.countCutOff(f.machine)
		}
		if p.setActive(p.path.Blocked >= 0); p.place < 0 {
			f.machine.countLost(f.machine, "no_route", 1)
			m.lost = true
			p.leaveRail()
			p.end()
		}
		return
	}
	if !p.injected {
		p.injected = true
		m.countInjected()
	}
	if p.plan(); p.alone == 0 {
		p.depart(p.wire)
		p.leaveRail()
		return
	}
	p.setActive(true)
	p.flowing, p.label, p.after = f.machine.world.Now(), label{m.size, m.from, m.to}, 0
	for _, part := range p.path.Parts {
		l := f.machine.lanes[part.Hop]
		l.load += part.Share
		if l.peakQueue = max(l.peakQueue, l.time.Flows()); l.time.Flows() == 0 {
			l.traced = p.flowing
		}
	}
	work := float64(p.left * p.work)
	if p.alone > p.wire {
		p.after = min(work, p.work*float64(p.alone-p.wire)/float64(p.alone))
	}
	f.solver.Start(&p.flow, work-p.after, f.uses)
	p.tellLevels(p.flowing)
	p.enterLinks()
}

func (p *piece) tellLevels(now units.Time) {
	for _, part := range p.path.Parts {
		p.flows.machine.lanes[part.Hop].tellLevel(now)
	}
}

// findPath tries the piece's own rail, and then the others.
func (p *piece) findPath() bool {
	ways, m, own := &p.flows.paths, p.message, 0
	if p.rail != nil {
		own = p.rail.number
	}
	from, to, blocked, find := m.from.ID-1, m.to.ID-1, -1, (*paths).find
	if p.divided {
		find = (*paths).divide
	}
	for i := 0; i == 0 || i < ways.rails(from, to); i++ {
		if find(ways, &p.path, from, to, own+i, p.size); len(p.path.Parts) > 0 {
			return true
		}
		if blocked < 0 {
			blocked = p.path.Blocked
		}
	}
	p.path.Blocked = blocked
	return false
}

// plan works out the piece's times, and leaves its uses in flows.uses.
func (p *piece) plan() {
	f, m := p.flows, p.message
	p.alone, p.wire, p.resent, f.uses = 0, m.latency.Add(p.path.Delay), 0, f.uses[:0]
	if m.transfer == nil {
		return
	}
	p.work = max(1, float64(p.size)+float64(m.costs.Gap.Seconds()*float64(m.costs.streamRate())))
	bytesTime := m.costs.Bandwidth.TimeFor(p.size)
	for _, part := range p.path.Parts {
		l := f.machine.lanes[part.Hop]
		size := units.Size(math.Round(part.Share * float64(p.size)))
		held := l.occupancy(&m.costs, size)
		if rate := l.link.rate; rate != 0 {
			bytesTime = max(bytesTime, rate.TimeFor(size))
		}
		if l.link.noise > 0 {
			frames := l.link.resent(size)
			resending := l.resending(&m.costs, size, frames)
			p.resent, p.wire, held = p.resent+frames, p.wire.Add(resending), held.Add(resending)
		}
		p.alone = max(p.alone, held)
		f.uses = append(f.uses, share.Use{Resource: l.time, Amount: held.Seconds() / p.work})
	}
	p.wire = p.wire.Add(bytesTime)
}

// Drained is the end of the flow, or of the part that comes before the arrival.
func (p *piece) Drained() {
	solver := p.flows.solver
	if p.after > 0 {
		perPicosecond := p.flow.Rate() / float64(units.Second)
		// A flow that others have slowed arrives no longer before its end than one alone does.
		if after := float64(perPicosecond * float64(p.alone-p.wire)); p.after > after+perPicosecond {
			solver.Extend(&p.flow, p.after-after)
			p.after = after
			return
		}
		solver.Extend(&p.flow, p.after)
		p.after = 0
		p.depart(0)
		return
	}
	if p.place >= 0 {
		p.depart(max(p.wire-p.alone, 0))
	}
	p.halt()
	rail := p.rail
	if p.leaveRail(); p.message == nil {
		p.flows.spare = append(p.flows.spare, p)
	}
	rail.next()
}

// halt stops the flow, and accounts for what it has done.
func (p *piece) halt() {
	machine := p.flows.machine
	p.leaveLinks()
	now, narrowest := machine.world.Now(), machine.lanes[p.flow.Bottleneck().ID]
	done := p.flows.solver.Stop(&p.flow) / p.work
	p.left = max(p.left-done, 0)
	p.unload()
	p.tellLevels(now)
	machine.countLost(machine, "bit_error", int64(math.Round(done*float64(p.resent))))
	narrowest.waited += max((now-p.flowing).Seconds()-float64(done*p.alone.Seconds()), 0)
	if machine.world.Watcher() == nil {
		return
	}
	// Flows overlap and a track's spans may not, so each takes the time since the last one ended.
	for _, part := range p.path.Parts {
		if l := machine.lanes[part.Hop]; l.traced < now {
			l.reportSpan(p.label, l.traced, now)
			l.traced = now
		}
	}
}

func (p *piece) unload() {
	for _, part := range p.path.Parts {
		l := p.flows.machine.lanes[part.Hop]
		if l.load -= part.Share; l.time.Flows() == 0 {
			l.load = 0
		}
	}
}

// depart has the piece arrive after a time, unless its path is cut meanwhile.
func (p *piece) depart(after units.Time) {
	w := p.flows.machine.world
	if p.setActive(false); p.flow.Running() {
		p.leaveLinks()
	}
	p.departed, p.atSource = w.Now(), p.flow.Running() && p.flow.Bottleneck().ID == p.path.Parts[0].Hop
	w.Schedule(&p.arrival, w.In(after))
}

// Fire is the last byte reaching the receiver.
func (p *piece) Fire() {
	machine, m := p.flows.machine, p.message
	for _, part := range p.path.Parts {
		if l := machine.lanes[part.Hop].link; l.stops(p.size) || l.upSince > p.departed {
			machine.countCutOff(l)
			number, inFlight := 0, min(1, float64(m.latency.Add(p.path.Delay))/float64(max(p.alone, 1)))
			if p.rail != nil {
				number = p.rail.number
			}
			m.pieces++
			p.flows.add(m, number, p.size, inFlight)
			p.end()
			return
		}
	}
	if machine.countDelivered(); m.pieces == 1 && m.transfer != nil {
		p.divideLatency()
	}
	p.leaveLedger(true)
	p.end()
}

// divideLatency accounts for a message by its last piece.
func (p *piece) divideLatency() {
	machine, m := p.flows.machine, p.message
	taken, switches := machine.world.Now()-p.began, p.path.Parts[len(p.path.Parts)-1].Depth
	wire := min(p.wire, taken)
	switching := min(units.Time(switches)*machine.config.RoutingDelay, p.path.Delay, wire)
	m.split().SourceQueue += p.began - m.since
	m.split().Switching += switching
	m.split().Wire += wire - switching
	if p.atSource {
		m.split().SourceQueue += taken - wire
	} else {
		m.split().Blocked += taken - wire
	}
}

// end is the last that the piece has to do with its message. Its gap may go on.
func (p *piece) end() {
	m := p.message
	p.leaveLedger(false)
	if p.message = nil; !p.flow.Running() {
		p.flows.spare = append(p.flows.spare, p)
	}
	if m.pieces--; m.pieces == 0 {
		m.finish()
	}
}

func (p *piece) leaveRail() {
	if p.rail != nil {
		p.rail.current = nil
	}
}

func (p *piece) setActive(active bool) {
	f := p.flows
	if active && p.place < 0 {
		p.place, f.active = len(f.active), append(f.active, p)
	} else if !active && p.place >= 0 {
		last := f.active[len(f.active)-1]
		f.active[p.place], last.place = last, p.place
		f.active, p.place = f.active[:len(f.active)-1], -1
	}
}
