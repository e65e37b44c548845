package mxn

import (
	"fmt"
	"maps"
	"slices"

	"weft/machine/fabric"
	"weft/machine/sim"
	"weft/machine/units"
)

// headerSize is what names the connection, the transfer and the two ranks in every message.
const headerSize units.Size = 16

// lanes are the machine's ports that one Port uses.
type lanes struct{ data, control fabric.Port }

// lanesOf keeps the messages of a machine's nth Port apart from those of its others.
func lanesOf(n int) (lanes, error) {
	const most = 999_999 // so that the names fit
	switch {
	case n == 1:
		return lanes{fabric.MxNPort, fabric.MxNControlPort}, nil
	case n > most:
		return lanes{}, fmt.Errorf("a machine may have %d MxN ports; make one, and share it", most)
	}
	return lanes{fabric.PortNamed(fmt.Sprint("mxn ", n)), fabric.PortNamed(fmt.Sprint("mxn c ", n))}, nil
}

// servers are the processes that carry one station's messages. They run at high priority, so
// that flow control goes on while the node computes.
//
// A server lets go of a message only once it has dealt with it, so those that replace it after a crash lose nothing.
// One that crashed before it knew that a message had left sends it again.
type servers struct {
	station       *station
	node          *fabric.Node
	outbox        sim.FIFO[letter]
	sender        *sim.Process
	control, data crew         // one keeps the control messages in order; the data has up to one for each core
	shipping      map[*job]int // each with its place in the order in which they began
	shipped       int

	serial    int
	seen      map[int]int     // by sender, the last serial
	overtaken map[[2]int]bool // by sender and serial
}

// A letter is a message as the machine carries it.
type letter struct {
	to      int
	message fabric.Message
	unpaid  int // the bytes that have yet to be charged for packing
}

// A crew is the receivers of one lane. The first few are known to be running, so a message need not look at each.
type crew struct {
	receivers []*receiver
	running   int
}

type receiver struct {
	process *sim.Process
	running bool
	inHand  fabric.Message
	from    *fabric.Node
}

func newServers(s *station, node *fabric.Node) *servers {
	v := &servers{station: s, node: node, shipping: map[*job]int{}, seen: map[int]int{}, overtaken: map[[2]int]bool{}}
	node.OnCrash(v.restart)
	if s.port.apart {
		v.listen(s.port.lanes.control)
		v.listen(s.port.lanes.data)
		node.OnBulk(s.port.lanes.data, v.openBulk)
	}
	return v
}

func (port *Port) serversOf(node int) *servers {
	if s := port.stations[node]; s != nil {
		v, _ := s.courier.(*servers)
		return v
	}
	return nil
}

func (v *servers) spawn(name string, body func(*sim.Process) error) *sim.Process {
	return v.node.Spawn(sim.Options{Name: name, Daemon: true, High: true}, body)
}

func (v *servers) restart() {
	v.startSender()
	v.revive(&v.control, v.station.port.lanes.control)
	v.revive(&v.data, v.station.port.lanes.data)
	interrupted := slices.SortedFunc(maps.Keys(v.shipping), func(a, b *job) int { return v.shipping[a] - v.shipping[b] })
	clear(v.shipping)
	for _, j := range interrupted {
		j.startSending()
	}
}

// seal spares a simulation the encoding of flow control, which is nearly all of its messages. Nothing changes one once it is sent.
func (port *Port) seal(to int, e envelope) letter {
	sealed := fabric.Message{Data: e.data, Pad: headerSize + units.Size(e.size-len(e.data)), Value: e.message}
	if e.bulk != nil {
		sealed.Value = fabric.Bulk{Label: messageCodec.Encode(e.message), Bytes: e.bulk.bytes()}
	} else if port.apart || !e.betweenRanks() {
		sealed.Value = messageCodec.Encode(e.message)
	}
	return letter{to, sealed, e.size}
}

func (v *servers) post(to int, e envelope) {
	if port := v.station.port; !e.betweenRanks() {
		v.serial++
		if e.Serial = v.serial; !port.apart {
			port.track(posting{to, e})
		}
	}
	v.outbox.Push(v.station.port.seal(to, e))
	v.startSender()
}

func (v *servers) startSender() {
	if v.outbox.Len() > 0 && (v.sender == nil || v.sender.Ended()) {
		v.sender = v.spawn("mxn control sender", v.emptyOutbox)
	}
}

func (v *servers) emptyOutbox(p *sim.Process) error {
	for ; v.outbox.Len() > 0; v.outbox.Pop() {
		if unpaid := v.outbox.At(0).unpaid; unpaid > 0 {
			v.chargeCopy(p, unpaid)
			v.outbox.At(0).unpaid = 0
		}
		if err := v.send(p, *v.outbox.At(0), v.station.port.lanes.control); err != nil {
			return err
		}
	}
	return nil
}

func (v *servers) ship(j *job) {
	if j.sender != nil && !j.sender.Ended() {
		return
	}
	if v.shipped++; v.shipping[j] == 0 {
		v.shipping[j] = v.shipped
	}
	j.sender = v.spawn("mxn sender", func(p *sim.Process) error {
		for k := j.nextParcel(); k != nil; k = j.nextParcel() {
			if k.letter == nil {
				v.chargeCopy(p, k.size)
				k.letter = new(v.station.port.seal(j.address(k)))
			}
			if err := v.send(p, *k.letter, v.station.port.lanes.data); err != nil {
				return err
			}
			j.leaving = nil
		}
		delete(v.shipping, j)
		return nil
	})
}

func (v *servers) chargeCopy(p *sim.Process, bytes int) {
	if rate := v.station.port.copyRate; rate != 0 {
		v.node.CPU.Compute(p, rate.TimeFor(units.Size(bytes)))
	}
}

func (v *servers) send(p *sim.Process, l letter, lane fabric.Port) error {
	port := v.station.port
	// A simulated node gets its receivers when they are first needed, so that idle nodes cost no memory.
	if far := port.serversOf(l.to); far != nil {
		far.listen(lane)
	}
	return v.node.Send(p, port.machine.Nodes()[l.to-1], lane, l.message, sim.Never)
}

func (v *servers) listen(lane fabric.Port) {
	c, most := &v.control, 1
	if lane == v.station.port.lanes.data {
		c, most = &v.data, v.node.CPU.Cores()
	}
	if len(c.receivers) < most {
		c.receivers = append(c.receivers, &receiver{})
	}
	v.revive(c, lane)
}

// revive gives a process to each receiver that has none.
func (v *servers) revive(c *crew, lane fabric.Port) {
	for c.running < len(c.receivers) && c.receivers[c.running].running {
		c.running++
	}
	for _, r := range c.receivers[c.running:] {
		if r.process == nil || r.process.Ended() {
			r.process = v.spawn(lane.String()+" receiver", func(p *sim.Process) error {
				r.running = true
				defer func() { r.running, c.running = false, 0 }()
				return v.receive(p, r, lane)
			})
		}
	}
}

func (v *servers) receive(p *sim.Process, r *receiver, lane fabric.Port) (err error) {
	for err == nil {
		if r.from != nil {
			err = v.open(p, r.from, r.inHand)
		}
		if r.inHand, r.from = (fabric.Message{}), nil; err == nil {
			r.inHand, r.from, err = v.node.Recv(p, lane, sim.Never)
		}
	}
	return err
}

func (v *servers) open(p *sim.Process, from *fabric.Node, sealed fabric.Message) error {
	size := int(max(0, sealed.Size()-headerSize))
	var written *job
	if l, ok := sealed.Value.(*landing); ok {
		sealed.Value, sealed.Data, written = l.label, l.gathered.String(), l.job
	}
	m, err := decodeMessage(sealed.Value)
	if err != nil {
		return fmt.Errorf("%s cannot read what %s sent: %w", v.node.Name, from.Name, err)
	}
	e := envelope{message: m, from: from.ID, data: sealed.Data, size: size, written: written}
	if m.Elements != nil || m.Load != nil {
		v.chargeCopy(p, e.size)
	}
	if !m.betweenRanks() {
		stale := v.hasHad(e)
		v.seen[e.from] = max(v.seen[e.from], m.Serial)
		if delete(v.overtaken, [2]int{e.from, m.Serial}); stale {
			return nil
		}
	}
	defer v.station.port.settle()
	return v.station.receive(e)
}

func (v *servers) hasHad(e envelope) bool {
	return e.Serial <= v.seen[e.from] || v.overtaken[[2]int{e.from, e.Serial}]
}

func (port *Port) arrived(p posting) bool { return port.serversOf(p.to).hasHad(p.envelope) }

func (port *Port) track(p posting) {
	if port.underway = append(port.underway, p); len(port.underway) > port.pruneAt {
		port.underway = slices.DeleteFunc(port.underway, port.arrived)
		port.pruneAt = 2 * len(port.underway)
	}
}

// overtake delivers at once the control messages of some connections that are still on their way, for the set-up of a simulation.
func (port *Port) overtake(wanted func(conn id) bool) {
	port.underway = slices.DeleteFunc(port.underway, port.arrived)
	for _, p := range port.underway {
		if wanted(p.Conn) {
			port.serversOf(p.to).overtaken[[2]int{p.from, p.Serial}] = true
			port.soon.Push(p)
		}
	}
	port.instant = true
	port.settle()
}
