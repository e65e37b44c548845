package traffic

import (
	"cmp"

	"weft/machine/fabric"
	"weft/machine/sim"
	"weft/machine/units"
)

// eagerFlows is the fabric.FlowNetwork of a machine that has none: a daemon sends each flow as eager messages,
// and one on each receiving node takes them.
type eagerFlows struct {
	port fabric.Port
	// duration is 0 if no flow will be cut short.
	duration  units.Time
	receivers map[*fabric.Node]*eagerReceiver
}

func newEagerFlows(duration units.Time) *eagerFlows {
	return &eagerFlows{port: fabric.PortNamed("flows"), duration: duration, receivers: map[*fabric.Node]*eagerReceiver{}}
}

// An eagerReceiver lives while it has flows or messages to expect. It may take those of another run on the same node.
type eagerReceiver struct {
	process  *sim.Process
	expected int
}

func (r *eagerReceiver) expectOneFewer() {
	if r.expected--; r.expected == 0 {
		ended := r.process
		r.process = nil
		if ended != ended.World().Current() {
			ended.Kill()
		}
	}
}

type eagerFlow struct {
	network         *eagerFlows
	from, to        *fabric.Node
	size, delivered units.Size
	done            sim.Handler
	sender          *sim.Process
	receiver        *eagerReceiver
	stopped         bool
}

func (e *eagerFlows) NewFlow(from, to *fabric.Node, size units.Size, _ int, done sim.Handler) (fabric.Flow, error) {
	return &eagerFlow{network: e, from: from, to: to, size: size, done: done}, nil
}

// piece is the size of a flow's messages. One that may be cut short goes in pieces that are small enough to
// measure its progress by, and to keep several within the window.
func (f *eagerFlow) piece() units.Size {
	const steps, least = 256, 1024
	if f.network.duration == 0 {
		return f.size
	}
	piece := cmp.Or(f.to.Window, fabric.DefaultWindow) / 4
	if len(f.from.Links) > 0 {
		piece = units.Size(min(float64(piece), float64(f.from.Links[0].Rate())*f.network.duration.Seconds()/steps))
	}
	return max(piece, least)
}

func (f *eagerFlow) Start() {
	e := f.network
	if f.receiver = e.receivers[f.to]; f.receiver == nil {
		f.receiver = &eagerReceiver{}
		e.receivers[f.to] = f.receiver
	}
	if f.receiver.expected++; f.receiver.process == nil {
		f.receiver.process = f.to.Spawn(sim.Options{Name: "flows to " + f.to.Name, Daemon: true}, f.receive)
	}
	f.sender = f.from.Spawn(sim.Options{Name: "flow from " + f.from.Name + " to " + f.to.Name, Daemon: true}, f.send)
}

func (f *eagerFlow) send(p *sim.Process) error {
	for left, piece := f.size, f.piece(); !f.stopped; {
		size := min(left, piece)
		f.receiver.expected++
		if err := f.from.Send(p, f.to, f.network.port, fabric.Message{Pad: size, Value: f}, sim.Never); err != nil {
			return err
		}
		if f.size != endless {
			if left -= size; left == 0 {
				break
			}
		}
	}
	return nil
}

func (f *eagerFlow) receive(p *sim.Process) error {
	for f.receiver.process == p {
		message, _, err := f.to.Recv(p, f.network.port, sim.Never)
		if err != nil {
			return err
		}
		message.Value.(*eagerFlow).arrived(message.Size())
	}
	return nil
}

func (f *eagerFlow) arrived(size units.Size) {
	if f.delivered += size; f.delivered == f.size && !f.stopped {
		if transport, own := f.to.Transport.(fabric.Acknowledger); own {
			transport.Acknowledge(&fabric.Transfer{From: f.from, To: f.to}, f)
		} else {
			f.to.Machine.World().After(0, f)
		}
	}
	f.receiver.expectOneFewer()
}

// Fire is the sender learning that all has arrived.
func (f *eagerFlow) Fire() {
	if !f.stopped {
		f.done.Fire()
	}
}

func (f *eagerFlow) Progress() fabric.FlowProgress {
	return fabric.FlowProgress{Delivered: f.delivered}
}

// Stop lets the sender finish the message that it has begun, so that the receiver knows how many will come.
func (f *eagerFlow) Stop() {
	if f.stopped = true; f.sender != nil {
		f.receiver.expectOneFewer()
	}
}
