package mxn

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"

	"weft/machine/fabric"
	"weft/machine/live"
	"weft/machine/sim"
)

// coupleLive connects two objects in a job of three programs, and runs body for each rank. The source's ranks
// are on the first two nodes, and the destination's on the last two.
func coupleLive(from, to *Layout, body func(p *sim.Process, s side, part *Part) error) error {
	return errors.Join(live.Local(3, func(j *live.Job) error {
		m := must(j.NewMachine(j.World()))
		port, main := must(NewPort(m, 0)), j.World().Main()
		var objects [2]*Data
		for s, l := range [2]*Layout{from, to} {
			spec := DataSpec{Name: side(s).String(), Layout: l}
			for rank := range l.Ranks() {
				spec.Nodes = append(spec.Nodes, m.Nodes()[2*s+(1-2*s)*(rank%2)])
			}
			objects[s] = must(port.Register(spec))
		}
		terms := Terms{From: Pace{Every: 1}, To: Pace{Every: 1}}
		must(must(port.Connect(main, nil, ConnectionSpec{From: objects[source], To: objects[destination], Terms: terms}, sim.Never)).Request(main, nil))
		for s, d := range objects {
			for _, part := range d.ranks().partsOn[m.Self().ID] {
				m.Self().Spawn(sim.Options{}, func(p *sim.Process) error { return body(p, side(s), part) })
			}
		}
		_, err := j.Run()
		return err
	})...)
}

func TestLargeRandomLayoutsCrossBetweenPrograms(t *testing.T) {
	for seed := range cases(4) {
		r := rand.New(rand.NewPCG(uint64(seed), 23))
		shape := [][]int{{70_000 + r.IntN(999)}, {150 + r.IntN(99), 300 + r.IntN(99)}}[min(seed%4, 1)]
		var layouts [2]*Layout
		var values [2][][]float64
		for s := range layouts {
			spec := randomSpec(r, shape, seed%4 < 3)
			layouts[s] = must(NewLayout(spec))
			values[s] = naiveValues(naiveStorage(spec, layouts[s].Ranks()), 0)
		}
		err := coupleLive(layouts[source], layouts[destination], func(p *sim.Process, s side, part *Part) error {
			cells := part.Storage().([]float64)
			for step := 1.0; step <= 3; step++ {
				want := slices.Clone(values[s][part.Rank()])
				for i := range want {
					want[i] *= step
				}
				if s == source {
					copy(cells, want)
				}
				// By the second step the connection is in force, so a source has been packed at once.
				if must(0, part.ReadyBegin(p)); s == source && step > 1 {
					clear(cells)
				}
				if must(part.ReadyEnd(p, 1, sim.Never)); s == destination && !slices.Equal(cells, want) {
					return fmt.Errorf("%v is wrong in step %v", part, step)
				}
			}
			return nil
		})
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
}

// A string at either end would cost as much as is moved.
func TestLargeTransfersBetweenProgramsUseTheirMemoryAgain(t *testing.T) {
	const elements, transfers = 600_000, 30
	var before, after runtime.MemStats
	err := coupleLive(row(t, elements, 1), row(t, elements, 1), func(p *sim.Process, s side, part *Part) error {
		for step := range 1 + transfers {
			if must(part.Ready(p, 1, sim.Never)); s == destination && step == 0 {
				runtime.ReadMemStats(&before)
			}
		}
		return nil
	})
	runtime.ReadMemStats(&after)
	// Under the race detector a sync.Pool drops buffers on purpose.
	build, _ := debug.ReadBuildInfo()
	poolKeeps := !slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	if share := float64(after.TotalAlloc-before.TotalAlloc) / (8 * elements * transfers); err != nil || poolKeeps && share > 0.25 {
		t.Errorf("%.2f bytes were allocated for each that was moved (%v)", share, err)
	}
}

func TestBulkIsWrittenAsItComesOnlyWhereThatChangesNothing(t *testing.T) {
	const elements = 64
	r := newRig(t, 1, 2, 0)
	nodes, main := r.machine.Nodes(), r.world.Main()
	register := func(name string, on []*fabric.Node) *Data {
		return must(r.Register(DataSpec{Name: name, Layout: row(t, elements, 1), Nodes: on}))
	}
	from, rival, to := register("from", nodes[:1]), register("rival", nodes[:1]), register("to", nodes[1:])
	connect := func(from *Data) *Connection {
		c := must(r.Connect(main, nil, ConnectionSpec{From: from, To: to}, sim.Never))
		must(c.Request(main, nil))
		return c
	}
	c, part := connect(from), must(to.Part(0))
	must(0, part.ReadyBegin(main))
	j, cells := part.members[0].job, part.Storage().([]float64)
	open := func(sender *fabric.Node, size int, change func(l *leg)) *landing {
		l := j.leg(j.route.inTurn(0))
		change(l)
		return r.serversOf(2).openBulk(sender, messageCodec.Encode(&message{Conn: j.member.site.id, Elements: l}), size).(*landing)
	}
	asIs := func(*leg) {}
	gathered := map[string]*landing{
		"another sender": open(nodes[1], 8*elements, asIs),
		"another size":   open(nodes[0], 8*elements+8, asIs),
		"another round":  open(nodes[0], 8*elements, func(l *leg) { l.Round.Repeat++ }),
		"a missed order": open(nodes[0], 8*elements, func(l *leg) { l.After = []mark{{j.member.site.id, 99}} }),
	}
	second := connect(rival)
	gathered["a rival"] = open(nodes[0], 8*elements, asIs)
	must(0, second.Release(main, nil))
	straight := open(nodes[0], 8*elements, asIs)
	half := func(value float64) []byte { return slices.Repeat(cellsOf(value), elements/2).bytes() }
	for why, l := range gathered {
		if must(l.Write(half(9))); cells[0] != 0 || l.gathered.String() != string(half(9)) {
			t.Fatalf("in spite of %s, the cells were written", why)
		}
	}
	must(straight.Write(half(1)))
	must(0, c.Release(main, nil))
	must(straight.Write(half(2)))
	if cells[elements/2-1] != 1 || cells[elements/2] != 0 {
		t.Errorf("a release halfway left %v", cells)
	}
}

func TestAPartBeginsNoTransferWhileAMessageIsHalfWritten(t *testing.T) {
	const elements = 64
	for _, relays := range []bool{true, false} {
		r := newRig(t, 1, 2, 0)
		nodes, main := r.machine.Nodes(), r.world.Main()
		register := func(name string, on []*fabric.Node) *Data {
			return must(r.Register(DataSpec{Name: name, Layout: row(t, elements, 1), Nodes: on}))
		}
		connect := func(from, to *Data) {
			must(must(r.Connect(main, nil, ConnectionSpec{From: from, To: to}, sim.Never)).Request(main, nil))
		}
		from, other, to := register("from", nodes[:1]), register("other", nodes[:1]), register("to", nodes[1:])
		connect(from, to)
		part := must(to.Part(0))
		must(0, part.ReadyBegin(main))
		j, whole := part.members[0].job, slices.Repeat(cellsOf(7), elements).bytes()
		label := messageCodec.Encode(&message{Conn: j.member.site.id, Elements: j.leg(j.route.inTurn(0))})
		l := r.serversOf(2).openBulk(nodes[0], label, len(whole))
		if must(l.Write(whole[:100])); relays {
			connect(to, other)
		} else {
			connect(other, to)
		}
		second := part.members[1]
		if second.job != nil {
			t.Fatalf("the %v began in the middle of a message", second.side)
		}
		must(l.Write(whole[100:]))
		must(0, r.serversOf(2).open(main, nodes[0], fabric.Message{Value: l, Pad: headerSize + 8*elements}))
		if second.job == nil || relays && second.job.payloads[0].text != string(whole) {
			t.Errorf("the %v did not begin with the whole message", second.side)
		}
	}
}

func TestPiecesOfAnySizeFillWhatUnpackingWould(t *testing.T) {
	straight := 0
	for seed := range cases(60) {
		r := rand.New(rand.NewPCG(uint64(seed), 24))
		shape := [][]int{{3000}, {9, 400}, {400, 9}, {4, 5, 200}, {200, 4, 5}}[seed%5]
		to := must(NewLayout(randomSpec(r, shape, true)))
		p := must(NewSchedule(must(NewLayout(randomSpec(r, shape, true))), to)).plan
		for q := range p.pairs(destination, 0) {
			sent, want, got := make(cells[float64], q.size), make(cells[float64], to.Cells(0)), make(cells[float64], to.Cells(0))
			for i := range sent {
				sent[i] = r.Float64()
			}
			l := &landing{job: &job{member: &member{}}, stretches: got.stretches(p, q)}
			if l.job.member.job = l.job; l.stretches == nil {
				continue
			}
			straight++
			for piece := range slices.Chunk(sent.bytes(), 1+r.IntN(999)) {
				must(l.Write(piece))
			}
			if executeAll(p.programs(q, destination), want, sent); !slices.Equal(got, want) {
				t.Fatalf("seed %d: the cells from rank %d are wrong", seed, q.ends[source])
			}
		}
	}
	if straight == 0 {
		t.Error("no message was written as it came")
	}
}

func cellsOf(values ...float64) cells[float64] { return values }
