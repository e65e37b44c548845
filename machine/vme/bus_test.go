package vme

import (
	"bytes"
	"errors"
	"fmt"
	"math/bits"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"weft/machine/fabric"
	"weft/machine/probe"
	"weft/machine/sim"
	"weft/machine/units"
)

var _ = []fabric.Link{(*Bus)(nil), (*Cable)(nil)}

const us = units.Microsecond

// roundSystem has a cycle of exactly 1 us to the board.
func roundSystem(t *testing.T, arbitration string) (*sim.World, *System) {
	t.Helper()
	config := DefaultConfig()
	config.Arbitration, config.MasterRate, config.BoardAccess = arbitration, 8*units.MBPerSecond, us/2
	w := sim.New(1)
	t.Cleanup(w.Close)
	s, err := New(w, "rig", config)
	if err != nil {
		t.Fatal(err)
	}
	return w, s
}

func run(t *testing.T, w *sim.World) {
	t.Helper()
	if _, err := w.Run(); err != nil {
		t.Fatal(err)
	}
}

func ones(n int) Copy { return Copy{Write: true, Data: bytes.Repeat([]byte{0xFF}, n)} }

func TestALoneMasterNeedsFewEvents(t *testing.T) {
	w, s := roundSystem(t, "priority")
	c := ones(4 << 20)
	c.Loop = us / 4
	if err := s.Sun.Transfer(w.Main(), s.Board.Memory, c); err != nil {
		t.Fatal(err)
	}
	if want := (1 << 20) * (us + us/4); w.Now() != want || w.Events() > 5 {
		t.Errorf("took %v and %d events, want %v", w.Now(), w.Events(), want)
	}
}

func TestArbitration(t *testing.T) {
	// The iSIB has begun its first of 10 cycles when the Sun asks for 10.
	for arbitration, want := range map[string][2]units.Time{"priority": {20 * us, 11 * us}, "round_robin": {19 * us, 20 * us}} {
		w, s := roundSystem(t, arbitration)
		var got [2]units.Time
		for i, h := range []*Host{s.IWarp, s.Sun} {
			w.Spawn(sim.Options{}, func(p *sim.Process) error {
				defer func() { got[i] = w.Now() }()
				p.Sleep(units.Time(i))
				return h.Transfer(p, s.Board.Memory, ones(40))
			})
		}
		if run(t, w); got != want || s.Bus.usage().Busy != 20*us {
			t.Errorf("%s: ended at %v, want %v; the bus was busy for %v", arbitration, got, want, s.Bus.usage().Busy)
		}
	}
}

type outcome struct {
	log    []string
	memory []byte
	usage  []probe.Usage
}

// storm is random traffic from three masters, with random faults.
func storm(t *testing.T, seed uint64, singleStep bool) (o outcome) {
	t.Helper()
	w, s := roundSystem(t, []string{"priority", "round_robin"}[seed%2])
	s.Bus.singleStep = singleStep
	hosts := []*Host{s.IWarp, s.Sun, s.Sun.Fork("third")}
	for i, h := range hosts {
		random := rand.New(rand.NewPCG(seed, uint64(i)))
		w.Spawn(sim.Options{}, func(p *sim.Process) error {
			for round := range 8 {
				p.Sleep(units.Time(random.IntN(400)) * us / 4)
				c := Copy{random.IntN(3) > 0, bytes.Repeat([]byte{byte(16*i + round + 1)}, random.IntN(200)), units.Time(random.IntN(8)) * us / 4}
				err := h.transfer(p, s.Board.Memory.Plus(random.IntN(100)), c, Word>>random.IntN(3), 0.1)
				o.log = append(o.log, fmt.Sprintf("%d %v %v %x", i, w.Now(), err, c.Data))
			}
			return nil
		})
	}
	random := rand.New(rand.NewPCG(seed, 9))
	o.memory = make([]byte, 300)
	w.Spawn(sim.Options{}, func(p *sim.Process) error {
		for range 12 {
			h := hosts[random.IntN(2)]
			p.Sleep(units.Time(random.IntN(400))*us/4 + 1)
			s.Board.Get(s.Board.Memory, o.memory)
			o.log = append(o.log, fmt.Sprintf("%x %v", o.memory, s.Bus.usage().Busy))
			[]func(){h.Stall, h.Stall, s.Bus.Fail, func() { s.Bus.SetNoise(0.01) }, func() { _ = s.Bus.SetRate(1e6) }}[random.IntN(5)]()
			p.Sleep(units.Time(random.IntN(80)) * us / 4)
			h.Restore()
			s.Bus.Restore()
		}
		s.IWarp.Crash()
		return nil
	})
	run(t, w)
	s.Board.Get(s.Board.Memory, o.memory)
	o.usage = s.Usage()
	return o
}

func TestBurstsMatchSingleCycles(t *testing.T) {
	for seed := range uint64(150) {
		if fast, slow := storm(t, seed, false), storm(t, seed, true); !reflect.DeepEqual(fast, slow) {
			t.Fatalf("seed %d:\nbursts %v\ncycles %v", seed, fast, slow)
		}
	}
}

func TestModifiersPickTheSpace(t *testing.T) {
	w, s := roundSystem(t, "priority")
	for at, answers := range map[Address]bool{
		{0x09, 0x80000000}: true, {0x0A, 0x80000000}: true, {0x0D, 0x807FFFFC}: true, {0x0E, 0x80000001}: true,
		{0x0B, 0x80000000}: false, {0x39, 0x80000000}: false, {0x09, 0x807FFFFE}: false, {0x09, 0x7FFFFFFC}: false,
		{0x29, 0xFFFFC044}: true, {0x2D, 0xC048}: false, {0x3D, 0xAA80FFFC}: true, {0x39, 0x810000}: false,
	} {
		if err := s.Sun.Transfer(w.Main(), at, ones(4)); (err == nil) != answers || errors.Is(err, ErrBusFailed) {
			t.Errorf("%v: %v", at, err)
		}
	}
}

func TestOnlyTheMainWindowDropsBits(t *testing.T) {
	const words = 100_000
	w, s := roundSystem(t, "priority")
	for _, c := range []struct{ register, window, least, most int }{{SWR, SmallWindow, 0, 0}, {MWR, MainWindow, 850, 1150}} {
		err := errors.Join(
			s.ISIB.Access(w.Main(), uint32(c.register), Copy{Write: true, Data: []byte{0, 0, 0x80, 0x09}}),
			s.ISIB.Access(w.Main(), uint32(c.window), ones(Word*words)))
		stored, dropped := make([]byte, Word*words), 0
		s.Board.Get(s.Board.Memory, stored)
		for _, b := range stored {
			dropped += bits.OnesCount8(^b)
		}
		if err != nil || dropped < c.least || dropped > c.most {
			t.Errorf("window %#x dropped %d bits (%v)", c.window, dropped, err)
		}
	}
}

func TestAStallStopsTheHostsClock(t *testing.T) {
	w, s := roundSystem(t, "priority")
	w.After(3*us, sim.HandlerFunc(s.Sun.Stall))
	w.After(53*us, sim.HandlerFunc(s.Sun.Restore))
	s.Sun.Compute(w.Main(), 10*us)
	if busy := s.Sun.usage().Busy; w.Now() != 60*us || busy != 10*us {
		t.Errorf("ended at %v after %v of work", w.Now(), busy)
	}
}

func TestACableDelaysButNeverLosesOrReorders(t *testing.T) {
	w, s := roundSystem(t, "priority")
	s.Ethernet.SetNoise(3e-4)
	var got []int
	for i := range 100 {
		s.Ethernet.Send(Downstream, 100, func() { got = append(got, i) })
	}
	w.After(100*us, sim.HandlerFunc(s.Ethernet.Fail))
	w.After(units.Second, sim.HandlerFunc(s.Ethernet.Restore))
	w.Main().Sleep(100 * units.Second)
	for i := range 100 {
		if i >= len(got) || got[i] != i {
			t.Fatalf("got %v", got)
		}
	}
	if busy := s.Ethernet.usage("")[0].Busy; busy < 110*80*us {
		t.Errorf("the wire was busy for only %v, so nothing was sent again", busy)
	}
	s.Ethernet.SetNoise(1)
	s.Ethernet.Send(Upstream, 100, func() { t.Error("a frame crossed pure noise") })
	w.Main().Sleep(100 * units.Second)
	if !strings.Contains(w.Status(), "rig.ethernet is down") {
		t.Errorf("status: %s", w.Status())
	}
}
