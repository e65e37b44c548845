package mxn

import (
	"slices"

	"weft/machine/sim"
	"weft/machine/units"
)

// A job is one member's share of one transfer. Each pair of ranks exchanges three messages:
// the destination says that it is ready, the source sends the elements, and the destination acknowledges them.
type job struct {
	transfer *Transfer
	member   *member
	route    *route
	opened   bool

	payloads []string // by turn, at the source
	cleared  []int    // the turns whose destinations are ready, in order
	sender   *sim.Process
	leaving  *parcel // what the sender has in hand

	intake     intake
	settled    []bool // by turn
	delivered  int
	unanswered int
}

// A parcel is the elements for one destination. It has a letter once it has been copied.
type parcel struct {
	to      *member
	payload string
	size    int
	letter  *letter
}

func (t *Transfer) jobOf(m *member) *job {
	rank := m.part.view.rank
	j := t.jobs[m.side][rank]
	if j == nil {
		route := &t.routing.routes[m.side][rank]
		j = &job{transfer: t, member: m, route: route, settled: make([]bool, len(route.legs)), unanswered: len(route.legs)}
		t.jobs[m.side][rank], t.begun = j, true
	}
	return j
}

func (j *job) peer(turn int) *member {
	return j.member.conn.ends[j.route.far].members[j.route.inTurn(turn).ends[j.route.far]]
}

func (j *job) turnOf(peer *member) int { return j.route.turnOf(peer.part.view.rank) }

// begin packs at once, so that what other transfers write in this iteration is not sent on.
func (j *job) begin() {
	if j.member.side == source {
		j.payloads = make([]string, len(j.route.legs))
		for turn := range j.payloads {
			j.payloads[turn] = j.member.part.pack(j.transfer.routing.plan, j.route.inTurn(turn))
		}
	}
}

func (j *job) open() {
	j.opened = true
	m := j.member
	if m.side == source {
		j.startSending()
		return
	}
	for turn := range j.route.legs {
		from := j.peer(turn)
		m.conn.post(m.site.station, from.site.station, func() { j.transfer.jobOf(from).clear(m) })
	}
}

func (j *job) clear(to *member) {
	turn := j.turnOf(to)
	i, _ := slices.BinarySearch(j.cleared, turn)
	j.cleared = slices.Insert(j.cleared, i, turn)
	j.startSending()
}

func (j *job) hasMoreToSend() bool { return len(j.cleared) > 0 || j.leaving != nil }

func (j *job) startSending() {
	if here := j.member.site.station; j.opened && j.hasMoreToSend() && (j.sender == nil || j.sender.Ended()) {
		j.sender, here.sending = here.spawn("mxn sender", j.send), append(here.sending, j)
	}
}

func (j *job) send(p *sim.Process) error {
	c, here := j.member.conn, j.member.site.station
	for ; j.hasMoreToSend() && !c.released; j.leaving = nil {
		if j.leaving == nil {
			turn := j.cleared[0]
			j.leaving = &parcel{to: j.peer(turn), payload: j.payloads[turn], size: j.member.part.bytesOf(j.route.inTurn(turn))}
			j.cleared, j.payloads[turn] = j.cleared[1:], ""
		}
		k := j.leaving
		if k.letter == nil {
			c.port.chargeCopy(p, here, k.size)
			k.letter = j.address(k)
		}
		if err := here.send(p, k.letter, here.data.port, k.payload); err != nil {
			return err
		}
	}
	here.sending = slices.DeleteFunc(here.sending, func(other *job) bool { return other == j })
	return nil
}

// address counts a parcel, and makes its letter.
func (j *job) address(k *parcel) *letter {
	counters, size := &j.member.conn.counters, units.Size(k.size)
	if k.to.site == j.member.site {
		counters.LocalBytes += size
	} else {
		counters.Messages++
		counters.Bytes += size
	}
	receiver := j.transfer.jobOf(k.to)
	return &letter{to: k.to.site.station, pad: size - units.Size(len(k.payload)), arrive: func(p *sim.Process, payload string) { receiver.receive(p, j, payload) }}
}

func (j *job) receive(p *sim.Process, from *job, payload string) {
	m, c := j.member, j.member.conn
	turn := j.turnOf(from.member)
	c.port.chargeCopy(p, m.site.station, m.part.bytesOf(j.route.inTurn(turn)))
	if c.released {
		if from.member.site != m.site {
			c.counters.Discarded++
		}
		return
	}
	_ = j.intake.unpack(m.part, j.transfer.routing.plan, j.route.inTurn(turn), payload) // this program packed it
	j.delivered++
	from.delivered++
	c.post(m.site.station, from.member.site.station, func() { from.settle(from.turnOf(m)) })
	j.settle(turn)
}

func (j *job) settle(turn int) {
	m, t := j.member, j.transfer
	j.settled[turn] = true
	if j.unanswered--; j.unanswered > 0 || m.conn.released {
		return
	}
	j.count()
	m.job = nil
	t.unfinished--
	if m.side == destination {
		if t.unfilled--; t.unfilled == 0 {
			t.end()
		}
	}
	m.conn.dropEnded()
	m.advance()
	m.part.review()
}

// count adds the transfer to those of the part's iteration. A halo has both its sides on one part, and counts once.
func (j *job) count() {
	m := j.member
	if m.side == destination || m.conn.ends[destination].data != m.part.data || j.transfer.routing.idle(destination, m.part.view.rank) {
		m.part.served++
	}
}
