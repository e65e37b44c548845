package mxn

import (
	"slices"
	"testing"

	"weft/machine/fabric"
	"weft/machine/loggp"
	"weft/machine/sim"
	"weft/machine/units"
)

func onePort(t *testing.T) (*sim.World, *Port, []*fabric.Node) {
	w := sim.New(1)
	t.Cleanup(w.Close)
	profile := loggp.Profile{Segments: []loggp.Segment{{Latency: units.Microsecond, Bandwidth: units.MBPerSecond}}}
	m := must(loggp.New(w, loggp.Config{Nodes: 2, Profile: profile}))
	return w, must(NewPort(m, 0)), m.Nodes()
}

func TestAPartWorksOnItsCallersSlice(t *testing.T) {
	w, port, nodes := onePort(t)
	l := must(NewLayout(LayoutSpec{Shape: []int{2}, Ghost: []int{1}, Axes: []Axis{{Dist: None, Ranks: 1}}}))
	ring := must(port.Register(DataSpec{Name: "ring", Layout: l, Nodes: nodes[:1], Type: Int32, InPlace: true}))
	terms := Terms{Schedule: must(NewHalo(l, Halo{Periodic: []bool{true}})), From: Pace{Every: 1}, To: Pace{Every: 1}}
	must(must(port.Connect(w.Main(), nil, ConnectionSpec{From: ring, To: ring, Terms: terms}, sim.Never)).Request(w.Main(), nil))
	part, buffers := must(ring.Part(0)), [][]int32{{0, 1, 2, 0}, {0, 3, 4, 0}}
	wantError(t, part.SetStorage(make([]float32, 4)), `rank 1 of "ring" holds int32 elements, but a []float32`)
	wantError(t, part.SetStorage(make([]int32, 2)), "has 4 cells, with its ghosts and padding, but 2")
	nodes[0].Spawn(sim.Options{}, func(p *sim.Process) error {
		wantError(t, part.ReadyBegin(p), "has been given no storage")
		for _, cells := range buffers {
			if err := part.SetStorage(cells); err != nil {
				return err
			}
			if err := part.ReadyBegin(p); err != nil {
				return err
			}
			wantError(t, part.SetStorage(cells), "while it is ready")
			must(part.ReadyEnd(p, 0, sim.Never))
		}
		return nil
	})
	must(w.Run())
	if got := slices.Concat(buffers...); !slices.Equal(got, []int32{2, 1, 2, 1, 4, 3, 4, 3}) {
		t.Errorf("the buffers hold %v", buffers)
	}
}

func TestTheLimitCountsWhatThisProgramAllocates(t *testing.T) {
	spec := DataSpec{Layout: grid(t, []int{3 << 30}, Axis{Dist: Block, Ranks: 2}), Type: Byte, Nodes: []*fabric.Node{{}, {}}}
	wantError(t, spec.checkSize(), "sizes_only")
	inPlace, sizesOnly, remote := spec, spec, spec
	inPlace.InPlace, sizesOnly.SizesOnly, remote.Nodes = true, true, []*fabric.Node{{Remote: true}, {}}
	for _, spec := range []DataSpec{inPlace, sizesOnly, remote} {
		if err := spec.checkSize(); err != nil {
			t.Error(err)
		}
	}
}

// In floating point, (1e16 + 1) - 1e16 is 0, and any order that ends with the 1 gives 1.
func TestASumDoesNotDependOnTheOrderOfArrival(t *testing.T) {
	_, port, nodes := onePort(t)
	from, to := must(NewLayout(LayoutSpec{IDs: [][]int{{5}, {5}, {5}}, Shared: true})), must(NewLayout(LayoutSpec{IDs: [][]int{{5}}}))
	p := must(NewCoupling(from, to, Coupling{Sum: true})).plan
	part := must(must(port.Register(DataSpec{Name: "total", Layout: to, Nodes: nodes[:1]})).Part(0))
	legs, terms := slices.Collect(p.pairs(destination, 0)), []float64{1e16, 1, -1e16}
	for _, order := range [][]int{{0, 1, 2}, {2, 0, 1}, {0, 2, 1}} {
		var in intake
		part.Storage().([]float64)[0] = 7
		wantError(t, in.unpack(part, p, legs[0], "short"), "expects 8 bytes from rank 1 of the source, but 5")
		for _, rank := range order {
			if err := in.unpack(part, p, legs[rank], cells[float64]{terms[rank]}.pack(p, legs[rank])); err != nil {
				t.Fatal(err)
			}
		}
		if got := part.Storage().([]float64)[0]; got != 0 {
			t.Errorf("in the order %v, the sum is %g", order, got)
		}
	}
}
