package share

import (
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"weft/machine/sim"
	"weft/machine/units"
)

// A job is a flow that remembers what it was given.
type job struct {
	Flow
	solver     *Solver
	uses       []Use
	work, done float64
	ended      units.Time
	then       func()
}

func (j *job) Drained() {
	j.solver.Stop(&j.Flow)
	if j.ended = j.solver.world.Now(); j.then != nil {
		j.then()
	}
}

func (j *job) start(s *Solver) *job {
	j.Owner, j.solver = j, s
	s.Start(&j.Flow, j.work, j.uses)
	return j
}

func network(tb testing.TB, size int, classes ...Class) (*sim.World, *Solver, []Resource) {
	w := sim.New(1)
	tb.Cleanup(w.Close)
	s, resources := New(w, classes), make([]Resource, size)
	for i := range resources {
		resources[i].ID = i
		s.SetCapacity(&resources[i], 1e9)
	}
	return w, s, resources
}

func seeds(quick uint64) uint64 {
	if os.Getenv("WEFT_LONG") != "" {
		return 50 * quick
	}
	return quick
}

// slowRates raises all flows together, and stops each when it meets its cap or a resource that is full.
func slowRates(jobs []*job, capacity func(*Resource) float64) map[*job]float64 {
	rates := map[*job]float64{}
	for len(rates) < len(jobs) {
		used, rising := map[*Resource]float64{}, map[*Resource]float64{}
		for _, j := range jobs {
			for _, u := range j.uses {
				if rate, fixed := rates[j]; fixed {
					used[u.Resource] += rate * u.Amount
				} else {
					rising[u.Resource] += u.Amount
				}
			}
		}
		var first *job
		least := math.Inf(1)
		for _, j := range jobs {
			if _, fixed := rates[j]; fixed {
				continue
			}
			if j.Cap > 0 && j.Cap < least {
				first, least = j, j.Cap
			}
			for _, u := range j.uses {
				if rate := max(capacity(u.Resource)-used[u.Resource], 0) / rising[u.Resource]; rate < least {
					first, least = j, rate
				}
			}
		}
		rates[first] = least
	}
	return rates
}

// slowAllowance finds by bisection what a class may have of a resource, given the others' loads.
func slowAllowance(r *Resource, jobs []*job, classes []Class, class int) float64 {
	loads := make([]float64, len(classes))
	for _, j := range jobs {
		for _, u := range j.uses {
			if u.Resource == r {
				loads[j.Class] += j.Rate() * u.Amount
			}
		}
	}
	low, high := 0.0, r.Capacity()
	for range 60 {
		try := (low + high) / 2
		total := try
		for c, other := range classes {
			if own := classes[class]; other.Priority > own.Priority {
				total += loads[c]
			} else if c != class && other.Priority == own.Priority {
				total += min(loads[c], try*float64(other.Weight)/float64(own.Weight))
			}
		}
		if total > r.Capacity() {
			high = try
		} else {
			low = try
		}
	}
	return low
}

func TestRatesEqualASlowReferences(t *testing.T) {
	for seed := range seeds(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		classes := []Class{{0, 1}}
		if seed%3 == 0 {
			classes = []Class{{0, 1}, {0, 3}, {1, 1}, {0, 2}}[:2+random.IntN(3)]
		}
		w, s, resources := network(t, 2+random.IntN(40), classes...)
		uneven, hub := seed%2 == 0, seed%5 < 2 // even amounts make ties, and a hub makes a large group
		var jobs []*job
		for step := range 60 {
			for range 1 + random.IntN(4) {
				switch action := random.IntN(10); {
				case action < 7 && len(jobs) < 30:
					j := &job{work: 1e3 * float64(1+random.IntN(20))}
					if j.Class = random.IntN(len(classes)); random.IntN(5) == 0 {
						j.Cap = 1e8 * float64(1+random.IntN(5))
					}
					for i, r := range random.Perm(len(resources) - 1)[:min(len(resources)-1, 1+random.IntN(4))] {
						if j.uses = append(j.uses, Use{&resources[r+1], 1}); uneven {
							j.uses[i].Amount = 0.05 + random.Float64()
						}
					}
					if hub && random.IntN(8) > 0 {
						j.uses = append(j.uses, Use{&resources[0], 1})
					}
					jobs = append(jobs, j.start(s))
				case action == 8:
					s.SetCapacity(&resources[random.IntN(len(resources))], 5e8*float64(random.IntN(5)))
				case len(jobs) > 0:
					i := random.IntN(len(jobs))
					s.Stop(&jobs[i].Flow)
					jobs = slices.Delete(jobs, i, i+1)
				}
			}
			w.Main().Sleep(units.Time(1 + random.IntN(5e6)))
			jobs = slices.DeleteFunc(jobs, func(j *job) bool { return !j.Running() })
			s.solve()
			for class := range classes {
				own := slices.DeleteFunc(slices.Clone(jobs), func(j *job) bool { return j.Class != class })
				allowed := map[*Resource]float64{}
				for i := range resources {
					allowed[&resources[i]] = slowAllowance(&resources[i], jobs, classes, class)
				}
				for j, want := range slowRates(own, func(r *Resource) float64 { return allowed[r] }) {
					if math.Abs(j.Rate()-want) > 1e-6*want+1e3 {
						t.Fatalf("seed %d, step %d: a flow of class %d has %g, want %g", seed, step, class, j.Rate(), want)
					}
				}
			}
		}
	}
}

func TestFlowsEndWhenASlowReferenceSays(t *testing.T) {
	for seed := range seeds(40) {
		random := rand.New(rand.NewPCG(seed, 1))
		w, s, resources := network(t, 8)
		var jobs []*job
		carried := 0.0
		for range 25 {
			j := &job{work: float64(1 + random.IntN(1e6))}
			for _, r := range random.Perm(len(resources))[:1+random.IntN(3)] {
				if j.uses = append(j.uses, Use{&resources[r], 1}); r == 0 {
					carried += j.work
				}
			}
			jobs = append(jobs, j.start(s))
		}
		w.Main().Sleep(units.Second)
		for now := 0.0; len(jobs) > 0; {
			rates, step := slowRates(jobs, (*Resource).Capacity), math.Inf(1)
			for _, j := range jobs {
				step = min(step, (j.work-j.done)/rates[j])
			}
			now += step
			jobs = slices.DeleteFunc(jobs, func(j *job) bool {
				j.done += step * rates[j]
				if j.done > j.work-1e-6 && math.Abs(j.ended.Seconds()-now) > 1e-10 {
					t.Fatalf("seed %d: a flow ended at %v, want %g s", seed, j.ended, now)
				}
				return j.done > j.work-1e-6
			})
		}
		if got := s.Carried(&resources[0]); math.Abs(got-carried) > 1e-3 {
			t.Fatalf("seed %d: carried %g, want %g", seed, got, carried)
		}
	}
}

func TestWeightsGoByClassAndNotByFlow(t *testing.T) {
	w, s, r := network(t, 1, Class{0, 3}, Class{0, 1}, Class{1, 1})
	start := func(class int, limit float64) *job {
		return (&job{Flow: Flow{Class: class, Cap: limit}, work: math.Inf(1), uses: []Use{{&r[0], 1}}}).start(s)
	}
	heavy, light, _, urgent := start(0, 0), start(1, 0), start(1, 0), start(2, 2e8)
	w.Main().Sleep(1)
	if math.Abs(heavy.Rate()-6e8)+math.Abs(light.Rate()-1e8)+math.Abs(urgent.Rate()-2e8) > 10 {
		t.Errorf("the rates are %g, %g and %g", heavy.Rate(), light.Rate(), urgent.Rate())
	}
}

func TestAFlowThatOutlastsTheClockSaysSo(t *testing.T) {
	w, s, r := network(t, 1)
	(&job{work: 1e20, uses: []Use{{&r[0], 1}}}).start(s)
	w.Spawn(sim.Options{}, func(p *sim.Process) error { p.Sleep(lastInstant); return nil })
	if _, err := w.Run(); err == nil || !strings.Contains(err.Error(), "range") {
		t.Errorf("got %v", err)
	}
}

// incast starts flows into one port at different times, and lets them end.
func incast(w *sim.World, s *Solver, resources []Resource, jobs []job) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range jobs {
		j := &jobs[i]
		j.work, j.uses = float64(5e5+random.IntN(1e6)), append(j.uses[:0], Use{&resources[17+i], 1}, Use{&resources[1+i%16], 1}, Use{&resources[0], 1})
		j.start(s)
		w.Main().Sleep(units.Microsecond)
	}
	w.Main().Sleep(100 * units.Second)
}

func TestALargeIncastCostsLittleForEachFlowAndAllocatesNothing(t *testing.T) {
	const flows = 2000
	w, s, resources := network(t, 17+flows)
	jobs := make([]job, flows)
	if incast(w, s, resources, jobs); s.visits > 20*flows || jobs[0].Running() {
		t.Errorf("%d visits for %d flows", s.visits, flows)
	}
	if n := testing.AllocsPerRun(1, func() { incast(w, s, resources, jobs) }); n > 10 {
		t.Errorf("%v allocations for %d flows", n, flows)
	}
}

// Each node's flows to the others are followed by a second, so that starts are put off too.
func TestACrowdIsSolvedLessOftenAndEndsMuchAsItWould(t *testing.T) {
	const nodes = 48
	run := func(exact bool) ([]job, int) {
		w, s, resources := network(t, 4*nodes)
		random, jobs := rand.New(rand.NewPCG(1, 5)), make([]job, nodes*nodes)
		for i := range jobs {
			j, again := &jobs[i], true
			j.work, j.uses = float64(5e5+random.IntN(1e6)), treePath(nil, resources, i/nodes, i%nodes, 8)
			j.then = func() {
				if again {
					again = false
					j.start(s)
				}
				if exact {
					s.hurry()
				}
			}
			j.start(s)
		}
		w.Main().Sleep(units.Second)
		return jobs, s.visits
	}
	got, cost := run(false)
	want, exactCost := run(true)
	for i := range got {
		if off := float64(got[i].ended)/float64(want[i].ended) - 1; !(math.Abs(off) < lateness) {
			t.Fatalf("flow %d ended at %v, want %v", i, got[i].ended, want[i].ended)
		}
	}
	if 10*cost > 9*exactCost {
		t.Errorf("%d visits, against %d", cost, exactCost)
	}
}

func BenchmarkIncast(b *testing.B) {
	w, s, resources := network(b, 17+2000)
	jobs := make([]job, 2000)
	for b.Loop() {
		incast(w, s, resources, jobs)
	}
}

// treePath crosses a two-level tree by destination. It needs four resources for each node.
func treePath(uses []Use, resources []Resource, from, to, perLeaf int) []Use {
	nodes := len(resources) / 4
	uses = append(uses, Use{&resources[from], 1}, Use{&resources[nodes+to], 1})
	if from/perLeaf == to/perLeaf {
		return uses
	}
	return append(uses, Use{&resources[2*nodes+from/perLeaf*perLeaf+to%perLeaf], 1}, Use{&resources[3*nodes+to], 1})
}

// Each node goes on to its next partner without waiting for the others.
func BenchmarkHundredPermutations(b *testing.B) {
	const nodes = 1024
	w, s, resources := network(b, 4*nodes)
	random := rand.New(rand.NewPCG(1, 3))
	var partners [100][]int
	for i := range partners {
		partners[i] = random.Perm(nodes)
	}
	for b.Loop() {
		for from := range nodes {
			j, round := &job{}, 0
			j.then = func() {
				if round < len(partners) {
					j.work, j.uses = float64(5e5+random.IntN(15e5)), treePath(j.uses[:0], resources, from, partners[round][from], 32)
					j.start(s)
					round++
				}
			}
			j.then()
		}
		w.Main().Sleep(10 * units.Second)
	}
}

func BenchmarkAllToAll(b *testing.B) {
	const nodes = 160
	for name, spread := range map[string]int{"even": 1, "uneven": 2e5} {
		b.Run(name, func(b *testing.B) {
			w, s, resources := network(b, 4*nodes)
			random := rand.New(rand.NewPCG(1, 4))
			for b.Loop() {
				for i := range nodes * nodes {
					if from, to := i/nodes, i%nodes; from != to {
						(&job{work: float64(9e5 + random.IntN(spread)), uses: treePath(nil, resources, from, to, 20)}).start(s)
					}
				}
				w.Main().Sleep(10 * units.Second)
			}
		})
	}
}
