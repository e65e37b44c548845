package federate_test

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"weft/lib/federate"
	"weft/lib/internal/rig"
	"weft/machine/fabric"
	"weft/machine/sim"
)

const (
	endOfTime     = 30
	mostLookahead = 4
)

// token is an event of the model.
type token struct {
	time         float64
	topic        string
	from, member int
	sentAt       float64
}

// model is one federate's behaviour. Each token stirs its state, so one that is lost, late or out of order changes all that follows.
type model struct {
	cast      *cast
	index     int
	state     uint64
	listening float64 // since when it has subscribed to the news, or -1
	log       []token
}

// world is what a model acts on: a federate, or the sequential reference.
type world interface {
	now() float64
	lookahead() float64
	send(t token)
	setLookahead(lookahead float64)
	listen(on bool)
}

func (m *model) draw(n int) int {
	m.state = rand.NewPCG(m.state, 7).Uint64()
	return int(m.state % uint64(n))
}

func (m *model) emit(w world, topic string) {
	w.send(token{w.now() + w.lookahead() + float64(m.draw(3)), topic, m.index, m.draw(len(m.cast.teams[m.index])), w.now()})
}

func (m *model) begin(w world) {
	for range 3 {
		m.emit(w, nameOf(m.draw(len(m.cast.teams))))
	}
}

func (m *model) take(w world, batch []token) {
	// Only news that was sent after the subscription, in every legal run, may count.
	batch = slices.DeleteFunc(batch, func(t token) bool { return t.topic == "news" && t.sentAt <= m.listening+mostLookahead })
	for _, t := range batch {
		m.log, m.state = append(m.log, t), m.state+uint64(t.time)*64+uint64(8*t.from+t.member)
		if t.topic == "news" {
			continue
		}
		m.emit(w, nameOf(m.draw(len(m.cast.teams))))
		switch dice := m.draw(8); {
		case dice < 2:
			w.setLookahead(float64(1 + m.draw(mostLookahead)))
		case dice < 4:
			m.emit(w, "news")
		case dice == 4 && !m.cast.lbts.Topology && m.listening < 0: // with a topology, a publisher may be any way ahead
			m.listening = w.now()
			w.listen(true)
		case dice == 5 && m.listening >= 0 && m.draw(3) == 0:
			m.listening = -1
			w.listen(false)
		}
	}
}

// plain is a federate of the reference, which is one loop over a list of tokens.
type plain struct {
	pending          *[]token
	time, delay, low float64
}

func (p *plain) now() float64       { return p.time }
func (p *plain) lookahead() float64 { return max(p.delay, p.low-p.time) }
func (p *plain) send(t token)       { *p.pending = append(*p.pending, t) }
func (p *plain) listen(bool)        {}
func (p *plain) setLookahead(lookahead float64) {
	p.low, p.delay = p.time+p.lookahead(), lookahead
}

func (c *cast) newModel(index int) *model {
	return &model{cast: c, index: index, state: c.seed<<8 + uint64(index), listening: -1}
}

// sequential returns each federate's log. The victim does nothing after its last time.
func (c *cast) sequential(victim int, last float64) [][]token {
	var pending []token
	models, worlds, logs := make([]*model, len(c.teams)), make([]*plain, len(c.teams)), make([][]token, len(c.teams))
	for i := range models {
		models[i], worlds[i] = c.newModel(i), &plain{pending: &pending, delay: 2}
		models[i].begin(worlds[i])
	}
	for time := 1.0; time <= endOfTime; time++ {
		for i, m := range models {
			batch := slices.DeleteFunc(slices.Clone(pending), func(t token) bool {
				return t.time != time || t.topic != nameOf(i) && (t.topic != "news" || m.listening < 0)
			})
			slices.SortStableFunc(batch, func(a, b token) int { return cmp.Or(a.from-b.from, a.member-b.member) })
			if worlds[i].time = time; i != victim || time <= last {
				m.take(worlds[i], batch)
			}
			logs[i] = m.log
		}
	}
	return logs
}

type coupled struct{ *actor }

func (a coupled) now() float64       { return a.Now() }
func (a coupled) lookahead() float64 { return a.Lookahead() }
func (a coupled) setLookahead(lookahead float64) {
	rig.Must(0, a.SetLookahead(a.Process, lookahead))
}

func (a coupled) send(t token) {
	if t.member == a.member {
		rig.Must(a.Send(a.Process, t.topic, t.time, fabric.Message{Data: fmt.Sprint(t.sentAt)}))
	}
}

func (a coupled) listen(on bool) {
	if on {
		rig.Must(0, a.Subscribe(a.Process, "news"))
	} else {
		rig.Must(0, a.Unsubscribe(a.Process, "news"))
	}
}

// milestone is something to do on reaching a time.
type milestone struct {
	time float64
	act  func()
}

func ignoring(expected, err error) error {
	if errors.Is(err, expected) {
		return nil
	}
	return err
}

func (c *cast) play(a *actor, until float64, next milestone) *model {
	a.options.Lookahead, a.options.Subscribe, a.options.Publish = 2, []string{nameOf(a.index)}, []string{"news"}
	for i := range c.teams {
		a.options.Publish = append(a.options.Publish, nameOf(i))
	}
	rig.Must(0, a.join())
	m := c.newModel(a.index)
	for m.begin(coupled{a}); a.Now() < until; a.pause(40) {
		_, events, err := a.Advance(a.Process, federate.Request{Time: min(until, next.time), NextEvent: true}, sim.Never)
		var batch []token
		for _, e := range rig.Must(events, err) {
			from := rig.Must(strconv.Atoi(e.Federate[1:]))
			batch = append(batch, token{e.Time, e.Topic, from, slices.Index(c.teams[from], e.From.ID-1), rig.Must(strconv.ParseFloat(e.Data.Data, 64))})
		}
		if m.take(coupled{a}, batch); a.Now() == next.time {
			next.act()
			next.time = endOfTime + 1
		}
	}
	return m
}

// In a third of the runs one federate stops part way, without resigning, and the others go on once it has been evicted.
func TestEveryNodeSeesWhatASequentialRunDoes(t *testing.T) {
	tokens, news := 0, 0
	forSeeds(t, 90, 15, func(t *testing.T, seed uint64, live bool) error {
		c, r := newCast(seed, live)
		victim, last := -1, float64(1+r.IntN(endOfTime/2))
		if seed/3%3 == 1 {
			victim = r.IntN(len(c.teams))
		}
		want := c.sequential(victim, last)
		for _, t := range slices.Concat(want...) {
			if tokens++; t.topic == "news" {
				news++
			}
		}
		heir := (victim + 1) % len(c.teams)
		return c.run(t, func(*fabric.Node) {}, func(a *actor) error {
			// The victim's last stamp is before quiet. Once the heir is granted that time, all its events have arrived.
			until, quiet := float64(endOfTime), last+mostLookahead+2.5
			after := milestone{endOfTime, func() {}}
			if a.index == heir && victim >= 0 {
				after = milestone{quiet, func() { rig.Must(0, a.Evict(a.Process, nameOf(victim))) }}
			}
			if a.index == victim {
				until = last
			}
			if got := c.play(a, until, after).log; !slices.Equal(got, want[a.index]) {
				return fmt.Errorf("%s got\n%v, but a sequential run gives\n%v", nameOf(a.index), got, want[a.index])
			}
			if a.index == victim {
				return ignoring(federate.ErrEvicted, a.SetLookahead(a.Process, mostLookahead+3))
			}
			return a.Resign(a.Process)
		})
	})
	if t.Log(tokens, news); tokens < 200 || news < 20 {
		t.Errorf("only %d tokens were handled, %d of them news", tokens, news)
	}
}
