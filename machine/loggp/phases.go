package loggp

import (
	"weft/machine/internal/phases"
	"weft/machine/probe"
	"weft/machine/units"
)

// Phases says what the sharing of links has cost traffic that goes in phases.
func (m *Machine) Phases() probe.Phases { return m.ledger.Phases() }

func (m *Machine) newLedger() *phases.Ledger {
	return phases.New(m.world, func(hop int) string { return m.lanes[hop].name() }, func(node int) string { return m.nodes[node].Name })
}

func (m *message) flow() phases.Flow {
	return phases.Flow{From: int32(m.from.ID - 1), To: int32(m.to.ID - 1)}
}

// enterLinks tells the ledger that a piece has started to flow.
func (p *piece) enterLinks() {
	f := p.flows
	if !p.counted {
		return
	}
	for _, use := range f.uses {
		f.machine.ledger.Enter(&p.trip, p.message.flow(), use.Resource.ID, float64(use.Amount*p.work)/p.alone.Seconds())
	}
}

// leaveLinks tells it that a running piece is about to stop, or that only its gap is left.
func (p *piece) leaveLinks() {
	if f := p.flows; p.counted {
		f.machine.ledger.Leave(&p.trip, units.Time(f.solver.Done(&p.flow)/p.work*float64(p.alone)), p.flow.Bottleneck().ID)
	}
}

// leaveLedger follows a piece's arrival, or its loss.
func (p *piece) leaveLedger(arrived bool) {
	machine, m := p.flows.machine, p.message
	switch {
	case !p.counted:
	case arrived:
		source := p.path.Parts[0].Hop
		machine.ledger.End(&phases.Message{
			Flow: m.flow(), Posted: m.since, Lag: p.lag, Source: source, Loss: p.trip.Take(),
			Sending: machine.lanes[source].occupancy(&m.costs, p.size), Streaming: p.alone, Alone: p.wire,
		})
	default:
		p.trip.Take()
		machine.ledger.Abandon()
	}
	p.counted = false
}

// leaveLedger follows the arrival of a message on a machine with no Network.
func (m *message) leaveLedger() {
	sending := m.interfaces[0].occupancy(&m.price().Segment, m.size)
	m.machine.ledger.End(&phases.Message{
		Flow: m.flow(), Posted: m.posted, Lag: m.lag, Source: 2 * (m.from.ID - 1), Loss: phases.Loss{Slowed: m.slowed, Hop: m.receivingHop()},
		Sending: sending, Streaming: max(sending, m.bytesTime), Alone: m.latency.Add(m.bytesTime),
	})
}

func (m *message) receivingHop() int { return 2*(m.to.ID-1) + 1 }
