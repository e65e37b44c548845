package phases

import "weft/machine/units"

// A Trip finds where a message that flows as a fluid loses its time. It may flow in several legs.
type Trip struct {
	flow  Flow
	since units.Time
	hops  []crossing
	// loss has the hop of the leg that lost most, which was worst.
	loss  Loss
	worst units.Time
}

type crossing struct {
	hop int
	// load is the share of the hop that the flow takes when it is alone, and flowTime the link's when the leg began.
	load, flowTime float64
}

func (k *link) count(now units.Time, change int) {
	k.flowTime += float64(float64(k.flows) * float64(now-k.since))
	k.flows, k.since = k.flows+change, now
}

// Enter says that a leg starts to cross a hop, of which it would take a share if it were alone.
func (l *Ledger) Enter(t *Trip, f Flow, hop int, load float64) {
	now, k := l.world.Now(), l.link(hop)
	k.count(now, 1)
	k.use(f, now, units.Never, 0)
	t.flow, t.since, t.hops = f, now, append(t.hops, crossing{hop, load, k.flowTime})
}

// Leave ends a leg, if there is one, that would have taken some time alone. Narrowest is the hop that limits it now.
// That one is to blame if its crowd explains much of the delay, and otherwise the hop whose crowd explains most.
func (l *Ledger) Leave(t *Trip, alone units.Time, narrowest int) {
	now := l.world.Now()
	taken, blamed, most, settled := now-t.since, Nowhere, 0.0, false
	slowed := taken - alone
	for _, c := range t.hops {
		k := l.link(c.hop)
		k.count(now, -1)
		k.use(t.flow, now, now, 0)
		if slowed <= 0 || settled {
			continue
		}
		// With equal shares, a crowd of so many on average would stretch the leg by this factor.
		crowd := (k.flowTime - c.flowTime) / float64(taken)
		stretch := float64(crowd * c.load)
		const barely = 1 + 1e-6
		settled = crowd > barely && c.hop == narrowest && float64((stretch-1)*float64(alone)) >= float64(slowed)/4
		if settled || crowd > barely && stretch > most {
			blamed, most = c.hop, stretch
		}
	}
	if t.hops = t.hops[:0]; blamed == Nowhere {
		return
	}
	if t.loss.Slowed += slowed; slowed > t.worst {
		t.loss.Hop, t.worst = blamed, slowed
	}
}

// Take returns what the legs so far have lost, and starts afresh.
func (t *Trip) Take() Loss {
	loss := t.loss
	if t.loss, t.worst = (Loss{}), 0; loss.Slowed == 0 {
		loss.Hop = Nowhere
	}
	return loss
}
