package mxn

import (
	"weft/machine/fabric"
	"weft/machine/sim"
	"weft/machine/units"
)

// headerSize is what names the connection, the transfer and the two ranks in every message.
const headerSize units.Size = 16

// An arrival stands for a message's header: it is what the receiving node does with the payload.
type arrival func(p *sim.Process, payload string)

// A station is the port's servers on one node. They run at high priority, so
// that flow control goes on while the node computes.
type station struct {
	node     *fabric.Node
	outbox   sim.FIFO[letter]
	sender   *sim.Process
	receiver [2]*sim.Process // of control messages, and of data
}

type letter struct {
	to     *station
	arrive arrival
}

func (s *station) spawn(name string, body func(*sim.Process) error) *sim.Process {
	return s.node.Spawn(sim.Options{Name: name, Daemon: true, High: true}, body)
}

// post queues a control message. It never blocks.
func (s *station) post(to *station, arrive func()) {
	s.outbox.Push(letter{to, func(*sim.Process, string) { arrive() }})
	if s.sender == nil || s.sender.Ended() {
		s.sender = s.spawn("mxn control sender", s.emptyOutbox)
	}
}

func (s *station) emptyOutbox(p *sim.Process) error {
	for s.outbox.Len() > 0 {
		l := s.outbox.Pop()
		if err := s.send(p, l.to, fabric.MxNControlPort, "", l.arrive); err != nil {
			return err
		}
	}
	return nil
}

func (s *station) send(p *sim.Process, to *station, port fabric.Port, payload string, arrive arrival) error {
	to.listen(port)
	return s.node.Send(p, to.node, port, fabric.Message{Data: payload, Pad: headerSize, Value: arrive}, sim.Never)
}

func (s *station) listen(port fabric.Port) {
	receiver := &s.receiver[0]
	if port == fabric.MxNPort {
		receiver = &s.receiver[1]
	}
	if *receiver != nil && !(*receiver).Ended() {
		return
	}
	*receiver = s.spawn(port.String()+" receiver", func(p *sim.Process) error {
		for {
			message, _, err := s.node.Recv(p, port, sim.Never)
			if err != nil {
				return err
			}
			message.Value.(arrival)(p, message.Data)
		}
	})
}
