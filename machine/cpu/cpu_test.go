package cpu_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"weft/machine/cpu"
	"weft/machine/sim"
	"weft/machine/units"
)

type job struct {
	comes, work units.Time
	high        bool
}

const tick, slice = units.Microsecond, 10 * units.Microsecond

// stepByStep schedules jobs one tick at a time, with free switches and no timeslices, and returns when each ends.
func stepByStep(jobs []job) []units.Time {
	ends, left := make([]units.Time, len(jobs)), len(jobs)
	jobs = slices.Clone(jobs)
	for now := units.Time(0); left > 0; now += tick {
		chosen := -1
		for i, j := range jobs { // they are in order of coming
			if j.comes <= now && j.work > 0 && (chosen < 0 || j.high && !jobs[chosen].high) {
				chosen = i
			}
		}
		if chosen < 0 {
			continue
		}
		if jobs[chosen].work -= tick; jobs[chosen].work == 0 {
			ends[chosen], left = now+tick, left-1
		}
	}
	return ends
}

func schedule(t *testing.T, costs cpu.Costs, jobs []job) (ends []units.Time, busy units.Time) {
	w := sim.New(1)
	defer w.Close()
	c := cpu.New(w, "node", costs)
	ends = make([]units.Time, len(jobs))
	for i, j := range jobs {
		w.Spawn(sim.Options{}, func(p *sim.Process) error {
			p.Sleep(j.comes)
			w.Spawn(sim.Options{Host: c, High: j.high}, func(p *sim.Process) error {
				c.Compute(p, j.work)
				ends[i] = w.Now()
				return nil
			})
			return nil
		})
	}
	if _, err := w.Run(); err != nil {
		t.Fatal(err)
	}
	return ends, c.Usage().Busy
}

func TestPrioritiesAgreeWithAStepByStepScheduler(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		var jobs []job
		var comes, total units.Time
		for range 8 {
			comes += units.Time(1+random.IntN(20)) * tick
			jobs = append(jobs, job{comes, units.Time(1+random.IntN(30)) * tick, random.IntN(2) == 0})
			total += jobs[len(jobs)-1].work
		}
		want := stepByStep(jobs)
		got, busy := schedule(t, cpu.Costs{}, jobs)
		for i := range got {
			// A job whose work ends just as a higher one comes may notice only afterwards.
			tied := slices.ContainsFunc(jobs, func(j job) bool { return j.comes == want[i] })
			if got[i] != want[i] && !tied || busy != total {
				t.Fatalf("seed %d: jobs %v end at %v after %v of work, want %v after %v", seed, jobs, got, busy, want, total)
			}
		}
		if sliced, _ := schedule(t, cpu.Costs{Timeslice: slice}, jobs); slices.Max(sliced) != slices.Max(want) {
			t.Fatalf("seed %d: timeslices moved the end from %v to %v", seed, slices.Max(want), slices.Max(sliced))
		}
	}
}

func TestEachKindOfSwitchHasItsCost(t *testing.T) {
	costs := cpu.Costs{Switch: 1 * tick, Preempt: 3 * tick}
	got, _ := schedule(t, costs, []job{{0, 20 * tick, false}, {1 * tick, 5 * tick, false}, {10 * tick, 2 * tick, true}})
	// Waking, pre-empting and returning cost 3 each; the second low job follows the first for 1.
	if want := []units.Time{31 * tick, 37 * tick, 15 * tick}; !slices.Equal(got, want) {
		t.Errorf("the jobs end at %v, want %v", got, want)
	}
}
