package share

import (
	"math"
	"math/rand/v2"
	"testing"

	"weft/machine/sim"
	"weft/machine/units"
)

// A pattern runs some traffic on a two-level tree of so many nodes, and counts the flows that ended.
type pattern func(w *sim.World, s *Solver, resources []Resource, random *rand.Rand, nodes int) (flows int)

func unevenJob(resources []Resource, random *rand.Rand, from, to int) *job {
	return &job{work: float64(5e5 + random.IntN(15e5)), uses: treePath(nil, resources, from, to, 8)}
}

func TestTenTimesTheNodesCostLittleMoreForEachFlow(t *testing.T) {
	for name, run := range map[string]pattern{
		"incast": func(w *sim.World, s *Solver, resources []Resource, random *rand.Rand, nodes int) int {
			for from := 1; from < nodes; from++ {
				unevenJob(resources, random, from, 0).start(s)
				w.Main().Sleep(units.Microsecond)
			}
			return nodes - 1
		},
		"permutations": func(_ *sim.World, s *Solver, resources []Resource, random *rand.Rand, nodes int) int {
			const rounds = 5
			for from := range nodes {
				j, left := unevenJob(resources, random, from, random.IntN(nodes)), rounds
				j.then = func() {
					if left--; left > 0 {
						j.uses = treePath(j.uses[:0], resources, from, random.IntN(nodes), 8)
						j.start(s)
					}
				}
				j.start(s)
			}
			return rounds * nodes
		},
		"one at a time among many": func(w *sim.World, s *Solver, resources []Resource, random *rand.Rand, nodes int) int {
			const flows = 1000
			for from := range nodes {
				j := unevenJob(resources, random, from, random.IntN(nodes))
				j.work = math.Inf(1)
				j.start(s)
			}
			w.Main().Sleep(1)
			s.visits = 0
			for range flows {
				unevenJob(resources, random, random.IntN(nodes), random.IntN(nodes)).start(s)
				w.Main().Sleep(units.Second)
			}
			return flows
		},
	} {
		cost := func(nodes int) float64 {
			w, s, resources := network(t, 4*nodes)
			flows := run(w, s, resources, rand.New(rand.NewPCG(1, 6)), nodes)
			w.Main().Sleep(100 * units.Second)
			return float64(s.visits) / float64(flows)
		}
		few, many := cost(400), cost(4000)
		if few == 0 || many > 1.5*few {
			t.Errorf("%s: a flow costs %.0f visits among 400 nodes, and %.0f among 4,000", name, few, many)
		}
	}
}
