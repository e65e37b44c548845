package phases

import (
	"cmp"
	"slices"

	"weft/machine/probe"
	"weft/machine/units"
)

const (
	// A phase is late if it lost one part in this many of its length.
	lateFrom = 20
	// A link sets the pace if its message arrived within one part in this many of the loss, before the end.
	paceWithin = 5
	// A spell is a phase if most of its senders start within one part in this many of its length.
	togetherWithin = 4

	mostPhases, mostLinksOfAPhase = 4096, 4
)

type totals struct {
	// ragged counts the spells of several senders that are no phases.
	count, ragged, late int
	length, lost        units.Time
	blamed              []*link
	first               []phase
}

// cost is what a link has cost. Sharing is that of the phase in which its part was greatest.
type cost struct {
	phases      int
	lost, worst units.Time
	sharing     sharing
}

type sharing struct {
	hop    int
	flows  []Flow
	others bool
}

type phase struct {
	probe.Phase
	links []sharing
}

func (t *totals) add(s *spell) {
	if len(s.starts) < 2 {
		return
	}
	start := s.starts[0]
	length, lost := s.end-start, s.end-s.unshared
	if s.starts[len(s.starts)/2]-start > length/togetherWithin {
		t.ragged++
		return
	}
	if t.count, t.length = t.count+1, t.length+length; lost == 0 || lost < length/lateFrom {
		return
	}
	pace := slices.DeleteFunc(s.blamed, func(k *link) bool {
		return k.late.arrived < s.end-lost/paceWithin || k.late.lost < lost/paceWithin
	})
	if len(pace) == 0 {
		return
	}
	t.late, t.lost = t.late+1, t.lost+lost
	p := phase{Phase: probe.Phase{Number: t.count, Start: start, Length: length, Lost: lost, LinkCount: len(pace)}}
	slices.SortFunc(pace, func(a, b *link) int {
		return cmp.Or(cmp.Compare(b.late.arrived, a.late.arrived), cmp.Compare(a.hop, b.hop))
	})
	for i, k := range pace {
		part := lost / units.Time(len(pace)-i)
		if k.cost.phases == 0 {
			t.blamed = append(t.blamed, k)
		}
		if lost, k.cost.phases, k.cost.lost = lost-part, k.cost.phases+1, k.cost.lost+part; part > k.cost.worst || k.cost.phases == 1 {
			k.cost.worst, k.cost.sharing = part, k.sharing()
		}
		if i < mostLinksOfAPhase && len(t.first) < mostPhases {
			p.links = append(p.links, k.sharing())
		}
	}
	if len(t.first) < mostPhases {
		t.first = append(t.first, p)
	}
}

// sharing lists the link's late flow, and then those that used the link while it was under way.
func (k *link) sharing() sharing {
	s := sharing{hop: k.hop, flows: []Flow{k.late.Flow}, others: k.crowded > k.late.posted}
	for _, u := range k.users {
		if u.Flow != k.late.Flow && u.until > k.late.posted {
			s.flows = append(s.flows, u.Flow)
		}
	}
	slices.SortFunc(s.flows[1:], func(a, b Flow) int { return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To)) })
	return s
}

// Phases reports the phases that have ended. Where most spells are ragged, the rest look like phases only by chance, and there are none.
func (l *Ledger) Phases() probe.Phases {
	t := &l.totals
	if t.ragged > t.count {
		return probe.Phases{}
	}
	all := probe.Phases{Count: t.count, Late: t.late, Length: t.length, Lost: t.lost}
	for _, k := range t.blamed {
		all.Links = append(all.Links, l.describe(k.cost.sharing, k.cost.phases, k.cost.lost))
	}
	slices.SortStableFunc(all.Links, func(a, b probe.SharedLink) int { return cmp.Compare(b.Lost, a.Lost) })
	for _, p := range t.first {
		for _, s := range p.links {
			p.Links = append(p.Links, l.describe(s, 1, p.Lost/units.Time(p.LinkCount)))
		}
		all.First = append(all.First, p.Phase)
	}
	return all
}

func (l *Ledger) describe(s sharing, phases int, lost units.Time) probe.SharedLink {
	shared := probe.SharedLink{Name: l.hopName(s.hop), Phases: phases, Lost: lost, Others: s.others}
	for _, f := range s.flows {
		shared.Flows = append(shared.Flows, l.nodeName(int(f.From))+" to "+l.nodeName(int(f.To)))
	}
	return shared
}
