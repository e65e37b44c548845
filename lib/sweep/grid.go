// Package sweep runs a script over a grid of parameters and seeds, in worker processes or on Slurm,
// and keeps every finished run in a folder from which the sweep can resume.
package sweep

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const maxRuns = 1_000_000

// Axis is a parameter and the values that it takes, as one would type them.
type Axis struct {
	Name string `json:"name"`
	// Type is "string", "boolean", or the name of a numeric type.
	Type   string   `json:"type"`
	Values []string `json:"values"`
}

// Grid is every combination of the axes' values, each with Seeds consecutive seeds.
type Grid struct {
	Axes      []Axis `json:"parameters"`
	FirstSeed uint64 `json:"first_seed"`
	Seeds     int    `json:"seeds"`
}

// Run is one point of a grid with one seed.
type Run struct {
	// Arguments are words of the form name=value.
	Arguments []string `json:"arguments"`
	Seed      uint64   `json:"seed"`
}

// key does not depend on a run's place in the grid, which lets a stored sweep grow.
func (r Run) key() string {
	return strconv.FormatUint(r.Seed, 10) + "\x00" + strings.Join(slices.Sorted(slices.Values(r.Arguments)), "\x00")
}

// Check refuses a grid that is empty or too large.
func (g Grid) Check() error {
	size := float64(g.Seeds)
	for _, axis := range g.Axes {
		size *= float64(len(axis.Values))
	}
	switch {
	case size < 1:
		return fmt.Errorf("a sweep needs at least one seed, and a value for each parameter")
	case size > maxRuns:
		return fmt.Errorf("a sweep holds at most %d runs, and this one has %.0f", maxRuns, size)
	case g.FirstSeed > 1<<53-maxRuns:
		return fmt.Errorf("the first seed must be at most %d, so that tables show it exactly", uint64(1<<53-maxRuns))
	}
	return nil
}

// Size is the number of runs.
func (g Grid) Size() int {
	size := g.Seeds
	for _, axis := range g.Axes {
		size *= len(axis.Values)
	}
	return size
}

// point gives each axis's value at a point. The last axis changes fastest.
func (g Grid) point(n int) []string {
	values := make([]string, len(g.Axes))
	for i, axis := range slices.Backward(g.Axes) {
		values[i], n = axis.Values[n%len(axis.Values)], n/len(axis.Values)
	}
	return values
}

func (g Grid) run(n int) Run {
	arguments := g.point(n / g.Seeds)
	for i, axis := range g.Axes {
		arguments[i] = axis.Name + "=" + arguments[i]
	}
	return Run{Arguments: arguments, Seed: g.FirstSeed + uint64(n%g.Seeds)}
}

// lacks names something of an earlier grid that g leaves out, or returns "".
func (g Grid) lacks(earlier Grid) string {
	if g.FirstSeed > earlier.FirstSeed || g.FirstSeed+uint64(g.Seeds) < earlier.FirstSeed+uint64(earlier.Seeds) {
		return fmt.Sprintf("has seeds %d to %d", earlier.FirstSeed, earlier.FirstSeed+uint64(earlier.Seeds)-1)
	}
	for _, axis := range g.Axes {
		if earlier.values(axis.Name) == nil {
			return "does not set " + axis.Name
		}
	}
	for _, axis := range earlier.Axes {
		kept := g.values(axis.Name)
		for _, value := range axis.Values {
			if !kept[value] {
				return "has " + axis.Name + "=" + value
			}
		}
	}
	return ""
}

func (g Grid) axis(name string) int {
	return slices.IndexFunc(g.Axes, func(axis Axis) bool { return axis.Name == name })
}

func (g Grid) values(name string) map[string]bool {
	i := g.axis(name)
	if i < 0 {
		return nil
	}
	set := map[string]bool{}
	for _, value := range g.Axes[i].Values {
		set[value] = true
	}
	return set
}
