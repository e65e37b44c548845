package mxn

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"weft/machine/fabric"
	"weft/machine/live"
	"weft/machine/sim"
	"weft/machine/units"
)

// Two programs that share no variable swap their arrays at random rates, repeat exchanges, and rebalance.
// What each must hold afterwards comes from the naive layouts of reference_test.go.

const programNodes = 4

// A generation is one layout of a program's array, which lasts from one step until the next generation's.
type generation struct {
	spec  LayoutSpec
	nodes []int
	from  int
}

type solver struct {
	every       int
	synch       Synchrony
	generations []generation
}

type drama struct {
	seed     int
	solvers  [2]solver // the first makes every control call
	periodic bool
	repeats  []int // of each exchange
}

func randomDrama(seed int) drama {
	r := rand.New(rand.NewPCG(uint64(seed), 19))
	d, shape := drama{seed: seed, periodic: r.IntN(3) > 0}, []int{1 + r.IntN(7), 1 + r.IntN(5)}
	for range 2 + r.IntN(4) {
		d.repeats = append(d.repeats, r.IntN(2)*r.IntN(3))
	}
	for i := range d.solvers {
		s := solver{every: 1, synch: []Synchrony{Synch, NoSynch}[r.IntN(2)]}
		if d.periodic {
			s.every += r.IntN(3)
		}
		for from := 1; from <= d.steps(s); from += 1 + r.IntN(8) {
			g := generation{spec: randomSpec(r, shape, false), from: from}
			for range must(NewLayout(g.spec)).Ranks() {
				g.nodes = append(g.nodes, r.IntN(programNodes))
			}
			// A rank that joins knows its generation by its nodes.
			if len(g.nodes) <= 12 && !slices.ContainsFunc(s.generations, func(h generation) bool { return slices.Equal(g.nodes, h.nodes) }) {
				s.generations = append(s.generations, g)
			} else if from == 1 {
				return randomDrama(seed + 1_000_003)
			}
		}
		d.solvers[i] = s
	}
	return d
}

func (d drama) steps(s solver) int { return 1 + (len(d.repeats)-1)*s.every }

// cells is a rank's storage, with each element marked by a stamp.
func (g generation) cells(rank int, stamp, filler float64) []float64 {
	cells := naiveValues(naiveStorage(g.spec, len(g.nodes)), -1)[rank]
	for i, v := range cells {
		if cells[i] = v + 1e7*stamp; v < 0 {
			cells[i] = filler
		}
	}
	return cells
}

func (g generation) on(m fabric.Machine) (nodes []*fabric.Node) {
	for _, n := range g.nodes {
		nodes = append(nodes, m.Nodes()[n])
	}
	return nodes
}

// cast starts the ranks that are on one node.
func (d drama) cast(port *Port, node *fabric.Node, pause units.Time) {
	for i, s := range d.solvers {
		for age, g := range s.generations {
			for rank := range g.nodes {
				if g.nodes[rank] == node.ID-1 {
					r := role{d, port, i, age, rank, pause, rand.New(rand.NewPCG(uint64(d.seed), uint64(1000*i+100*age+rank)))}
					node.Spawn(sim.Options{Name: fmt.Sprintf("solver %d, generation %d, rank %d", i, age, rank)}, r.play)
				}
			}
		}
	}
}

type role struct {
	drama
	port              *Port
	solver, age, rank int
	pause             units.Time
	random            *rand.Rand
}

var solverNames = [2]string{"a", "b"}

func (r role) dawdle(p *sim.Process) {
	p.Sleep(units.Time(r.random.IntN(3)*r.random.IntN(60)) * r.pause)
}

func (r role) enter(p *sim.Process, g generation) *Data {
	nodes := g.on(r.port.machine)
	if r.dawdle(p); r.age == 0 {
		return must(r.port.Register(DataSpec{Name: solverNames[r.solver], Layout: must(NewLayout(g.spec)), Nodes: nodes, Collective: true}))
	}
	d := must(r.port.Await(p, solverNames[r.solver], sim.Never))
	for !slices.Equal(d.Spec().Nodes, nodes) {
		d = must(d.Successor(p, sim.Never))
	}
	return d
}

func (r role) connect(p *sim.Process, part *Part) (connections []*Connection) {
	objects, paces := [2]*Data{part.data, must(r.port.Await(p, "b", sim.Never))}, [2]Pace{}
	for i, s := range r.solvers {
		if paces[i].Synch = s.synch; r.periodic {
			paces[i].Every = float64(s.every)
		}
	}
	for i := range 2 {
		spec := ConnectionSpec{From: objects[i], To: objects[1-i], Terms: Terms{From: paces[i], To: paces[1-i]}}
		connections = append(connections, must(r.port.Connect(p, part, spec, sim.Never)))
	}
	return connections
}

func (r role) play(p *sim.Process) error {
	s := r.solvers[r.solver]
	g, last := s.generations[r.age], r.steps(s)
	d := r.enter(p, g)
	part := must(d.Part(r.rank))
	cells := part.Storage().([]float64)
	if r.age > 0 && (!slices.Equal(cells, g.cells(r.rank, float64(-r.age), 0)) || part.Iteration() != g.from-1) {
		return fmt.Errorf("%v arrived at iteration %d with %v", part, part.Iteration(), cells)
	}
	if r.age+1 < len(s.generations) {
		last = s.generations[r.age+1].from - 1
	}
	var connections []*Connection
	if r.solver == 0 && r.age == 0 {
		connections = r.connect(p, part)
	} else if r.solver == 0 { // a program would keep its handles; a new rank here has its node's
		for _, m := range part.members {
			connections = append(connections, m.site.conn)
		}
		slices.SortFunc(connections, func(a, b *Connection) int { return int(a.name[0]) - int(b.name[0]) })
	}
	for step := g.from; step <= last; step++ {
		for _, c := range connections {
			if step == 1 || !r.periodic {
				r.dawdle(p)
				must(c.Request(p, part))
			}
		}
		if err := r.iterate(p, part, g, step); err != nil {
			return err
		}
	}
	if r.age+1 < len(s.generations) {
		next := s.generations[r.age+1]
		copy(cells, g.cells(r.rank, float64(-r.age-1), -5))
		_, err := d.Rebalance(p, part, must(NewLayout(next.spec)), next.on(r.port.machine))
		return err
	}
	for _, c := range connections {
		if r.seed%2 == 0 {
			if err := c.Release(p, part); err != nil {
				return err
			}
		}
	}
	if r.solver == 0 {
		return d.Unregister(part)
	}
	return nil
}

func (r role) iterate(p *sim.Process, part *Part, g generation, step int) error {
	every, cells := r.solvers[r.solver].every, part.Storage().([]float64)
	exchange, want, repeats := (step-1)/every, 0, 0
	if (step-1)%every == 0 {
		want, repeats = 2*min(1, part.Len()), r.repeats[exchange]
	}
	for pass := range repeats + 1 {
		stamp := func(solver int) float64 { return float64(1 + solver + 2*pass + 10*exchange) }
		copy(cells, g.cells(r.rank, stamp(r.solver), -5))
		if r.dawdle(p); pass > 0 {
			if err := part.Repeat(); err != nil {
				return err
			}
		}
		// Only the side that makes no calls has to wait for them.
		n, err := part.Ready(p, want*r.solver, sim.Never)
		if from := (r.solver + min(1, want)) % 2; err != nil || n != want || part.Iteration() != step || !slices.Equal(cells, g.cells(r.rank, stamp(from), -5)) {
			return fmt.Errorf("%v has %v after %d transfers in pass %d of step %d (%w)", part, cells, n, pass, step, err)
		}
	}
	return nil
}

type randomChooser struct{ *rand.Rand }

func (c randomChooser) Choose(choice sim.Choice) int { return c.IntN(choice.Options) }

// apartPorts gives each node of a simulated machine a port of its own, as if it were another program.
// They share no memory, so all that they agree on has come by message.
func apartPorts(m fabric.Machine) (ports []*Port) {
	for _, n := range m.Nodes() {
		ports = append(ports, newPort(m, must(lanesOf(2)), []*fabric.Node{n}, true))
	}
	return ports
}

func TestTwoProgramsAgreeWithTheSerialReference(t *testing.T) {
	for seed := range cases(80) {
		r, d := newRig(t, seed, programNodes, units.Time(seed%3)*40*us), randomDrama(seed)
		if seed%4 < 2 {
			r.world.SetChooser(randomChooser{r.random})
		}
		ports := slices.Repeat([]*Port{r.Port}, programNodes)
		if seed%5 < 3 {
			ports = apartPorts(r.machine)
		}
		for i, node := range r.machine.Nodes() {
			d.cast(ports[i], node, us)
		}
		r.run(t, seed)
		r.world.Close()
	}
}

func TestTwoProgramsAgreeOverTCP(t *testing.T) {
	for seed := range cases(6) {
		d := randomDrama(seed)
		errs := live.Local(programNodes, func(j *live.Job) error {
			m := must(j.NewMachine(j.World()))
			d.cast(must(NewPort(m, 0)), m.Self(), us)
			_, err := j.Run()
			return err
		})
		if err := errors.Join(errs...); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
}

func row(t testing.TB, elements, ranks int) *Layout {
	return grid(t, []int{elements}, Axis{Dist: Block, Ranks: ranks})
}

func TestProgramsThatDisagreeAreBothNamed(t *testing.T) {
	for want, call := range map[string]func(p *sim.Process, port *Port, part *Part, c *Connection) error{
		`"b" describe it differently: node1 and node2 give different layouts`: func(_ *sim.Process, port *Port, part *Part, _ *Connection) error {
			_, err := port.Register(DataSpec{Name: "b", Layout: row(t, 4+part.Rank(), 2), Nodes: port.machine.Nodes(), Collective: true})
			return err
		},
		`rank 2 of "a" gives another schedule than rank 1 did`: func(p *sim.Process, port *Port, part *Part, _ *Connection) error {
			l := part.data.spec.Layout
			s := must(NewCoupling(l, l, Coupling{From: Region{IDs: []int{part.Rank()}}, To: Region{IDs: []int{3}}}))
			_, err := port.Connect(p, part, ConnectionSpec{From: part.data, To: part.data, Terms: Terms{Schedule: s}}, sim.Never)
			return err
		},
		`rank 2 of "a" calls to request a transfer on "a->a", where rank 1 called to release "a->a"`: func(p *sim.Process, _ *Port, part *Part, c *Connection) error {
			if part.Rank() == 0 {
				return c.Release(p, part)
			}
			must(c.Request(p, part))
			_, err := part.Ready(p, 0, sim.Never)
			return err
		},
		`rank 2 of "a" and rank 1 rebalance to different layouts`: func(p *sim.Process, _ *Port, part *Part, _ *Connection) error {
			_, err := part.data.Rebalance(p, part, grid(t, []int{4}, Axis{Dist: Sizes, Ranks: 2, Sizes: []int{part.Rank(), 4 - part.Rank()}}), nil)
			return err
		},
	} {
		r := newRig(t, 1, 2, 0)
		for rank, port := range apartPorts(r.machine) {
			r.machine.Nodes()[rank].Spawn(sim.Options{}, func(p *sim.Process) error {
				d := must(port.Register(DataSpec{Name: "a", Layout: row(t, 4, 2), Nodes: r.machine.Nodes(), Collective: true}))
				part := must(d.Part(rank))
				c := must(port.Connect(p, part, ConnectionSpec{From: d, To: d}, sim.Never))
				p.Sleep(units.Time(rank) * units.Millisecond)
				return call(p, port, part, c)
			})
		}
		_, err := r.world.Run()
		wantError(t, err, want)
	}
}

// The controller is on the third node, and the main script holds the ranks open, so that a crash kills only servers.
func TestControlCallsOutliveACrashAtAnyMoment(t *testing.T) {
	couple := func(victim int, at units.Time) units.Time {
		r := newRig(t, 1, 3, 0)
		defer r.world.Close()
		nodes, main := r.machine.Nodes(), r.world.Main()
		from := must(r.Register(DataSpec{Name: "from", Layout: row(t, 200, 2), Nodes: nodes[:2], Synch: true}))
		to := must(r.Register(DataSpec{Name: "to", Layout: row(t, 200, 1), Nodes: nodes[1:2]}))
		parts := append(slices.Clone(from.ranks().parts), to.ranks().parts...)
		for i, part := range parts {
			stamp(part.Storage().([]float64), i+1)
			must(0, part.ReadyBegin(main))
		}
		var c *Connection
		nodes[2].Spawn(sim.Options{}, func(p *sim.Process) error {
			c = must(r.Connect(p, nil, ConnectionSpec{From: from, To: to}, sim.Never))
			must(c.Request(p, nil))
			return must(c.Request(p, nil)).Wait(p, sim.Never)
		})
		if victim >= 0 {
			main.Sleep(at)
			nodes[victim].Crash()
			nodes[victim].Restore()
		}
		r.run(t, int(at))
		cells, count := parts[2].Storage().([]float64), c.Counters()
		if cells[0] != 1 || cells[199] != 2 || count.Transfers != 2 || count.Messages != 2 {
			t.Fatalf("a crash of node %d at %v left %v and %v, with %+v", victim+1, at, cells[0], cells[199], count)
		}
		return r.world.Now()
	}
	took := couple(-1, 0)
	for i := range 200 {
		couple(i%2, took*units.Time(i)/200)
	}
}

// Two programs run one main script, which couples its object to that of a third, whose rank makes no control call.
func TestAMainScriptCouplesToAnotherProgram(t *testing.T) {
	for seed := range cases(40) {
		r := newRig(t, seed, 3, 50*us)
		ports, nodes := apartPorts(r.machine), r.machine.Nodes()
		for rank, port := range ports[1:] {
			r.world.Spawn(sim.Options{}, func(p *sim.Process) error {
				r.dawdle(p)
				own := must(port.Register(DataSpec{Name: "own", Layout: row(t, 2, 2), Nodes: nodes[1:]}))
				c := must(port.Connect(p, nil, ConnectionSpec{From: own, To: must(port.Await(p, "other", sim.Never))}, sim.Never))
				for step := range 3 {
					r.dawdle(p)
					transfer, part := must(c.Request(p, nil)), must(own.Part(rank))
					stamp(part.Storage().([]float64), 10*step+rank)
					if n, err := part.Ready(p, 0, sim.Never); n != 1 || errors.Join(err, transfer.Wait(p, sim.Never)) != nil {
						return fmt.Errorf("%v had %d transfers (%w)", part, n, err)
					}
					p.Sleep(units.Millisecond) // so that the other has ended its iteration
				}
				return c.Release(p, nil)
			})
		}
		nodes[0].Spawn(sim.Options{}, func(p *sim.Process) error {
			r.dawdle(p)
			part := must(must(ports[0].Register(DataSpec{Name: "other", Layout: row(t, 2, 1), Nodes: nodes[:1]})).Part(0))
			for step := 0.0; ; step++ {
				_, err := part.Ready(p, 1, sim.Never)
				if cells := part.Storage().([]float64); step == 3 && errors.Is(err, ErrReleased) {
					return nil
				} else if err != nil || !slices.Equal(cells, []float64{10 * step, 10*step + 1}) {
					return fmt.Errorf("step %v gave %v (%w)", step, cells, err)
				}
			}
		})
		r.run(t, seed)
		r.world.Close()
	}
}
