package mxn

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const (
	describedRanks = 12
	// A map of the owners has at most so many rows, and so many characters in a row.
	mapRows, mapWidth = 32, 100
)

// Describe gives the layout's shape and owners as lines for people, who count from 1.
func (l *Layout) Describe() []string {
	head := fmt.Sprintf("shape %s, order %s, %d elements, %d ranks", shapeText(l.shape), l.order, l.size, l.ranks)
	if l.shapeless() {
		head = fmt.Sprintf("%d ids, %d ranks", l.size, l.ranks)
	}
	if slices.Max(l.ghost) > 0 {
		head += ", ghost cells " + shapeText(l.ghost)
	}
	lines := []string{head}
	for rank := range min(l.ranks, describedRanks) {
		lines = append(lines, fmt.Sprintf("rank %d owns %d%s", rank+1, l.Count(rank), l.describeShare(rank)))
	}
	if l.ranks > describedRanks {
		lines = append(lines, fmt.Sprintf("and %d more ranks", l.ranks-describedRanks))
	}
	return append(lines, l.ownerMap()...)
}

func (l *Layout) describeShare(rank int) string {
	var parts []string
	switch {
	case l.Count(rank) == 0:
		return ""
	case l.axes != nil:
		for a, c := range l.coords(rank) {
			x := l.axes[a]
			parts = append(parts, runsText(l.soleTile(rank).lengths[a], func(i int) int { return x.global(c, i) }))
		}
		return ": " + strings.Join(parts, " x ")
	case l.ids != nil:
		own := l.ids.indices[rank]
		return ": " + runsText(len(own), func(i int) int { return l.label(own[i]) })
	}
	const mostPatches = 3
	for _, p := range l.patches[rank][:min(len(l.patches[rank]), mostPatches)] {
		sides := make([]string, len(p.lo))
		for a := range sides {
			sides[a] = "[" + runText(p.lo[a], p.hi[a]-1) + "]"
		}
		parts = append(parts, strings.Join(sides, " x "))
	}
	if more := len(l.patches[rank]) - mostPatches; more > 0 {
		parts = append(parts, fmt.Sprintf("and %d more patches", more))
	}
	return ": " + strings.Join(parts, ", ")
}

// runsText writes the first few runs of n indices, as in [1..4, 9..12, ...].
func runsText(n int, index func(i int) int) string {
	const mostRuns, mostVisited = 4, 1 << 22
	var runs []string
	for i := 0; i < n; i++ {
		if len(runs) == mostRuns || i >= mostVisited {
			runs = append(runs, "...")
			break
		}
		first := index(i)
		if n-i > mostVisited && index(n-1)-first == n-1-i {
			i = n - 1
		}
		for i+1 < min(n, mostVisited) && index(i+1) == index(i)+1 {
			i++
		}
		runs = append(runs, runText(first, index(i)))
	}
	return "[" + strings.Join(runs, ", ") + "]"
}

func runText(first, last int) string {
	if first == last {
		return strconv.Itoa(first + 1)
	}
	return fmt.Sprintf("%d..%d", first+1, last+1)
}

// ownerMap draws the rank of each element of a small array with one or two axes.
func (l *Layout) ownerMap() []string {
	columns, digits := l.shape[len(l.shape)-1], len(strconv.Itoa(l.ranks))
	if len(l.shape) > 2 || l.size == 0 || l.shapeless() || l.sharesIDs() || columns > mapWidth/(digits+1) || l.size/columns > mapRows {
		return nil
	}
	cells := make([]string, l.size)
	for rank := range l.ranks {
		l.walk(rank, C, func(index, _ int) bool {
			cells[index] = fmt.Sprintf("%*d", digits, rank+1)
			return true
		})
	}
	lines := []string{"owners:"}
	for row := range slices.Chunk(cells, columns) {
		lines = append(lines, "  "+strings.Join(row, " "))
	}
	return lines
}
