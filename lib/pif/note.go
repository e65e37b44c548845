package pif

import (
	"encoding/binary"

	"weft/machine/probe"
	"weft/machine/sim"
	"weft/machine/units"
	"weft/machine/vme"
)

// The values in the memo's messages.
const (
	partnerOwns = 3
	cmOwns      = 7
	exit        = -1
)

// note is the memo's message, a buffer's number and its new owner, with the times of its journey.
type note struct {
	bytes      [2 * vme.Word]byte
	world      *sim.World
	sent, mark units.Time
	split      probe.Split
}

func (s *Side) newNote(id, value int) *note {
	n := &note{world: s.world, sent: s.world.Now(), mark: s.world.Now()}
	binary.BigEndian.PutUint32(n.bytes[:], uint32(id))
	binary.BigEndian.PutUint32(n.value(), uint32(value))
	return n
}

func (n *note) id() int { return int(int32(binary.BigEndian.Uint32(n.bytes[:]))) }

func (n *note) value() []byte { return n.bytes[vme.Word:] }

func (n *note) isExit() bool { return n.id() == exit }

// grants returns the buffer that the note gives to s, unless noise has made nonsense of it.
func (n *note) grants(s *Side) (int, bool) {
	id := n.id()
	return id, id >= 0 && id < len(s.owns) && int(binary.BigEndian.Uint32(n.value())) == s.code()
}

// lap charges the time since the last lap to one part of the note's latency.
func (n *note) lap(part *units.Time) {
	*part += n.world.Now() - n.mark
	n.mark = n.world.Now()
}

// work passes d on a host, and charges it to part.
func (n *note) work(p *sim.Process, host *vme.Host, d units.Time, part *units.Time) {
	host.Compute(p, d)
	n.lap(part)
}

// code is the value that names the side as an owner.
func (s *Side) code() int {
	if s.host == s.pool.link.Partner.host {
		return partnerOwns
	}
	return cmOwns
}

func (s *Side) track() probe.Track {
	if s.host == nil {
		return probe.Track{Name: s.pool.link.name + ".sensor"}
	}
	return probe.Track{Name: s.host.Name()}
}

func (l *Link) inject() {
	l.counters.Injected++
	l.counters.Control++
	l.counters.InFlight++
}

func (l *Link) drop(reason string) {
	l.counters.InFlight--
	l.counters.Dropped++
	if l.counters.Drops[reason]++; l.world.Heeded() {
		l.world.Tell(sim.Drop{Part: l.name, Reason: reason, Packets: 1})
	}
}

// arrive counts a note that has reached s.
func (s *Side) arrive(n *note) {
	counters := &s.pool.link.counters
	counters.InFlight--
	counters.Delivered++
	if watcher := s.world.Watcher(); watcher != nil {
		watcher.Message(s.peer.track(), s.track(), n.sent, s.world.Now(), units.Size(len(n.bytes)))
	}
}

// deliver leaves a note for the side's next Grab.
func (s *Side) deliver(n *note) {
	s.arrive(n)
	s.inbox.Push(n)
	s.offerNotes()
}
