package mxn

import (
	"math/rand/v2"
	"slices"
	"testing"

	"weft/machine/fabric"
	"weft/machine/sim"
)

// A postbag stands for the wires between stations that share no memory. Nothing here runs a world or reads a clock.
type postbag struct {
	ports  []*Port
	queue  []sealed
	sent   []sealed
	failed error
}

type sealed struct {
	from int
	letter
}

type postman struct {
	*postbag
	from int
}

func (p postman) post(to int, e envelope) {
	s := sealed{p.from, p.ports[p.from-1].seal(to, e)}
	p.queue, p.sent = append(p.queue, s), append(p.sent, s)
}

func (p postman) ship(j *job) {
	for k := j.nextParcel(); k != nil; k = j.nextParcel() {
		j.leaving = nil
		p.post(j.address(k))
	}
}

func newPostbag(t testing.TB) *postbag {
	b := &postbag{ports: apartPorts(newRig(t, 1, 3, 0).machine)}
	for i, port := range b.ports {
		port.self.courier = postman{b, i + 1}
	}
	return b
}

func (b *postbag) hand(s sealed) {
	m, err := decodeMessage(s.message.Value)
	if port := b.ports[s.to-1]; err == nil {
		err = port.self.receive(envelope{message: m, from: s.from, data: s.message.Data})
		port.settle()
	}
	if err != nil {
		b.failed = err
	}
}

// deliver hands over every message, in any order that keeps that of each pair of nodes.
func (b *postbag) deliver(r *rand.Rand, before func(sealed)) {
	for len(b.queue) > 0 {
		picked := b.queue[r.IntN(len(b.queue))]
		i := slices.IndexFunc(b.queue, func(s sealed) bool { return s.from == picked.from && s.to == picked.to })
		next := b.queue[i]
		b.queue = slices.Delete(b.queue, i, i+1)
		before(next)
		b.hand(next)
	}
}

// perform plays one main script on each node, and calls deliver between its acts. It uses every kind of message.
// The source is on the first two nodes and the destination on the third. It returns the destination's cells after the first transfer.
func (b *postbag) perform(t testing.TB, deliver func()) (arrived []float64) {
	var objects [3][2]*Data
	var connections [3]*Connection
	var transfers [3]*Transfer
	nodes, main := b.ports[0].machine.Nodes(), b.ports[0].world.Main()
	act := func(each func(i int, port *Port, part *Part)) {
		for i, port := range b.ports {
			var part *Part
			if d := objects[i][i/2]; d != nil {
				part = d.ranks().parts[i%2]
			}
			each(i, port, part)
		}
		deliver()
	}
	act(func(i int, port *Port, _ *Part) {
		objects[i][source] = port.actor(main, nil).registerAlike(DataSpec{Name: "a", Layout: row(t, 4, 2), Nodes: nodes[:2], Type: Float64, Access: ReadWrite, Synch: true})
		objects[i][destination] = port.actor(main, nil).registerAlike(DataSpec{Name: "b", Layout: row(t, 4, 1), Nodes: nodes[2:], Type: Float64, Access: ReadWrite})
		pace := Pace{Every: 1, Count: OwnTime, Start: new(0.0)}
		connections[i] = must(port.Connect(main, nil, ConnectionSpec{From: objects[i][0], To: objects[i][1], Terms: Terms{From: pace, To: pace}}, sim.Never))
		transfers[i] = must(connections[i].Request(main, nil))
		port.actor(main, nil).consult(lookup{All: true})
	})
	act(func(i int, port *Port, part *Part) {
		if cells, ok := part.Storage().([]float64); ok && part.SetTime(0) == nil {
			stamp(cells, i+1)
		}
		_ = part.ReadyBegin(main) // under the fuzzer it may be refused
		port.actor(main, nil).peek(func() { transfers[i].watch(port.actor(main, nil)) })
	})
	act(func(i int, port *Port, part *Part) {
		if cells, ok := part.Storage().([]float64); ok && i == 2 && !part.held() {
			arrived = slices.Clone(cells)
		}
		if !part.held() {
			_, _ = part.ReadyEnd(main, 0, sim.Never)
		}
		if i < 2 {
			next := part.data.spec
			next.Layout, next.Nodes = row(t, 4, 3), nodes
			forms := []objectForm{part.data.form(), port.intern(port.self.newID(), next, false).form()}
			part.join(0, &call{Verb: toRebalance, Objects: forms, Clock: &clock{Iteration: 1}, Standings: part.standings()}, nil, nil)
			port.settle()
		}
	})
	act(func(i int, port *Port, _ *Part) {
		if i == 0 {
			connections[i].release(actor{station: port.self, process: main})
		}
	})
	return arrived
}

func TestStationsNeedNoClock(t *testing.T) {
	for seed := range cases(100) {
		b, r := newPostbag(t), rand.New(rand.NewPCG(uint64(seed), 1))
		twice := func(s sealed) { // as after a crash
			if must(decodeMessage(s.message.Value)).betweenRanks() && r.IntN(3) == 0 {
				b.hand(s)
			}
		}
		arrived := b.perform(t, func() { b.deliver(r, twice) })
		var flow [3]int
		for _, s := range b.sent {
			m := must(decodeMessage(s.message.Value))
			for i, l := range []*leg{m.Clear, m.Elements, m.Ack} {
				if l != nil {
					flow[i]++
				}
			}
			if m.Elements == nil && m.Load == nil && s.message.Size() != 16 {
				t.Fatalf("%+v has %v", m, s.message.Size())
			}
		}
		if b.failed != nil || !slices.Equal(arrived, []float64{1, 1, 2, 2}) || flow != [3]int{2, 2, 2} {
			t.Fatalf("seed %d: %v arrived in %v messages (%v)", seed, arrived, flow, b.failed)
		}
		for _, port := range b.ports {
			for _, at := range port.self.sites {
				if !at.released || at.ended != 1 || len(at.parked)+len(port.self.queries) > 0 {
					t.Fatalf("seed %d: node %d is left with %+v", seed, port.self.id, at)
				}
			}
		}
		b.ports[0].world.Close()
	}
}

// FuzzMessages slips any bytes in before the nth message of a performance, with that one's sender, receiver and elements.
func FuzzMessages(f *testing.F) {
	honest, n := newPostbag(f), 0
	r := rand.New(rand.NewPCG(1, 1))
	honest.perform(f, func() {
		honest.deliver(r, func(s sealed) {
			f.Add(n, []byte(s.message.Value.(fabric.Encoded)))
			n++
		})
	})
	f.Fuzz(slipIn)
}

func slipIn(t *testing.T, n int, bytes []byte) {
	b, r := newPostbag(t), rand.New(rand.NewPCG(1, 1))
	defer b.ports[0].world.Close()
	b.perform(t, func() {
		b.deliver(r, func(s sealed) {
			if n--; n == -1 {
				s.message.Value = fabric.Encoded(bytes)
				b.hand(s)
			}
		})
	})
	for _, port := range b.ports {
		port.status.Explain([]fabric.Encoded{port.status.Take(port.machine.Nodes()[port.self.id-1]), fabric.Encoded(bytes)})
	}
}

// Whatever decodes must be refused or used, at any moment, and never cause a panic.
func TestSpoiledMessagesDoNoHarm(t *testing.T) {
	honest, r := newPostbag(t), rand.New(rand.NewPCG(1, 1))
	var order []sealed
	honest.perform(t, func() { honest.deliver(r, func(s sealed) { order = append(order, s) }) })
	refused := 0
	for i := range cases(250) {
		n := r.IntN(len(order))
		bytes := []byte(order[n].message.Value.(fabric.Encoded))
		if i%3 == 0 {
			n = r.IntN(len(order))
		} else {
			// Small numbers are one byte each, so this changes values more often than it breaks the encoding.
			for at := r.IntN(len(bytes)); at < len(bytes); at++ {
				if bytes[at] < 24 {
					bytes[at] = []byte{0, 1, 2, 3, 23, 0x20, 0xf6}[r.IntN(7)]
					break
				}
			}
		}
		if _, err := decodeMessage(fabric.Encoded(bytes)); err != nil {
			refused++
		}
		slipIn(t, n, bytes)
	}
	if refused == 0 || refused > cases(125) {
		t.Errorf("%d were refused on arrival", refused)
	}
}

func TestAMessageFromAnotherVersionEndsTheRun(t *testing.T) {
	r := newRig(t, 1, 2, 0)
	nodes := r.machine.Nodes()
	r.serversOf(2).listen(r.lanes.control)
	nodes[0].Spawn(sim.Options{}, func(p *sim.Process) error {
		defer p.Sleep(100 * us)
		return nodes[0].Send(p, nodes[1], r.lanes.control, fabric.Message{Value: fabric.Encoded("\x09\xa0")}, sim.Never)
	})
	_, err := r.world.Run()
	wantError(t, err, "node2 cannot read what node1 sent: a message is in version 9")
}
