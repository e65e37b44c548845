package spacewire_test

import (
	"fmt"
	"testing"

	"weft/machine/fabric"
	"weft/machine/sim"
	"weft/machine/spacewire"
	"weft/machine/switched"
	"weft/machine/topology"
	"weft/machine/units"
)

const us = units.Microsecond

// build makes two routers joined by a group of two links, with two nodes on each.
func build(seed uint64, timeout units.Time) *switched.Machine {
	graph, _ := topology.Grid{Shape: []int{2}, PerSwitch: 2, Width: 2, Ports: 8, Networks: 1}.Build()
	hardware, params := spacewire.Defaults()
	params.PortTimeout = timeout
	m, err := spacewire.New(sim.New(seed), switched.Config{Kind: "net", Graph: graph, Routing: topology.Adaptive, Hardware: hardware}, params)
	if err != nil {
		panic(err)
	}
	return m
}

func Example() {
	m := build(1, 0)
	w := m.World()
	defer w.Close()
	camera, memory := m.Nodes()[0].Model.(*spacewire.Node), m.Nodes()[3].Model.(*spacewire.Node)
	route, _ := camera.RouteTo(memory, spacewire.AnyLink)
	_ = camera.Send(w.Main(), spacewire.Way{Address: route.Path}, fabric.Message{Data: "pixels"}, false, sim.Never)
	packet, _ := memory.Inbox().Recv(w.Main(), sim.Never)
	fmt.Printf("%d %s %v\n", route.Path, packet.Data, w.Now())
	// Output: [3 2] pixels 1.68 us
}

func TestFaultsNeverReorderMessagesOrLoseCount(t *testing.T) {
	var cut int64
	for seed := range uint64(40) {
		m := build(seed, units.Time(seed%2)*30*us)
		w, received := m.World(), int64(0)
		random := w.Random("test")
		for i, node := range m.Nodes() {
			node.Spawn(sim.Options{}, func(p *sim.Process) error {
				for serial := range 50 {
					message := fabric.Message{Pad: units.Size(random.IntN(400)), Value: serial}
					if err := node.Send(p, m.Nodes()[3-i], fabric.ScriptPort, message, sim.Never); err != nil {
						return err
					}
				}
				return nil
			})
			node.Spawn(sim.Options{Daemon: true}, func(p *sim.Process) error {
				for last := -1; ; received++ {
					message, _, _ := node.Recv(p, fabric.ScriptPort, sim.Never)
					if message.Value.(int) <= last {
						return fmt.Errorf("message %d came after %d", message.Value, last)
					}
					last = message.Value.(int)
				}
			})
		}
		if err := sim.Catch(func() { shake(m, random) }); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		count := m.Counters()
		if cut += count.Dropped; count.Injected != 200 || count.Delivered != received || count.Dropped != 200-received || count.InFlight != 0 {
			t.Errorf("seed %d: %d received, and %+v", seed, received, count)
		}
		w.Close()
	}
	if cut == 0 {
		t.Error("the faults met no packet")
	}
}

// shake breaks and mends things at random, some while they are still restarting, and then lets the network drain.
func shake(m *switched.Machine, random *sim.Stream) {
	pause := func() { m.World().Main().Sleep(units.Time(random.Int64N(int64(25 * us)))) }
	for range 30 {
		link := m.Links()[random.IntN(len(m.Links()))]
		var part interface {
			Fail()
			Restore()
		} = link
		if random.IntN(8) == 0 {
			part = m.Wiring().Switches()[random.IntN(2)]
		}
		link.SetNoise(float64(random.IntN(2)) * 1e-4)
		pause()
		part.Fail()
		pause()
		part.Restore()
	}
	m.World().Main().Sleep(units.Second)
}

func TestMessagesAllocateNothing(t *testing.T) {
	m := build(1, 0)
	w, from, to := m.World(), m.Nodes()[0], m.Nodes()[3]
	defer w.Close()
	from.Spawn(sim.Options{}, func(p *sim.Process) (err error) {
		for ; err == nil; p.Sleep(100 * us) {
			err = from.Send(p, to, fabric.ScriptPort, fabric.Message{Pad: 500}, sim.Never)
		}
		return err
	})
	to.Spawn(sim.Options{}, func(p *sim.Process) (err error) {
		for err == nil {
			_, _, err = to.Recv(p, fabric.ScriptPort, sim.Never)
		}
		return err
	})
	tenMessages := func() { w.Main().Sleep(1000 * us) }
	tenMessages()
	if allocations := testing.AllocsPerRun(20, tenMessages); allocations > 0 || m.Counters().Delivered < 200 {
		t.Errorf("ten messages take %v allocations, and %d arrived", allocations, m.Counters().Delivered)
	}
}
