package mxn

import (
	"weft/machine/fabric"
	"weft/machine/sim"
	"weft/machine/units"
)

// headerSize is what names the connection, the transfer and the two ranks in every message.
const headerSize units.Size = 16

// A station is the port's servers on one node. They run at high priority, so
// that flow control goes on while the node computes.
//
// A server lets go of a message only once it has dealt with it, so those that replace it after a crash lose nothing.
type station struct {
	node          *fabric.Node
	outbox        sim.FIFO[*letter]
	sender        *sim.Process
	control, data receiver
	sending       []*job
}

// A letter stands for a message's header: arrive is what the receiving node does with the payload.
type letter struct {
	to     *station
	pad    units.Size // stands for the elements of an object with sizes only
	arrive func(p *sim.Process, payload string)
	// read guards against a second copy, from a sender that crashed before it knew that the first had left.
	read bool
}

type receiver struct {
	port    fabric.Port
	process *sim.Process
	inHand  fabric.Message
}

func newStation(node *fabric.Node) *station {
	s := &station{node: node}
	s.control.port, s.data.port = fabric.PortNamed("mxn control"), fabric.PortNamed("mxn")
	node.OnCrash(s.restart)
	return s
}

func (s *station) spawn(name string, body func(*sim.Process) error) *sim.Process {
	return s.node.Spawn(sim.Options{Name: name, Daemon: true, High: true}, body)
}

func (s *station) restart() {
	s.startSender()
	for _, r := range []*receiver{&s.control, &s.data} {
		if r.process != nil {
			s.listen(r.port)
		}
	}
	interrupted := s.sending
	s.sending = nil
	for _, j := range interrupted {
		j.startSending()
	}
}

// post queues a control message. It never blocks.
func (s *station) post(to *station, arrive func()) {
	s.outbox.Push(&letter{to: to, arrive: func(*sim.Process, string) { arrive() }})
	s.startSender()
}

func (s *station) startSender() {
	if s.outbox.Len() > 0 && (s.sender == nil || s.sender.Ended()) {
		s.sender = s.spawn("mxn control sender", s.emptyOutbox)
	}
}

func (s *station) emptyOutbox(p *sim.Process) error {
	for ; s.outbox.Len() > 0; s.outbox.Pop() {
		if err := s.send(p, *s.outbox.At(0), s.control.port, ""); err != nil {
			return err
		}
	}
	return nil
}

func (s *station) send(p *sim.Process, l *letter, port fabric.Port, payload string) error {
	l.to.listen(port)
	return s.node.Send(p, l.to.node, port, fabric.Message{Data: payload, Pad: headerSize + l.pad, Value: l}, sim.Never)
}

func (s *station) receiverOf(port fabric.Port) *receiver {
	if port == s.data.port {
		return &s.data
	}
	return &s.control
}

func (s *station) listen(port fabric.Port) {
	r := s.receiverOf(port)
	if r.process != nil && !r.process.Ended() {
		return
	}
	r.process = s.spawn(port.String()+" receiver", func(p *sim.Process) (err error) {
		for err == nil {
			if l, held := r.inHand.Value.(*letter); held && !l.read {
				l.arrive(p, r.inHand.Data)
				l.read = true
			}
			r.inHand = fabric.Message{}
			r.inHand, _, err = s.node.Recv(p, port, sim.Never)
		}
		return err
	})
}
