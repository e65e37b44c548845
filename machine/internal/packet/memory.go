package packet

import (
	"fmt"

	"weft/machine/internal/carry"
	"weft/machine/units"
)

// memory is an Ethernet device's. A packet takes room from when it must wait until it starts to leave.
type memory struct {
	// each, if set, is a fixed limit for each lane of each output. Otherwise all share size, less the headroom.
	each                 units.Size
	size, headroom, used units.Size
	alpha                float64
	peak                 units.Size
}

// input is what a lane's far end holds.
type input struct {
	// held counts the bytes that wait, and over those that are in headroom instead.
	held, over units.Size
	queues     *inputQueue
	// longest is the longest queue that its packets have joined of late, which is to blame if it fills.
	longest *lane
}

func (m *memory) free() units.Size { return m.size - m.headroom - m.used }

// threshold is the length to which a queue may grow.
func (m *memory) threshold() units.Size { return units.Size(min(m.alpha*float64(m.free()), 1<<62)) }

func (m *memory) take(size units.Size) {
	if m.used += size; m.used > m.peak {
		m.peak = m.used
	}
}

func (e *engine) pauseLevel(m *memory) units.Size {
	if e.PauseThreshold > 0 {
		return e.PauseThreshold
	}
	return m.threshold()
}

// admit finds room for a packet that must wait for an Ethernet output, and marks it, or else drops it.
// A lossy packet is charged to its output, and a lossless one to its input.
func (l *lane) admit(p *packet, now units.Time) bool {
	e, m, in, size := l.port.engine, &l.port.from.memory, &p.came.input, units.Size(p.frame)
	var fits bool
	switch {
	case m.each > 0:
		fits = l.firstOver == nil && l.bytes+size <= m.each
	case l.lossless:
		if fits = in.over == 0 && in.held+size <= e.pauseLevel(m) && size <= m.free(); fits {
			in.held += size
			m.take(size)
		}
	default:
		if fits = l.bytes+size <= m.threshold() && size <= m.free(); fits {
			m.take(size)
		}
	}
	if !fits && !l.overflow(p, now) {
		return false
	}
	if e.marks && p.kind == data && l.bytes > e.Marking.Min && !p.marked && l.port.link != nil {
		l.mark(p)
	}
	return true
}

// overflow puts a lossless packet in its input's headroom, and pauses the sender. It drops any other.
func (l *lane) overflow(p *packet, now units.Time) bool {
	came, size := p.came, units.Size(p.frame)
	if !l.lossless {
		l.port.punish(p)
		l.port.troubles().overflowed += l.port.rate.TimeFor(size + units.Size(l.port.engine.gap))
		l.port.drop(p, bufferFull)
		return false
	}
	if came.input.over+size > came.port.headroom {
		came.port.noteHeadroom()
		came.port.drop(p, headroomFull)
		return false
	}
	if came.input.over += size; l.port.from.memory.each > 0 {
		if l.overBytes += size; l.firstOver == nil {
			l.firstOver = p
		}
	}
	came.setPausing(true, now)
	return true
}

// release undoes admit, for a packet that has left the queue.
func (l *lane) release(p *packet, now units.Time) {
	e, m, in, size := l.port.engine, &l.port.from.memory, &p.came.input, units.Size(p.frame)
	switch {
	case m.each > 0:
		for q := l.firstOver; q != nil && l.bytes-l.overBytes+units.Size(q.frame) <= m.each; q = l.firstOver {
			l.firstOver, l.overBytes = q.next, l.overBytes-units.Size(q.frame)
			if q.came.input.over -= units.Size(q.frame); q.came.input.over == 0 {
				q.came.setPausing(false, now)
			}
		}
	case l.lossless:
		over := min(size, in.over)
		in.over, in.held, m.used = in.over-over, in.held-(size-over), m.used-(size-over)
		if p.came.pausing && in.over == 0 && (in.held == 0 || in.held+2*units.Size(e.largest) <= e.pauseLevel(m)) {
			p.came.setPausing(false, now)
		}
	default:
		m.used -= size
	}
}

func (l *lane) mark(p *packet) {
	e := l.port.engine
	if k := &e.Marking; l.bytes > k.Max || e.marking.Float64()*float64(k.Max-k.Min) < k.Probability*float64(l.bytes-k.Min) {
		p.marked = true
		e.congestion.Marks++
		l.port.troubles().marks++
		l.port.punish(p)
	}
}

// keepHeadroom sets aside what the inputs at both ends of a link need, or says why it does not fit.
func (l *link) keepHeadroom() error {
	e := l.ports[0].engine
	if e.Kind == carry.InfiniBand {
		return nil
	}
	for _, o := range l.ports {
		m, lanes := &o.to.memory, e.losslessLanes()
		o.headroom = e.HeadroomFor(o.rate, o.delay, lanes)
		for _, lane := range o.lanes { // what is in use stays
			o.headroom = max(o.headroom, lane.input.over)
		}
		m.headroom -= o.reserved
		o.reserved = o.headroom * units.Size(lanes)
		if m.headroom += o.reserved; m.each > 0 && m.each < units.Size(e.largest) {
			return fmt.Errorf("a port_buffer of %v cannot hold a packet, which takes %d B", m.each, e.largest)
		} else if m.each == 0 && m.size-m.headroom < units.Size(e.largest) {
			return o.tooLittleMemory()
		}
	}
	return nil
}

func (e *engine) losslessLanes() (lanes int) {
	for _, class := range e.Classes {
		if class.Lossless {
			lanes += e.lanesEach
		}
	}
	return lanes
}

func (o *port) tooLittleMemory() error {
	if o.reserved == 0 {
		return fmt.Errorf("a shared_buffer of %v cannot hold a packet, which takes %d B", o.to.memory.size, o.engine.largest)
	}
	e, all := o.engine, units.Size(0)
	for port, link := range o.to.Ports {
		if out := o.to.outputs[port]; out != nil {
			all += e.HeadroomFor(out.rate, out.delay, e.losslessLanes())
		} else if link >= 0 {
			all += e.HeadroomFor(e.graph.Links[link].Rate, e.graph.Links[link].Delay, e.losslessLanes())
		}
	}
	return fmt.Errorf("the shared_buffer of %s, %s, leaves no room for a packet beside the %s of headroom that pfc needs, such as %s for %s: raise it, or set headroom, or pfc = false",
		o.to.Name, bytes(o.to.memory.size), bytes(all*units.Size(e.losslessLanes())), bytes(o.reserved), o.link.Name())
}
