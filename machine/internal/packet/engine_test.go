package packet

import (
	"fmt"
	"testing"

	"weft/machine/internal/carry"
	"weft/machine/units"
)

func TestALonePacketTakesWhatTheFormulaSays(t *testing.T) {
	const payload, cable, routing, host = 1000, 25 * ns, 100 * ns, 700 * ns
	for _, c := range []struct {
		kind     carry.Kind
		wire     units.Time // bytes
		middle   units.Rate
		stored   bool
		perByte  units.Time // picoseconds, summed over the links that must carry the whole packet in turn
		describe string
	}{
		{carry.InfiniBand, payload + 26 + 16, 100 * gbit, false, 80, "cut through"},
		{carry.RoCE, payload + 82 + 16, 100 * gbit, false, 80, "cut through"},
		{carry.TCP, payload + 38 + 52, 100 * gbit, false, 80, "cut through"},
		{carry.RoCE, payload + 82 + 16, 100 * gbit, true, 240, "stored"},
		{carry.InfiniBand, payload + 26 + 16, 400 * gbit, false, 180, "a faster link"},
		{carry.RoCE, payload + 82 + 16, 10 * gbit, false, 960, "a slower link"},
	} {
		g, h := new(wiring), hardware(c.kind)
		g.join("n0", "s0", 100*gbit, cable)
		g.join("s0", "s1", c.middle, cable)
		g.join("s1", "n1", 100*gbit, cable)
		h.StoreAndForward, h.HostDelay = c.stored, host
		r := newRig(t, g, h)
		f := r.send(0, 1, payload)
		r.finish(t, units.Never)
		if want := 3*cable + 2*routing + host + c.wire*c.perByte; f.arrived != want {
			t.Errorf("%s, %s: arrived at %v, not %v", c.kind, c.describe, f.arrived, want)
		}
		if s := f.Split; s.Switching != 2*routing || s.Processor != host || s.Wire != 3*cable+c.wire*c.perByte || s.Blocked+s.SourceQueue != 0 {
			t.Errorf("%s, %s: the split is %+v", c.kind, c.describe, s)
		}
	}
}

func TestARateThatDoesNotDivideIntoPicosecondsCarriesItsRemainder(t *testing.T) {
	g := new(wiring)
	g.join("n0", "n1", 7e11, 0)
	h := hardware(carry.InfiniBand)
	h.MTU = 256
	r := newRig(t, g, h)
	f := r.send(0, 1, 256*10_000)
	r.finish(t, units.Never)
	near(t, "the time", float64(f.arrived), (282*10_000+16)/0.7, 1e-6)
}

func TestCreditsBoundTheRateOfALongCable(t *testing.T) {
	g := chain(1, 1)
	g.Links[2].Delay = 50 * us
	r := newRig(t, g, hardware(carry.InfiniBand))
	f := r.send(0, 1, carry.Endless)
	r.finish(t, 50*ms)
	// 15 packets of 65 blocks fit. Each one's credits return when it has crossed the far switch.
	near(t, "the rate", f.gbps(), 15*4096*8/(100_000+100+4122*0.08), 0.003)
	wantFindings(t, r, "The switch_buffer behind s0 port 1 (to s1) is 65.5 KB", "needs about 1.26 MB")
}

func TestInfiniBandSharesGoByPort(t *testing.T) {
	r := newRig(t, chain(3, 2), hardware(carry.InfiniBand))
	var flows []*transfer
	for from := range 4 {
		flows = append(flows, r.send(from, 4, carry.Endless))
	}
	r.finish(t, 5*ms)
	for from, share := range []float64{1. / 6, 1. / 6, 1. / 6, 1. / 2} {
		near(t, fmt.Sprint("the rate of n", from), flows[from].gbps(), share*100*4096/4122, 0.01)
	}
}

// With one queue at each input, random destinations would leave an output idle 40% of the time.
func TestAnInputFeedsSeveralOutputsAtOnce(t *testing.T) {
	g := new(wiring)
	g.join("n0", "s0", 400*gbit, 10*ns)
	for to := 1; to <= 4; to++ {
		g.join(fmt.Sprint("n", to), "s0", 100*gbit, 10*ns)
	}
	r := newRig(t, g, hardware(carry.InfiniBand))
	var flows []*transfer
	for to := 1; to <= 4; to++ {
		flows = append(flows, r.send(0, to, carry.Endless))
	}
	r.finish(t, ms)
	for _, f := range flows {
		near(t, "a rate", f.gbps(), 100*4096./4122, 0.005)
	}
}

func TestClassesShareByPriorityAndWeight(t *testing.T) {
	for _, kind := range []carry.Kind{carry.InfiniBand, carry.RoCE} {
		for _, oneHost := range []bool{false, true} {
			g, h := chain(4), hardware(kind)
			h.Classes = []carry.Class{{Weight: 1, Lossless: true}, {Weight: 3, Lossless: true}, {Priority: 1, Weight: 1, Lossless: true}}
			h.SharedBuffer = 2 * mb
			r := newRig(t, g, h)
			from := func(class int) int { return map[bool]int{false: class}[oneHost] }
			light, heavy := r.post(r.Open(from(0), 3, 0, 0, 0), carry.Endless), r.post(r.Open(from(1), 3, 0, 1, 0), carry.Endless)
			var urgent *transfer
			r.at(ms, func() { urgent = r.post(r.Open(from(2), 3, 0, 2, 0), mb) })
			r.finish(t, 5*ms)
			near(t, "the ratio of the shares", heavy.gbps()/light.gbps(), 3, 0.01)
			near(t, "the urgent message's time", float64(urgent.arrived-ms), float64(80*h.Wire(mb)), 0.015)
		}
	}
}

func TestFullQueuesEachHoldWhatTheDynamicThresholdLeaves(t *testing.T) {
	for _, queues := range []int{1, 2, 4} {
		const buffer, alpha = 4 * mb, 0.5
		h := hardware(carry.RoCE)
		h.Classes[0].Lossless, h.SharedBuffer, h.BufferAlpha = false, buffer, alpha
		r := newRig(t, chain(3*queues), h)
		for i := range queues {
			r.flood(3*i+1, 3*i)
			r.flood(3*i+2, 3*i)
		}
		r.unfinished++
		r.finish(t, ms)
		near(t, "a queue", float64(r.links[0].Queue(1)), alpha*float64(buffer)/(1+float64(queues)*alpha), 0.01)
		wantFindings(t, r, "because its queue was full", "0.5 times what is free of a shared_buffer of 4 MB")
	}
}

func TestMarksFollowTheRamp(t *testing.T) {
	for limit, want := range map[units.Size]float64{90 * kb: 0, 200 * kb: 0.1, 400 * kb: 1} {
		h := hardware(carry.RoCE)
		h.Classes[0].Lossless, h.PortBuffer, h.MTU, h.Marking = true, limit, 1024, carry.Marking{Min: 100 * kb, Max: 300 * kb, Probability: 0.2}
		r := newRig(t, chain(2), h)
		r.marks = true
		l := &r.links[1].ports[1].only
		l.bytes = limit - 2*kb
		const tries = 20_000
		for range tries {
			l.admit(&packet{kind: data, frame: 1000, route: &route{connection: new(connection)}, came: &r.links[0].ports[0].only}, 0)
		}
		near(t, "the share that is marked", float64(r.congestion.Marks)/tries, want, 0.07)
	}
}

func TestHostsKeepToTheirBusAndMessageRate(t *testing.T) {
	for _, kind := range []carry.Kind{carry.InfiniBand, carry.RoCE} {
		g, h := new(wiring), hardware(kind)
		for _, node := range []string{"n0", "n0", "n1", "n1", "n2", "n2"} {
			g.join(node, "s0", 100*gbit, 10*ns)
		}
		h.BusRate, h.MessageRate, h.SharedBuffer = 60*gbit, 2*units.MHz, 2*mb

		r := newRig(t, g, h)
		a, b := r.post(r.Open(0, 1, 0, 0, 0), carry.Endless), r.post(r.Open(0, 2, 1, 0, 0), carry.Endless)
		r.finish(t, 2*ms)
		near(t, "one interface's rate", a.gbps(), 30, 0.01)
		near(t, "the other's", b.gbps(), 30, 0.01)

		r = newRig(t, g, h)
		a, b = r.post(r.Open(0, 2, 0, 0, 0), carry.Endless), r.post(r.Open(1, 2, 1, 0, 0), carry.Endless)
		r.finish(t, 2*ms)
		near(t, "the rate received", a.gbps()+b.gbps(), 60, 0.01)
		wantFindings(t, r, "Congestion at the receiving side of n2")

		for _, senders := range []int{1, 2} {
			r = newRig(t, g, h)
			for from := range senders {
				c := r.Open(from, 2, 0, 0, 0)
				for range 1000 {
					r.post(c, 8)
				}
			}
			r.finish(t, units.Never)
			near(t, "the time for small messages", r.world.Now().Seconds(), float64(senders)*500e-6, 0.01)
			if r.counts.Dropped > 0 {
				t.Errorf("%s dropped %v", kind, r.counts.Drops)
			}
		}
	}
}

func TestAPacketThatMeetsNoOtherCostsOneEventAHopAndNoMemory(t *testing.T) {
	for _, kind := range []carry.Kind{carry.InfiniBand, carry.RoCE} {
		r := newRig(t, chain(1, 0, 0, 0, 1), hardware(kind))
		r.send(0, 1, carry.Endless)
		r.finish(t, ms)
		const links = 6
		if each := float64(r.world.Events()) / float64(r.counts.Injected); each > links+1.01 {
			t.Errorf("%s: %.2f events a packet", kind, each)
		}
		short := testing.AllocsPerRun(1, func() { r.finish(t, r.world.In(us)) })
		if long := testing.AllocsPerRun(1, func() { r.finish(t, r.world.In(ms)) }); long > short+2 {
			t.Errorf("%s: 3,000 packets made %v allocations", kind, long-short)
		}
	}
}
