package flows

import (
	"math"
	"slices"
)

// A tally adds up the packets that can hold up a source's own, directly or by holding up one that does.
// While a packet waits, one at the end of such a chain is moving, so their costs together bound the wait.
type tally struct {
	*source
	// alive is the most packets of each flow that exist within the window.
	alive []float64
	// counted is how many of each flow's packets are in the tally, and dearest the most that one was charged.
	counted, dearest []float64
	// going is how many counted packets go on from each passage, and leaving the same for each wire.
	going   map[*passage]float64
	leaving []float64
	total   float64
}

// work bounds the time to deliver the source's packets that are released up to a time, if that takes no longer than window.
func (s *source) work(released, window float64) float64 {
	flows := len(s.flows)
	t := tally{
		source: s, alive: make([]float64, flows), counted: make([]float64, flows), dearest: make([]float64, flows),
		going: map[*passage]float64{}, leaving: make([]float64, len(s.wires)),
	}
	for _, f := range s.live {
		t.alive[f.index] = f.alive(window)
	}
	hidden := 0.0
	for _, p := range s.wire.passages {
		own := p.flow.releases(released)
		t.alive[p.flow.index] = max(t.alive[p.flow.index], own)
		t.going[p], t.leaving[s.wire.index] = own, t.leaving[s.wire.index]+own
		t.charge(p, own, p.whole-p.hidden)
		t.total, hidden = t.total+float64(own*(p.whole-p.hidden)), max(hidden, p.hidden)
	}
	for _, w := range s.reach[1:] {
		t.contend(w)
	}
	byFlow := 0.0
	for i, count := range t.counted {
		byFlow += float64(min(count, t.alive[i]) * t.dearest[i])
	}
	return min(t.total, byFlow) + hidden
}

// delivery is when a packet that comes last of those released up to a time is delivered, given that the work is done by then.
func (s *source) delivery(last *passage, released, done float64) float64 {
	unblocked := last.whole - min(last.prefetched, float64(s.machine.Hardware().RoutingDelay))
	for _, p := range s.wire.passages {
		ahead := p.flow.releases(released)
		if p == last {
			ahead--
		}
		unblocked += float64(ahead * (p.flow.characters()*s.wire.pace + s.wire.end))
	}
	return min(done, max(unblocked, done-last.prefetched), s.throughOneRouter(last, released, done))
}

func (t *tally) charge(p *passage, packets, cost float64) {
	if i := p.flow.index; packets > 0 {
		t.counted[i], t.dearest[i] = t.counted[i]+packets, max(t.dearest[i], cost)
	}
}

// contend counts the packets that can get a router's output before the counted ones that ask for it.
func (t *tally) contend(w *wire) {
	asking, requests := make([]float64, len(w.inputs)), 0.0
	for i, input := range w.inputs {
		for _, p := range input {
			t.going[p] = t.going[p.before()]
			asking[i] += t.going[p]
		}
		asking[i] = min(asking[i], t.leaving[input[0].before().wire.index])
		requests += asking[i]
	}
	t.leaving[w.index] = requests
	// Round-robin lets one packet from each other input go before each request.
	for i, input := range w.inputs {
		t.admit(input, requests-asking[i], func(p *passage) (float64, float64, bool) { return requests - asking[i], p.whole, true })
	}
	if first := w.passages[0]; first.hop+1 == len(first.flow.passages) {
		return // a node empties its buffer as fast as the link fills it
	}
	// Each request may also find the next router's buffer holding the tail of one packet, and whole ones behind that.
	fit := func(p *passage) float64 {
		return requests * (1 + math.Floor(float64(t.machine.Hardware().SwitchBuffer)/(float64(p.flow.Bytes)+1)))
	}
	shortest := slices.MinFunc(w.passages, shorter)
	t.admit(w.byRest, fit(shortest), func(p *passage) (float64, float64, bool) { return fit(p), p.rest, p.restMayWait })
}

// admit counts up to a number of packets from passages of one wire, which are sorted dearest first. Terms gives the
// most from one passage, what each costs, and whether it can be blocked further on. The dearest are charged, but any may be the ones that go on.
func (t *tally) admit(passages []*passage, most float64, terms func(*passage) (limit, cost float64, goesOn bool)) {
	unpaid, goingOn := most, 0.0
	for _, p := range passages {
		limit, cost, goesOn := terms(p)
		alive := t.alive[p.flow.index]
		packets := min(limit, alive)
		t.charge(p, packets, cost)
		t.total += float64(min(packets, unpaid) * cost)
		if unpaid -= min(packets, unpaid); goesOn {
			t.going[p], goingOn = min(t.going[p]+packets, alive), goingOn+packets
		}
	}
	t.leaving[passages[0].wire.index] += min(most, goingOn)
}
