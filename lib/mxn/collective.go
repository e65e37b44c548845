package mxn

import (
	"fmt"

	"weft/machine/sim"
)

// A call is one collective call. The first rank to make it acts for the cohort.
type call struct {
	what    string
	first   *Part
	callers int

	acted      bool
	connection *Connection
	transfer   *Transfer
	err        error
	waiters    sim.Waiters
}

func (k *call) complete() bool { return k.callers == len(k.first.data.parts) }

func (k *call) WaitingFor() string {
	return fmt.Sprintf("a rank of %q that owns elements to %s", k.first.data.spec.Name, k.what)
}

// join returns the part's next collective call, which must be the same on every rank.
func (part *Part) join(what string) (*call, error) {
	d := part.data
	i := part.calls - d.callsMade
	if i == d.calls.Len() {
		d.calls.Push(&call{what: what, first: part})
	}
	k := *d.calls.At(i)
	if k.what != what {
		return nil, fmt.Errorf("collective calls differ: %v calls to %s, where rank %d called to %s", part, what, k.first.view.rank+1, k.what)
	}
	part.calls++
	if k.callers++; k.complete() {
		d.calls.Pop()
		d.callsMade++
	}
	return k, nil
}

// once runs act for a third party, or one time for all the ranks of a collective call.
func (c *Connection) once(p *sim.Process, by *Part, what string, act func(*call)) (*call, error) {
	if by == nil {
		k := &call{}
		act(k)
		return k, k.err
	}
	if err := by.checkCaller(p, c.ends[source].data, c.ends[destination].data); err != nil {
		return nil, err
	}
	k, err := by.join(fmt.Sprintf("%s %q", what, c.name))
	if err != nil {
		return nil, err
	}
	// Flow control never holds back a rank that owns nothing, so it would act too early.
	if !k.acted && by.Len() == 0 && c.routing.active > 0 && p != c.port.world.Main() {
		k.waiters.Wait(p, k, sim.Never)
	}
	if !k.acted {
		k.acted = true
		act(k)
		k.waiters.WakeAll()
	}
	return k, k.err
}

// checkCaller checks that p may act for the part, and that it is of one of the two objects.
func (part *Part) checkCaller(p *sim.Process, a, b *Data) error {
	if part.data != a && part.data != b {
		return fmt.Errorf("%v is on neither side of the connection", part)
	}
	if host := p.Host(); host != nil && !part.station.node.Hosts(p) {
		return fmt.Errorf("%v is on %s, but %s runs on %s", part, part.station.node.Name, p.Name(), host.Name())
	}
	return nil
}

// announce tells every node of the connection of a control call made on a
// node; later transfers wait there until the news arrives. Each node answers if answer is not nil.
func (c *Connection) announce(p *sim.Process, answer func()) bool {
	from := c.port.stations[p.Host()]
	if from == nil {
		return false
	}
	c.notices++
	for _, site := range c.sites {
		c.post(from, site.station, func() {
			site.heard++
			for _, m := range site.members {
				m.proceed()
			}
			if answer != nil {
				c.post(site.station, from, answer)
			}
		})
	}
	return true
}

func (c *Connection) post(from, to *station, arrive func()) {
	if from != to {
		c.counters.Control++
	}
	from.post(to, arrive)
}
