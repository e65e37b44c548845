package flows

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"weft/machine/dslink"
	"weft/machine/units"
)

// The bound counts in picoseconds, as floats, since its sums may pass any clock.

// shortestMean is the least that a stream's characters average, in data characters: an address, one byte and an EOP.
const shortestMean = float64(2*dslink.DataBits+dslink.ControlBits) / (3 * dslink.DataBits)

// timing is how long things take on a wire, at the worst.
type timing struct {
	token  float64 // a data character alone
	pace   float64 // with its share of the other direction's FCTs
	end    float64 // an EOP or an FCT
	delay  float64
	credit float64 // from room in the far buffer to the arrival of the character that takes it
}

// costs are the most time that a packet can spend moving, and so keeping others waiting.
type costs struct {
	// whole is from its grant of the passage's wire to its delivery.
	whole float64
	// rest is from when its EOP is in that wire's far buffer.
	rest float64
	// restMayWait says that its header can then still be short of the destination.
	restMayWait bool
	// These are for a passage from the source; see the methods of the same names.
	hidden, prefetched float64
}

func (n *network) findCosts() {
	fastest := math.Inf(1)
	for _, w := range n.wires {
		bit := float64(units.Second) / 8 / float64(w.link.Rate())
		w.token, w.end, w.delay = math.Ceil(dslink.DataBits*bit), math.Ceil(dslink.ControlBits*bit), float64(w.link.Delay())
		if w.pace = w.token; w.reverse != nil {
			w.pace += w.token / float64(n.machine.Hardware().FCTLimit)
		}
		w.credit = w.end + 2*w.delay + w.pace
		fastest = min(fastest, w.token)
	}
	for _, f := range n.live {
		for _, p := range f.passages {
			p.costs = n.costsOf(p, fastest)
		}
	}
	for _, w := range n.wires {
		w.sortPassages()
	}
}

func (w *wire) sortPassages() {
	w.byRest = slices.SortedStableFunc(slices.Values(w.passages), func(a, b *passage) int { return cmp.Compare(b.rest, a.rest) })
	for _, p := range slices.SortedStableFunc(slices.Values(w.passages), func(a, b *passage) int { return cmp.Compare(b.whole, a.whole) }) {
		i := slices.IndexFunc(w.inputs, func(input []*passage) bool { return input[0].input == p.input })
		if i < 0 {
			i, w.inputs = len(w.inputs), append(w.inputs, nil)
		}
		w.inputs[i] = append(w.inputs[i], p)
	}
}

// characters counts a flow's data characters, the address among them.
func (f *flow) characters() float64 { return float64(f.Bytes) + float64(len(f.header)) }

// slowest is the longest data character and the longest EOP on some passages.
func slowest(passages []*passage) (pace, end float64) {
	for _, p := range passages {
		pace, end = max(pace, p.wire.pace), max(end, p.wire.end)
	}
	return pace, end
}

// onward is a header's time from the end of its first character on a passage's wire to its arrival, less the waits.
func (n *network) onward(p *passage) float64 {
	time := p.wire.delay
	for _, next := range p.flow.passages[p.hop+1:] {
		time += float64(n.machine.Hardware().RoutingDelay) + next.wire.pace + next.wire.delay
	}
	return time
}

// spare is the least time for which a full router buffer can feed a wire, beyond the two FCTs' worth that may be unannounced.
func (n *network) spare(token float64) float64 {
	return float64(n.machine.Hardware().SwitchBuffer-2*dslink.CreditTokens) * shortestMean * token
}

func (n *network) costsOf(p *passage, fastest float64) (c costs) {
	f, ahead := p.flow, p.flow.passages[p.hop+1:]
	c.whole = n.streaming(p, fastest) + n.onward(p)
	if p.hop == 0 && len(ahead) > 0 {
		c.hidden, c.prefetched = n.hidden(p), n.prefetched(p)
	}
	room := float64(len(ahead) * n.machine.Hardware().SwitchBuffer)
	pace, end := slowest(ahead)
	c.rest, c.restMayWait = min(f.characters(), room)*pace+end+n.onward(p), f.characters() < room
	for _, next := range ahead {
		c.rest += next.wire.credit
	}
	return c
}

// streaming is how long a packet that nothing blocks can hold a wire: it goes at the pace of the slowest on its route.
func (n *network) streaming(p *passage, fastest float64) float64 {
	f, first, routing := p.flow, p.flow.passages[0].wire, float64(n.machine.Hardware().RoutingDelay)
	pace, end := slowest(f.passages)
	if p.hop == 0 {
		return first.pace + (f.characters()-1)*pace + end
	}
	// The packet in front may have left the body waiting for credit, on each wire behind.
	var starved float64
	for _, behind := range f.passages[1:p.hop] {
		starved += behind.wire.credit
	}
	if n.spare(fastest) < first.credit {
		return f.characters()*pace + end + starved + first.credit
	}
	// If not, the body was coming in while the header was routed.
	lead := min(routing, n.spare(fastest)-first.credit)
	onward, _ := slowest(f.passages[1:])
	return max(f.characters()*onward, (f.characters()-1)*pace+onward-lead) + end + starved
}

// hidden is the part of a packet's time that those queued behind it at its source do not feel,
// since they go on filling the router's buffer meanwhile.
func (n *network) hidden(p *passage) float64 {
	routing, source := float64(n.machine.Hardware().RoutingDelay), p.wire
	if n.spare(source.token) < routing+source.pace+source.credit {
		return 0
	}
	return routing + source.delay + min(source.pace, p.flow.passages[1].wire.pace)
}

// prefetched is the least that a packet from a slow link makes up of any wait, since the router's buffer fills meanwhile.
func (n *network) prefetched(p *passage) float64 {
	source := p.wire
	onward, _ := slowest(p.flow.passages[1:])
	stored := float64(n.machine.Hardware().SwitchBuffer - dslink.CreditTokens)
	shortest := slices.MinFunc(source.passages, shorter).flow
	markers := math.Ceil(stored / float64(shortest.Bytes+2))
	refill := (stored-markers)*source.pace - source.credit - source.pace - float64(n.machine.Hardware().RoutingDelay)
	return max(0, min((p.flow.characters()-1)*(source.pace-onward), refill))
}

func shorter(a, b *passage) int { return cmp.Compare(a.flow.Bytes, b.flow.Bytes) }

// flaw is why the bound cannot be trusted on a wire, or "".
func (n *network) flaw(w *wire) string {
	h := n.machine.Hardware()
	if window := min(h.MaxCredit, h.SwitchBuffer, h.NodeBuffer); float64(dslink.CreditTokens+1)*w.pace+w.credit > float64(window)*w.token {
		return fmt.Sprintf("%s is so long that it waits for credit", w.link.Name())
	}
	if w.link.Noisy() {
		return fmt.Sprintf("%s has bit errors", w.link.Name())
	}
	for _, p := range w.passages {
		if p.priority != w.passages[0].priority {
			return fmt.Sprintf("%s serves packets by priority, and the bound is for round-robin", w.name)
		}
	}
	return ""
}

// load is the share of the wire's time that its flows need, FCTs apart.
func (w *wire) load() (share float64) {
	for _, p := range w.passages {
		share += (float64(p.flow.Bytes+1)*w.token + w.end) / float64(p.flow.Period)
	}
	return share
}
