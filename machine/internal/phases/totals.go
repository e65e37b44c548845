package phases

import (
	"cmp"
	"maps"
	"slices"

	"weft/machine/probe"
	"weft/machine/units"
)

const (
	// A phase is late if it lost one part in this many of its length.
	lateFrom = 20
	// A link sets the pace if its message arrived within one part in this many of the loss, before the end.
	paceWithin = 5
	// The senders of a spell start together if most do within one part in this many of its length.
	togetherWithin = 4
	// Those that do not still make a phase, if there are this many, they are three quarters of all the senders, and each sends as often.
	fewestRagged = 4

	mostPhases, mostLinksOfAPhase = 4096, 4
)

type totals struct {
	// ragged counts the spells that are no phases, and lastAlone is the latest node to have had one to itself.
	count, ragged, late, lastAlone int
	length, raggedLength, lost     units.Time
	rhythm                         rhythm
	costs                          map[int]cost // by hop
	first                          []phase
	// origin is the first link to have slowed a phase whose steps overlap.
	origin *sharing
}

// cost is what a link has cost. Sharing is that of the phase in which its part was greatest.
type cost struct {
	phases      int
	lost, worst units.Time
	sharing     sharing
}

type phase struct {
	probe.Phase
	links []sharing
}

func (s *spell) isPhase(senders int) bool {
	if s.others > 2*len(s.starts) && s.lostAlongChains() == 0 {
		return false // a stream of messages that do not wait for each other
	}
	together := s.starts[len(s.starts)/2]-s.starts[0] <= (s.end-s.starts[0])/togetherWithin
	return together || len(s.starts) >= fewestRagged && 4*len(s.starts) >= 3*senders && s.messages == s.steps*len(s.starts)
}

// add counts a spell of a network on which so many nodes have sent.
func (t *totals) add(s *spell, senders int) {
	if len(s.starts) < 2 {
		if s.opener != t.lastAlone { // one that is alone again and again is handing out the work
			t.ragged, t.lastAlone = t.ragged+1, s.opener
		}
		return
	}
	if !s.isPhase(senders) {
		t.ragged, t.raggedLength = t.ragged+1, t.raggedLength+s.end-s.starts[0]
		return
	}
	t.count++
	p := probe.Phase{Number: t.count, Start: s.starts[0], Length: s.end - s.starts[0], Lost: s.end - s.unshared}
	t.length += p.Length
	t.rhythm.add(p.Start, p.Length)
	alongChains := s.lostAlongChains()
	chained := alongChains > 2*p.Lost
	if chained {
		p.Lost = alongChains
	}
	if p.Lost == 0 || p.Lost < p.Length/lateFrom {
		return
	}
	if !chained {
		t.blame(p, s.lastToArrive(p.Lost), func(*link) float64 { return 1 })
		return
	}
	if t.origin == nil {
		t.origin = new(s.origin.clone())
	}
	links := slices.Clone(s.blamed)
	slices.SortStableFunc(links, func(a, b *link) int { return cmp.Compare(b.slowed, a.slowed) })
	t.blame(p, links, func(k *link) float64 { return float64(k.slowed) })
}

// lastToArrive lists the links that set the pace of a phase which lost so much, that of its last message first.
func (s *spell) lastToArrive(lost units.Time) []*link {
	pace := slices.DeleteFunc(s.blamed, func(k *link) bool {
		return k.late.arrived < s.end-lost/paceWithin || k.late.lost < lost/paceWithin
	})
	slices.SortFunc(pace, func(a, b *link) int {
		return cmp.Or(cmp.Compare(b.late.arrived, a.late.arrived), cmp.Compare(a.hop(), b.hop()))
	})
	return pace
}

// blame divides a late phase's loss among some links, by their weights.
func (t *totals) blame(late probe.Phase, links []*link, weight func(*link) float64) {
	if len(links) == 0 {
		return
	}
	t.late, t.lost, late.LinkCount = t.late+1, t.lost+late.Lost, len(links)
	p, left, weights := phase{Phase: late}, late.Lost, 0.0
	for _, k := range links {
		weights += weight(k)
	}
	for i, k := range links {
		part, c := left, t.costs[k.hop()]
		if i < len(links)-1 {
			part = min(left, units.Time(float64(late.Lost)*weight(k)/weights))
		}
		if left, c.phases, c.lost = left-part, c.phases+1, c.lost+part; part > c.worst || c.phases == 1 {
			c.worst, c.sharing = part, k.sharing.clone()
		}
		if t.costs[k.hop()] = c; i < mostLinksOfAPhase && len(t.first) < mostPhases {
			p.links = append(p.links, k.sharing.clone())
			p.links[i].lost = part
		}
	}
	if len(t.first) < mostPhases {
		t.first = append(t.first, p)
	}
}

// Phases reports on the traffic so far. A spell that has not ended counts only if its steps overlap, since then it may never end.
func (l *Ledger) Phases() probe.Phases {
	all, t := probe.Phases{}, l.totals
	if s := &l.spell; s.underWay > 0 && s.lostAlongChains() > 2*(s.end-s.unshared) {
		t.costs, t.first = maps.Clone(t.costs), slices.Clip(t.first)
		t.add(s, l.senders)
	}
	if l.worst != nil {
		all.Slowed, all.Slowest = l.slowed/l.taken, l.describe(l.worst.sharing, 0, 0)
	}
	if t.ragged > t.count+1 || t.raggedLength > t.length { // the rest look like phases only by chance
		return all
	}
	all.Count, all.Late, all.Length, all.Lost, all.InTurn = t.count, t.late, t.length, t.lost, t.rhythm.inTurn()
	if t.origin != nil {
		all.Origin = new(l.describe(*t.origin, 0, 0))
	}
	for _, hop := range slices.Sorted(maps.Keys(t.costs)) {
		c := t.costs[hop]
		all.Links = append(all.Links, l.describe(c.sharing, c.phases, c.lost))
	}
	slices.SortStableFunc(all.Links, func(a, b probe.SharedLink) int { return cmp.Compare(b.Lost, a.Lost) })
	for _, p := range t.first {
		for _, s := range p.links {
			p.Links = append(p.Links, l.describe(s, 1, s.lost))
		}
		all.First = append(all.First, p.Phase)
	}
	return all
}

func (l *Ledger) describe(s sharing, phases int, lost units.Time) probe.SharedLink {
	shared, flows := probe.SharedLink{Name: l.hopName(s.hop), Phases: phases, Lost: lost, Others: s.others}, slices.Clone(s.flows)
	slices.SortFunc(flows[1:], func(a, b Flow) int { return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To)) })
	shared.OneReceiver = len(flows) > 1 && !slices.ContainsFunc(flows, func(f Flow) bool { return f.To != flows[0].To })
	for _, f := range flows {
		shared.Flows = append(shared.Flows, l.nodeName(int(f.From))+" to "+l.nodeName(int(f.To)))
	}
	return shared
}
