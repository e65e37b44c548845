package pif

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"weft/machine/sim"
	"weft/machine/units"
	"weft/machine/vme"
)

const ms = units.Millisecond

func newLink(t *testing.T, change func(*Config)) (*sim.World, *Link) {
	t.Helper()
	config := DefaultConfig()
	config.Buffer = 2 << 10
	change(&config)
	w := sim.New(1)
	t.Cleanup(w.Close)
	l, err := New(w, config)
	if err != nil {
		t.Fatal(err)
	}
	return w, l
}

// converse has the partner fill each buffer, and the CM check it and answer in it.
func converse(w *sim.World, l *Link, rounds int) {
	size, buffers := int(l.Partner.Size()), l.config.Buffers
	w.Spawn(sim.Options{Name: "partner"}, func(p *sim.Process) error {
		for round := range rounds + buffers {
			id, got := round%buffers, make([]byte, size)
			if err := errors.Join(l.Partner.Grab(p, id, sim.Never), l.Partner.Access(p, id, 0, vme.Copy{Data: got})); err != nil {
				return err
			}
			if round >= buffers && !bytes.Equal(got, randomBytes(^byte(round-buffers), size)) {
				return fmt.Errorf("the answer to round %d is wrong", round-buffers)
			}
			if round < rounds {
				err := l.Partner.Access(p, id, 0, vme.Copy{Write: true, Data: randomBytes(byte(round), size)})
				if _, failed := l.Partner.Release(p, id); err != nil || failed != nil {
					return errors.Join(err, failed)
				}
			}
		}
		return l.Partner.Exit(p)
	})
	w.Spawn(sim.Options{Name: "cm"}, func(p *sim.Process) error {
		for round, id := 0, 0; ; round++ {
			got, err := make([]byte, size), l.CM.Grab(p, id, sim.Never)
			if errors.Is(err, sim.ErrClosed) && round == rounds {
				return nil
			}
			if l.Hardware.Board.Get(l.CM.pool.address(id), got); err != nil || !bytes.Equal(got, randomBytes(byte(round), size)) {
				return errors.Join(err, fmt.Errorf("round %d is wrong", round))
			}
			if id, err = l.CM.Write(p, id, newField(randomBytes(^byte(round), size), size/1024), sim.Never); err != nil {
				return err
			}
		}
	})
}

type randomChooser struct{ *rand.Rand }

func (r randomChooser) Choose(c sim.Choice) int { return r.IntN(c.Options) }

func TestDataSurviveAnyScheduleAndPassingFaults(t *testing.T) {
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 0))
		w, l := newLink(t, func(c *Config) {
			c.Partner, c.Sync = []string{"iwarp", "sun"}[seed%2], []string{"ethernet", "ethernet", "vme"}[seed%3]
			c.Buffers = []int{1, 2, 3, 16, 2}[seed%5]
		})
		w.SetChooser(randomChooser{random})
		h := l.Hardware
		for _, fault := range [][2]func(){{h.Sun.Stall, h.Sun.Restore}, {h.IWarp.Stall, h.IWarp.Restore}, {h.CM.Stall, h.CM.Restore}, {h.Ethernet.Fail, h.Ethernet.Restore}} {
			at := units.Time(random.Int64N(int64(100 * ms)))
			w.After(at, sim.HandlerFunc(fault[0]))
			w.After(at+30*ms, sim.HandlerFunc(fault[1]))
		}
		const rounds = 40
		converse(w, l, rounds)
		if _, err := w.Run(); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		if c := l.Counters(); c.Injected != 2*rounds+1 || c.Delivered != c.Injected || c.InFlight != 0 || l.Relaying() {
			t.Fatalf("seed %d: %+v, relaying %v", seed, c, l.Relaying())
		}
		if s := l.Latency(); math.Abs(s.SourceQueue+s.Processor+s.Wire+s.Switching+s.Blocked+s.Receiver-s.Total) > 1e-9 {
			t.Fatalf("seed %d: the parts of %+v do not add up", seed, s)
		}
	}
}

func TestAMessageTakesTheSumOfItsStages(t *testing.T) {
	w, l := newLink(t, func(*Config) {})
	_, err := l.Partner.Release(w.Main(), 0)
	if err := errors.Join(err, l.CM.Grab(w.Main(), 0, sim.Never)); err != nil {
		t.Fatal(err)
	}
	// In microseconds: iMSG and two local stores, the relay and two bus cycles, the frame, and the CM's read.
	want := 100 + 2*0.05 + (1000 + 100 + 500) + 2*(4/18.0+0.05) + 84*0.8 + 500 + 500
	if got := w.Now().Seconds() * 1e6; math.Abs(got-want) > 1e-3 {
		t.Errorf("took %g us, want %g", got, want)
	}
}

func TestAStuckRunNamesItsFault(t *testing.T) {
	for want, fault := range map[string]func(*vme.System){
		"pif1.ethernet is cut":  func(h *vme.System) { h.Ethernet.Fail() },
		"pif1.sun is crashed":   func(h *vme.System) { h.Sun.Crash() },
		"pif1.cm is crashed":    func(h *vme.System) { h.CM.Crash() },
		"pif1.iwarp is stalled": func(h *vme.System) { h.IWarp.Stall() },
	} {
		w, l := newLink(t, func(*Config) {})
		converse(w, l, 40)
		w.After(20*ms, sim.HandlerFunc(func() { fault(l.Hardware) }))
		_, err := w.Run()
		if _, stuck := errors.AsType[*sim.Deadlock](err); !stuck || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", want, err)
		}
		if c := l.Counters(); c.Injected != c.Delivered+c.Dropped+c.InFlight {
			t.Errorf("%s: %+v", want, c)
		}
	}
}

func TestABusErrorStopsTheRelayAndLosesNothing(t *testing.T) {
	w, l := newLink(t, func(*Config) {})
	l.Hardware.Bus.Fail()
	if _, err := l.Partner.Release(w.Main(), 0); err != nil {
		t.Fatal(err)
	}
	if err := l.CM.Grab(w.Main(), 0, units.Second); !errors.Is(err, sim.ErrTimeout) || !strings.Contains(w.Status(), "on pif1.vmebus: bus error") {
		t.Fatalf("got %v, with %s", err, w.Status())
	}
	l.Hardware.Bus.Restore()
	if err := errors.Join(l.InitSun(l.Partner.Size()), l.CM.Grab(w.Main(), 0, sim.Never)); err != nil {
		t.Error(err)
	}
}

func TestTheSensorLosesTheBlocksThatFindNoBuffer(t *testing.T) {
	w, l := newLink(t, func(*Config) {})
	sensor, err := l.AddSensor(SensorConfig{Rate: units.MBPerSecond, Buffer: 1000, Buffers: 2})
	if err != nil {
		t.Fatal(err)
	}
	p, first := w.Main(), make([]byte, 4)
	p.Sleep(5*ms + ms/2) // blocks 0 and 1 are stored, and 2 to 5 have begun with no buffer
	if filled, overruns := sensor.Blocks(); filled != 2 || overruns != 4 {
		t.Errorf("%d filled and %d lost, want 2 and 4", filled, overruns)
	}
	err = sensor.Reader.Grab(p, 0, sim.Never)
	_, released := sensor.Reader.Release(p, 0)
	if err := errors.Join(err, released, sensor.Reader.Grab(p, 0, sim.Never), sensor.Reader.Access(p, 0, 0, vme.Copy{Data: first})); err != nil {
		t.Fatal(err)
	}
	if word := int(first[2])<<8 | int(first[3]); word != 6*250 || w.Now()/ms != 7 {
		t.Errorf("got word %d at %v, want block 6 just after 7 ms", word, w.Now())
	}
}

func Example() {
	w := sim.New(1)
	defer w.Close()
	link, _ := New(w, DefaultConfig())
	p := w.Main()

	_ = link.Partner.Access(p, 0, 0, vme.Copy{Write: true, Data: []byte("sonar")})
	_, _ = link.Partner.Release(p, 0)
	field, next, _ := link.CM.Read(p, 0, Processors, 8, sim.Never)
	for i, value := range field.Values() {
		if value[0] != 0 {
			fmt.Printf("%d:%s ", i, value)
		}
	}
	fmt.Println("next", next)
	// Output: 0:s 1:o 2:n 3:a 4:r next 1
}
