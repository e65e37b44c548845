package mxn

import (
	"runtime"
	"strings"
	"testing"
	"weak"

	"weft/machine/fabric"
	"weft/machine/sim"
	"weft/machine/units"
)

// The layouts of an unstructured mesh are as large as its data, so a long run cannot keep those that it has left behind.
func TestOldLayoutsAndSchedulesAreLetGo(t *testing.T) {
	for _, byMain := range []bool{false, true} {
		r := newRig(t, 1, 2, 0)
		nodes, main := r.machine.Nodes(), r.world.Main()
		from := must(r.Register(DataSpec{Name: "from", Layout: row(t, 40, 1), Nodes: nodes[:1]}))
		to := must(r.Register(DataSpec{Name: "to", Layout: row(t, 1, 1), Nodes: nodes[1:]}))
		var layouts []weak.Pointer[Layout]
		picking := func(id int) Terms {
			s := must(NewCoupling(from.spec.Layout, to.spec.Layout, Coupling{From: Region{IDs: []int{id}}}))
			return Terms{Schedule: s, From: Pace{Every: 1}, To: Pace{Every: 1}}
		}
		c := must(r.Connect(main, nil, ConnectionSpec{From: from, To: to, Terms: picking(0)}, sim.Never))
		must(c.Request(main, nil))
		for step := range 30 {
			change := func(p *sim.Process, by *Part) error {
				next := must(NewLayout(LayoutSpec{Shape: []int{40}, Axes: []Axis{{Dist: Block, Ranks: 1}}, Ghost: []int{step}}))
				layouts = append(layouts, weak.Make(next))
				from = must(from.Rebalance(p, by, next, nil))
				return c.Modify(p, nil, picking(step))
			}
			if byMain {
				must(0, change(main, nil))
			}
			for _, d := range []*Data{from, to} {
				r.spmd(d, func(p *sim.Process, part *Part, _ []float64) error {
					if must(part.Ready(p, 0, sim.Never)); byMain || d == to {
						return nil
					}
					return change(p, part)
				})
			}
			r.run(t, step)
		}
		runtime.GC()
		kept := 0
		for _, l := range layouts {
			if l.Value() != nil {
				kept++
			}
		}
		if ended := c.Counters().Transfers; kept > 4 || ended != 30 {
			t.Errorf("%d layouts are kept after %d transfers", kept, ended)
		}
	}
}

func TestProgramsLetGoOfEachOthersOldObjects(t *testing.T) {
	const steps = 20
	r := newRig(t, 1, 4, 0)
	nodes, ports := r.machine.Nodes(), apartPorts(r.machine)
	for rank, port := range ports[1:3] {
		nodes[1+rank].Spawn(sim.Options{}, func(p *sim.Process) error {
			d := must(port.Register(DataSpec{Name: "from", Layout: row(t, 4, 2), Nodes: nodes[1:3], Collective: true}))
			spec := ConnectionSpec{From: d, To: must(port.Await(p, "to", sim.Never)), Terms: Terms{From: Pace{Every: 1}, To: Pace{Every: 1}}}
			must(must(port.Connect(p, must(d.Part(rank)), spec, sim.Never)).Request(p, must(d.Part(rank))))
			for range steps {
				must(must(d.Part(rank)).Ready(p, 0, sim.Never))
				d = must(d.Rebalance(p, must(d.Part(rank)), row(t, 4, 2), nil))
			}
			return nil
		})
	}
	nodes[3].Spawn(sim.Options{}, func(p *sim.Process) error {
		part := must(must(ports[3].Register(DataSpec{Name: "to", Layout: row(t, 4, 1), Nodes: nodes[3:]})).Part(0))
		for range steps {
			must(part.Ready(p, 1, sim.Never))
		}
		return nil
	})
	r.run(t, 1)
	for i, port := range ports {
		kept := len(port.objects)
		for _, successor := range port.directory.struck {
			if successor.Spec != nil {
				kept++
			}
		}
		if kept > 4 {
			t.Errorf("node %d keeps %d layouts", i+1, kept)
		}
	}
}

func TestAnotherByteOrderIsRefused(t *testing.T) {
	r := newRig(t, 1, 2, 0)
	ports := apartPorts(r.machine)
	form := must(ports[0].Register(DataSpec{Name: "a", Layout: row(t, 2, 2), Nodes: r.machine.Nodes()})).form()
	must(ports[1].objectOf(form))
	form.Spec.BigEndian = !form.Spec.BigEndian
	_, err := ports[1].objectOf(form)
	wantError(t, err, "another byte order")
}

func TestAMissingDirectoryIsNamed(t *testing.T) {
	r := newRig(t, 1, 2, 0)
	node, notes := r.machine.Nodes()[1], ""
	port := newPort(r.machine, must(lanesOf(2)), []*fabric.Node{node}, true)
	port.OnNote(func(note string) { notes += note })
	must(port.Register(DataSpec{Name: "a", Layout: row(t, 2, 1), Nodes: []*fabric.Node{node}}))
	_, err := port.Await(r.world.Main(), "b", units.Second)
	wantError(t, err, sim.ErrTimeout.Error())
	report := port.status.Explain([]fabric.Encoded{"", port.status.Take(node)})
	for _, text := range []string{notes, strings.Join(report, "\n")} {
		if !strings.Contains(text, "node1 has not answered about MxN's names") {
			t.Errorf("the explanation is %q", text)
		}
	}
}

func TestASharedStartDoesNotHideALaterSkew(t *testing.T) {
	for _, again := range []bool{false, true} {
		r := newRig(t, 1, 2, 0)
		nodes, main, notes := r.machine.Nodes(), r.world.Main(), ""
		r.OnNote(func(note string) { notes += note })
		sea := must(r.Register(DataSpec{Name: "sea", Layout: row(t, 1, 1), Nodes: nodes[:1]}))
		air := must(r.Register(DataSpec{Name: "air", Layout: row(t, 1, 1), Nodes: nodes[1:]}))
		pace := Pace{Every: 60, Count: OwnTime, Start: new(60.0)}
		c := must(r.Connect(main, nil, ConnectionSpec{From: sea, To: air, Terms: Terms{From: pace, To: pace}}, sim.Never))
		for hour := range 2 {
			if hour == 0 || again {
				must(c.Request(main, nil))
			}
			for i, d := range []*Data{sea, air} {
				r.spmd(d, func(p *sim.Process, part *Part, _ []float64) error {
					for step, minute := 60-40*i, 60-40*i; minute <= 60; minute += step {
						must(0, part.SetTime(float64(60*hour+minute)))
						must(part.Ready(p, 0, sim.Never))
					}
					return nil
				})
			}
			r.run(t, hour)
		}
		if strings.Contains(notes, `"air" at time 80 what "sea" held at time 120`) != again {
			t.Errorf("with a second request %v, the notes are %q", again, notes)
		}
	}
}
