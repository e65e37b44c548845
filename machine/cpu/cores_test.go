package cpu_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"weft/machine/cpu"
	"weft/machine/sim"
	"weft/machine/units"
)

// coresStepByStep gives each tick to the oldest jobs, those of high priority first, except while the node is stalled.
func coresStepByStep(jobs []job, cores int, stall, restore units.Time) []units.Time {
	ends, left := make([]units.Time, len(jobs)), len(jobs)
	jobs = slices.Clone(jobs)
	for now := units.Time(0); left > 0; now += tick {
		free := cores
		for _, high := range []bool{true, false} {
			for i := range jobs {
				if j := &jobs[i]; free > 0 && j.high == high && j.comes <= now && j.work > 0 && (now < stall || now >= restore) {
					if free, j.work = free-1, j.work-tick; j.work == 0 {
						ends[i], left = now+tick, left-1
					}
				}
			}
		}
	}
	return ends
}

func TestCoresAgreeWithAStepByStepScheduler(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 1))
		w, cores := sim.New(1), 1+random.IntN(4)
		c := cpu.New(w, "node", cpu.Costs{Cores: cores})
		stall := units.Time(random.IntN(60)) * tick
		restore := stall + units.Time(random.IntN(10))*tick
		w.After(stall, sim.HandlerFunc(func() { c.SetStalled(true) }))
		w.After(restore, sim.HandlerFunc(func() { c.SetStalled(false) }))
		jobs, got := make([]job, 12), make([]units.Time, 12)
		var comes, total, longest units.Time
		for i := range jobs {
			comes += units.Time(1+random.IntN(6)) * tick
			j := job{comes: comes, work: units.Time(1+random.IntN(30)) * tick}
			jobs[i], total, longest = j, total+j.work, max(longest, j.work)
			bare := random.IntN(2) == 0
			w.After(j.comes, sim.HandlerFunc(func() {
				if bare {
					c.Start(new(cpu.Task), j.work, sim.HandlerFunc(func() { got[i] = w.Now() }))
					return
				}
				w.Spawn(sim.Options{Host: c}, func(p *sim.Process) error {
					c.Compute(p, j.work)
					got[i] = w.Now()
					return nil
				})
			}))
		}
		w.Main().Sleep(units.Second)
		want := coresStepByStep(jobs, cores, stall, restore)
		for i := range want {
			if got[i] != want[i] && want[i] != stall { // work that ends as the node stalls is seen to end afterwards
				t.Fatalf("seed %d: on %d cores, stalled from %v to %v, jobs %v end at %v, want %v", seed, cores, stall, restore, jobs, got, want)
			}
		}
		if busy := c.Usage().Busy; busy != total/units.Time(cores) || c.Busiest() != longest {
			t.Fatalf("seed %d: %v busy and %v for the busiest, want %v over %d cores and %v", seed, busy, c.Busiest(), total, cores, longest)
		}
		w.Close()
	}
}

func TestHighPriorityTakesACoreOnlyWhenNoneIsFree(t *testing.T) {
	got, _ := schedule(t, cpu.Costs{Cores: 2}, []job{
		{0, 20 * tick, false}, {1 * tick, 2 * tick, true}, {4 * tick, 4 * tick, false}, {5 * tick, 10 * tick, true},
	})
	// The first job loses its core at 5, and has the other at 8.
	if want := []units.Time{23 * tick, 3 * tick, 8 * tick, 15 * tick}; !slices.Equal(got, want) {
		t.Errorf("the jobs end at %v, want %v", got, want)
	}
}

func TestTimeslicesShareTheCoresEvenly(t *testing.T) {
	got, _ := schedule(t, cpu.Costs{Cores: 4, Timeslice: slice}, slices.Repeat([]job{{0, 100 * slice, false}}, 6))
	if first, last := slices.Min(got), slices.Max(got); first < 149*slice || last > 151*slice {
		t.Errorf("six jobs of 100 slices end on four cores at %v, want 150 slices", got)
	}
}

func TestACancelledTaskFreesItsCore(t *testing.T) {
	w := sim.New(1)
	defer w.Close()
	c := cpu.New(w, "node", cpu.Costs{})
	var tasks [3]cpu.Task
	var ends []units.Time
	for i := range tasks {
		c.Start(&tasks[i], 10*tick, sim.HandlerFunc(func() { ends = append(ends, w.Now()) }))
	}
	w.Main().Sleep(3 * tick)
	c.Cancel(&tasks[1])
	c.Cancel(&tasks[0])
	w.Main().Sleep(100 * tick)
	if !slices.Equal(ends, []units.Time{13 * tick}) || c.Usage().Busy != 13*tick {
		t.Errorf("the tasks end at %v after %v of work, want one at 13 us", ends, c.Usage().Busy)
	}
}
