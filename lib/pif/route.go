package pif

import (
	"weft/machine/sim"
	"weft/machine/vme"
)

// frameSize is the smallest Ethernet frame with its preamble and gap, which a note's TCP segment about fills.
const frameSize = 84

// route is how one side's notes leave and come.
type route interface {
	// prepare is the sender's work. It may block, and may fail.
	prepare(p *sim.Process, from *Side, n *note) error
	// launch starts the note on its way, at once.
	launch(from *Side, n *note)
	// receive is the receiver's work.
	receive(p *sim.Process, to *Side, n *note) error
}

func (l *Link) connect() {
	partner, cm := l.Partner, l.CM.Side
	switch {
	case l.config.Sync == "vme":
		partner.route, cm.route = busRegisters{cm.deliver}, boardRegisters{}
	case partner.host == l.Hardware.Sun:
		partner.route, cm.route = socket{vme.Downstream, cm.deliver}, socket{vme.Upstream, partner.deliver}
	default:
		l.relay = newRelay(l)
		partner.route, cm.route = imsg{l.relay}, socket{vme.Upstream, l.relay.toIWarp.accept}
	}
}

// socket is one end of the connection between the two Suns.
type socket struct {
	direction vme.Direction
	farEnd    func(*note)
}

func (socket) prepare(p *sim.Process, from *Side, n *note) error {
	n.work(p, from.host, from.pool.link.config.SocketCall, &n.split.Processor)
	return nil
}

func (k socket) launch(from *Side, n *note) {
	from.pool.link.Hardware.Ethernet.Send(k.direction, frameSize, func() {
		n.lap(&n.split.Wire)
		k.farEnd(n)
	})
}

func (k socket) receive(p *sim.Process, to *Side, n *note) error { return k.prepare(p, to, n) }

// imsg is the iWarp's way to the relay, through slots in the iSIB's slave memory.
type imsg struct{ relay *relay }

func (m imsg) prepare(p *sim.Process, from *Side, n *note) error {
	return m.call(p, from, n, m.relay.toCM.slot(m.relay.toCM.accepted), true)
}

func (m imsg) launch(_ *Side, n *note) { m.relay.toCM.accept(n) }

func (m imsg) receive(p *sim.Process, to *Side, n *note) error {
	return m.call(p, to, n, m.relay.toIWarp.slot(m.relay.toIWarp.forwarded-to.inbox.Len()), false)
}

func (imsg) call(p *sim.Process, s *Side, n *note, slot vme.Address, write bool) error {
	l := s.pool.link
	s.host.Compute(p, l.config.IMSGCall)
	defer n.lap(&n.split.Processor)
	return l.Hardware.ISIB.Access(p, slot.Offset, vme.Copy{Write: write, Data: n.bytes[:]})
}

// register is the board's register that holds a buffer's owner. The exit message has the last one.
func (b *pool) register(n *note) vme.Address {
	if n.isExit() {
		return b.board.Registers.Plus((vme.BoardRegisters - 1) * vme.Word)
	}
	return b.board.Registers.Plus(n.id() * vme.Word)
}

// busRegisters passes ownership by bus cycles on a board's registers. Polling is not
// simulated: a waiting side makes one read, as soon as the register has changed.
type busRegisters struct{ farEnd func(*note) }

func (busRegisters) prepare(p *sim.Process, from *Side, n *note) error {
	defer n.lap(&n.split.Wire)
	return from.host.Transfer(p, from.pool.register(n), vme.Copy{Write: true, Data: n.value()})
}

func (r busRegisters) launch(_ *Side, n *note) { r.farEnd(n) }

func (busRegisters) receive(p *sim.Process, to *Side, n *note) error {
	defer n.lap(&n.split.Wire)
	return to.host.Transfer(p, to.pool.register(n), vme.Copy{Data: n.value()})
}

// boardRegisters is the other side of busRegisters, for the owner of the board.
type boardRegisters struct{}

func (boardRegisters) prepare(p *sim.Process, from *Side, n *note) error {
	n.work(p, from.host, from.pool.link.config.RegisterCall, &n.split.Processor)
	return nil
}

func (boardRegisters) launch(from *Side, n *note) {
	from.pool.board.Put(from.pool.register(n), n.value())
	from.peer.deliver(n)
}

func (r boardRegisters) receive(p *sim.Process, to *Side, n *note) error {
	defer to.pool.board.Get(to.pool.register(n), n.value())
	return r.prepare(p, to, n)
}
