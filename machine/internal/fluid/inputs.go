package fluid

// An input is the flows that come to a lane by one hop.
type input struct{ load, backlog float64 }

// inputs numbers those that an audit meets.
type inputs struct {
	all     []input
	numbers map[inputKey]int32
}

type inputKey struct{ lane, hop int32 }

func (in *inputs) number(lane, hop int) int32 {
	key := inputKey{int32(lane), int32(hop)}
	number, known := in.numbers[key]
	if !known {
		number, in.all = int32(len(in.all)), append(in.all, input{})
		in.numbers[key] = number
	}
	return number
}

// backlog is 0 for an input that the audit has not met.
func (in *inputs) backlog(lane, hop int) float64 {
	if number, known := in.numbers[inputKey{int32(lane), int32(hop)}]; known {
		return in.all[number].backlog
	}
	return 0
}

// findInputs starts an audit, in all of whose steps each connection waits at the same one.
func (a *auditor) findInputs() {
	in := &a.inputs
	// Clearing a map costs as much as it has ever held.
	if in.numbers == nil || cap(in.all) > 16*len(a.engine.busy)+64 {
		*in = inputs{numbers: map[inputKey]int32{}}
	}
	clear(in.numbers)
	in.all = in.all[:0]
	for _, c := range a.audited {
		if s := &c.shadow; s.at != nil && a.engine.Classes[c.class].Lossless {
			s.waitsIn = in.number(s.at.ID, s.input)
		}
	}
}

// A turn is a connection's use of a lane that would serve its inputs in turn.
type turn struct {
	lane, input int32
	first       bool // of that input
}

// findTurns lists a connection's, and adds its rate to their loads.
func (a *auditor) findTurns(c *connection) {
	s, parts := &c.shadow, c.route.Parts
	s.firstTurn = int32(len(a.turns))
	for i := 1; i < len(parts) && s.rate > 0 && !c.route.Forks; i++ {
		hop := parts[i].Hop
		l := &a.lanes[hop]
		if !l.turns || int(l.class) != c.class {
			continue
		}
		number := s.waitsIn
		if s.at != &a.engine.lanes[hop] {
			number = a.inputs.number(hop, parts[i-1].Hop)
		}
		in := &a.inputs.all[number]
		if a.turns = append(a.turns, turn{int32(hop), number, in.load == 0}); in.load == 0 {
			l.inputs++
		}
		in.load, l.load = in.load+s.rate, l.load+s.rate
	}
	s.endTurn = int32(len(a.turns))
}

// takeTurns works out what such lanes would give to each input.
func (a *auditor) takeTurns() {
	for _, t := range a.turns {
		if l, in := &a.lanes[t.lane], &a.inputs.all[t.input]; t.first && (in.backlog > 0 || in.load > l.load/float64(l.inputs)) {
			l.busy, l.left = l.busy+1, l.left+in.load
		}
	}
}
