package packetnet

import (
	"fmt"

	"weft/machine/fabric"
	"weft/machine/internal/carry"
	"weft/machine/sim"
	"weft/machine/units"
)

// A flow is a fabric.Flow, on connections that nothing else uses.
type flow struct {
	bundle
	size    units.Size
	parts   []part
	whole   [1]part // room for the only one
	unacked int
	done    sim.Handler
}

// NewFlow prepares a transfer with connections of its own.
func (m *Machine) NewFlow(from, to *fabric.Node, size units.Size, class int, done sim.Handler) (fabric.Flow, error) {
	if from == to || from.Machine != fabric.Machine(m) || to.Machine != fabric.Machine(m) {
		return nil, fmt.Errorf("a flow joins two different nodes of %s", m.Name())
	}
	if err := m.checkClass(class); err != nil {
		return nil, err
	}
	if size > fabric.MaxMessage {
		size = carry.Endless
	}
	f := &flow{bundle: bundle{machine: m, from: from, to: to, class: class}, size: size, done: done}
	return f, f.findRails()
}

func (f *flow) Start() {
	_ = f.findRails() // the pair had a way, so if it has none now, it waits for one
	f.parts = f.divide(f.whole[:0], f.size, f)
	f.unacked = len(f.parts)
	f.send(f.parts)
}

func (f *flow) Arrived(*carry.Message) {}

func (f *flow) Acknowledged(*carry.Message) {
	if f.unacked--; f.unacked == 0 {
		f.done.Fire()
	}
}

func (f *flow) Progress() (sum fabric.FlowProgress) {
	for _, p := range f.parts {
		progress := f.rails[p.rail].connection.Progress()
		sum.Delivered += min(progress.Delivered, p.Size) // an empty message travels as one byte
		sum.Retransmissions += progress.Retransmissions
		sum.Timeouts += progress.Timeouts
	}
	return sum
}

func (f *flow) Stop() {
	for _, p := range f.parts {
		f.rails[p.rail].connection.Stop()
	}
}
