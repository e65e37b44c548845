package flows

import (
	"cmp"
	"math"
	"slices"
)

// A batch is some packets with the same cost.
type batch struct{ packets, cost float64 }

// throughOneRouter is a closer form of delivery, for a source whose packets all leave the network at its own router.
// The router's buffer fills during a wait, so each packet that waits makes up its prefetched time. It is
// infinite for any other source.
func (s *source) throughOneRouter(last *passage, released, window float64) float64 {
	// The last packet makes up its routing delay whether or not it waits.
	anyway := min(last.prefetched, float64(s.machine.Hardware().RoutingDelay))
	moving, hidden, madeUp := 0.0, 0.0, map[*wire][]batch{}
	for _, p := range s.wire.passages {
		if len(p.flow.passages) != 2 {
			return math.Inf(1)
		}
		packets, output := p.flow.releases(released), p.flow.passages[1].wire
		moving, hidden = moving+float64(packets*(p.whole-p.hidden)), max(hidden, p.hidden)
		if p == last {
			packets--
			madeUp[output] = append(madeUp[output], batch{1, p.prefetched - anyway})
		}
		madeUp[output] = append(madeUp[output], batch{packets, p.prefetched})
	}
	total := moving + hidden - anyway
	for _, output := range s.reach[1:] {
		total += netWait(madeUp[output], s.rivalsAt(output, window))
	}
	return total
}

// rivalsAt lists the packets that each other input can have for an output within a window, dearest first.
func (s *source) rivalsAt(output *wire, window float64) (inputs [][]batch) {
	for _, input := range output.inputs {
		if input[0].before().wire == s.wire {
			continue
		}
		var rivals []batch
		for _, p := range input {
			rivals = append(rivals, batch{p.flow.alive(window), p.whole})
		}
		inputs = append(inputs, rivals)
	}
	return inputs
}

// netWait is the most that packets can lose at one output. Each that waits does so for one packet from every
// input, and makes up its own cost. The dearest rivals go with the packets that make up least. It consumes its arguments.
func netWait(own []batch, inputs [][]batch) (lost float64) {
	slices.SortFunc(own, func(a, b batch) int { return cmp.Compare(a.cost, b.cost) })
	for len(own) > 0 {
		packets, each := own[0].packets, -own[0].cost
		for _, rivals := range inputs {
			if len(rivals) > 0 {
				packets, each = min(packets, rivals[0].packets), each+rivals[0].cost
			}
		}
		if each <= 0 {
			break
		}
		lost, own = lost+float64(packets*each), without(own, packets)
		for i := range inputs {
			inputs[i] = without(inputs[i], packets)
		}
	}
	return lost
}

// without takes packets from the first of some batches.
func without(batches []batch, packets float64) []batch {
	if len(batches) == 0 {
		return nil
	}
	if batches[0].packets -= packets; batches[0].packets <= 0 {
		return batches[1:]
	}
	return batches
}
