package fabric

import (
	"fmt"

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

// ChooseDelay lets a schedule search hold up the transfer, which p is sending, by 2 or 20 steps. In an ordinary run it is 0.
// A posted transfer has nil for p.
func (t *Transfer) ChooseDelay(p *sim.Process, step units.Time) units.Time {
	w := t.From.Machine.World()
	if !w.Exploring() {
		return 0
	}
	var senders []*sim.Process
	if p != nil {
		senders = []*sim.Process{p}
	}
	delays := [...]units.Time{0, 2 * step, 20 * step}
	return delays[w.Choose(sim.Choice{Kind: sim.Delay, Options: len(delays), Processes: senders, Describe: func(i int) string {
		origin := ""
		if p != nil {
			origin = p.Origin()
		}
		return fmt.Sprintf("the message from %s to %s takes %v longer%s", t.From.Name, t.To.Name, delays[i], origin)
	}})]
}
