package fabric

import (
	"weft/machine/probe"
	"weft/machine/sim"
	"weft/machine/units"
)

// ChargeSender makes p, the sender, compute for d, as the start of a Transmit.
// If p is killed meanwhile, the transfer is dropped before it has set off.
func (t *Transfer) ChargeSender(p *sim.Process, d units.Time) {
	began, paid := p.World().Now(), false
	defer func() {
		if !paid {
			t.Drop()
		}
	}()
	t.From.CPU.Compute(p, d)
	paid = true
	t.Split.Processor += p.World().Now() - began
}

// ChargeReceiver makes p, the receiver, compute for d, and adds the finished transfer to a machine's latency.
func (t *Transfer) ChargeReceiver(p *sim.Process, d units.Time, latency *probe.Latency) {
	w := p.World()
	began := w.Now()
	t.To.CPU.Compute(p, d)
	t.Split.Processor += w.Now() - began
	latency.Add(w.Now()-t.Sent, t.Split)
}
