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
	link       *link
	hop, place int32 // the flow's place among the link's users, unless it has lost it
	// load is the share of the hop that the flow takes when it is alone, and flowTime the link's when the leg began.
	load, flowTime float64
}

func (k *link) count(now units.Time, change int32) {
	k.flowTime += float64(float64(k.flows) * float64(now-k.since))
	k.flows, k.since = k.flows+change, now
}

// seat returns a flow's place among the users, and makes one if need be.
func (k *link) seat(f Flow, now units.Time) int {
	if i := k.find(f); i >= 0 {
		return i
	}
	return k.admit(f, now)
}

// Cross adds a hop to the next leg, which would take a share of it if it were alone.
func (t *Trip) Cross(hop int, load float64) {
	t.hops = append(t.hops, crossing{hop: int32(hop), load: load})
}

// UnderWay reports whether a leg has been entered and not left.
func (t *Trip) UnderWay() bool { return len(t.hops) > 0 }

// Enter starts a leg.
func (l *Ledger) Enter(t *Trip, f Flow) {
	now := l.world.Now()
	t.flow, t.since = f, now
	for i := range t.hops {
		c := &t.hops[i]
		if int(c.hop) >= len(l.links) || l.links[c.hop] == nil {
			l.renewLink(int(c.hop))
		}
		k := l.links[c.hop] // a leg needs nothing that is of one spell
		place := k.find(f)
		if place < 0 {
			place = k.admit(f, now)
		}
		k.count(now, 1)
		k.until[place], c.link, c.place, c.flowTime = units.Never, k, int32(place), k.flowTime
	}
}

// Leave ends a leg, if there is one, that would have taken some time alone. Narrowest is the hop that limits it now.
// That one is to blame if its crowd explains much of the delay, and otherwise the hop whose crowd explains most.
func (l *Ledger) Leave(t *Trip, alone units.Time, narrowest int) {
	now := l.world.Now()
	for i := range t.hops {
		k, place := t.hops[i].link, int(t.hops[i].place)
		if k.count(now, -1); k.users[place] != t.flow {
			place = k.seat(t.flow, now)
		}
		k.until[place] = now
	}
	if now-t.since > alone {
		t.blame(now-t.since, alone, narrowest)
	}
	t.hops = t.hops[:0]
}

func (t *Trip) blame(taken, alone units.Time, narrowest int) {
	slowed, blamed, most := taken-alone, Nowhere, 0.0
	for _, c := range t.hops {
		// With equal shares, a crowd of so many on average would stretch the leg by this factor.
		crowd := (c.link.flowTime - c.flowTime) / float64(taken)
		const barely = 1 + 1e-6
		if !(crowd > barely) {
			continue
		}
		stretch := float64(crowd * c.load)
		if int(c.hop) == narrowest && float64((stretch-1)*float64(alone)) >= float64(slowed)/4 {
			blamed = narrowest
			break
		}
		if stretch > most {
			blamed, most = int(c.hop), stretch
		}
	}
	if blamed == Nowhere {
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
