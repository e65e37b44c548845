package flows

import (
	"cmp"
	"slices"

	"weft/machine/units"
	"weft/machine/wormhole"
)

// A wait is time for which one packet kept another from a wire, or from the front of a buffer.
type wait struct {
	culprit  *packet
	where    string
	from, to units.Time
}

// A log holds the waits of every packet in a run.
type log struct {
	waits map[*packet][]wait
	sent  [][]wait // by wire, each packet's time on a node's link
}

func (s *search) result(f *flow) (Result, error) {
	worst := s.worst[f.index]
	r := Result{Flow: f.Name, Verdict: Unproven, NoBound: f.noBound, Lost: cmp.Or(f.noRoute, worst.lost)}
	if r.Lost == "" {
		r.Observed = worst.latency
	}
	if f.bound != units.Never {
		r.Bound = f.bound
	}
	switch {
	case r.Lost != "" || r.Observed > f.Deadline:
		r.Verdict = Missed
	case f.bound <= f.Deadline:
		r.Verdict = Guaranteed
	}
	if worst.trial != nil {
		r.Blocks = s.blame(f, worst)
	}
	return r, s.err
}

// blame lists what a flow's slowest packet waited for.
func (s *search) blame(f *flow, worst record) []Block {
	if worst.log == nil {
		worst.log = s.logRun(worst.trial)
	}
	sent := worst.log.sent[f.passages[0].wire.index]
	place := slices.IndexFunc(sent, func(w wait) bool { return w.culprit.stream.flow == f && w.culprit.serial == worst.serial })
	if place < 0 {
		return nil
	}
	return worst.log.chain(sent[place].culprit, sent[:place])
}

// logRun makes a run again, and watches it.
func (s *search) logRun(run *trial) *log {
	l := &log{waits: map[*packet][]wait{}, sent: make([][]wait, len(s.wires))}
	s.rehearse(run.plan, run.budget, func(p *play) {
		p.started = func(out *wormhole.Packet) {
			k := out.Tag.(*packet)
			source, now := k.stream.flow.passages[0].wire, p.world.Now()
			sent := append(l.sent[source.index], wait{culprit: k, from: now, to: now})
			if l.sent[source.index] = sent; len(sent) > 1 {
				sent[len(sent)-2].to = now
			}
		}
		p.machine.Network().OnBlock(func(b wormhole.Block) {
			if culprit, ok := b.Culprit.(*packet); ok {
				victim := b.Victim.(*packet)
				l.waits[victim] = append(l.waits[victim], wait{culprit, b.Where.String(), b.From, b.To})
			}
		})
	})
	return l
}

// chain lists a packet's waits, for those in front at its source and in the network, then those of its
// culprits while they held it up, and so on. Waits of the same flows at one place are added.
func (l *log) chain(first *packet, inFront []wait) []Block {
	const deepest = 8
	var blocks []Block
	inFront = slices.Clone(inFront)
	queue := "the queue of " + first.stream.flow.passages[0].wire.name
	for i := range inFront {
		inFront[i].where = queue
	}
	victims := []wait{{culprit: first, from: first.released, to: units.Never}}
	for depth := 0; depth < deepest && len(victims) > 0; depth++ {
		var culprits []wait
		for _, victim := range victims {
			for _, w := range append(inFront, l.waits[victim.culprit]...) {
				if w.from, w.to = max(w.from, victim.from), min(w.to, victim.to); w.from < w.to {
					culprits = append(culprits, w)
					blocks = addBlock(blocks, Block{victim.culprit.stream.flow.Name, w.culprit.stream.flow.Name, w.where, w.to - w.from})
				}
			}
		}
		victims, inFront = culprits, nil
	}
	return blocks
}

func addBlock(blocks []Block, b Block) []Block {
	for i, old := range blocks {
		if old.Victim == b.Victim && old.Culprit == b.Culprit && old.Where == b.Where {
			blocks[i].Duration += b.Duration
			return blocks
		}
	}
	return append(blocks, b)
}
