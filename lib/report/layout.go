package report

import (
	"cmp"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
)

const (
	pageWidth, border = 1000.0, 40.0
	// With more nodes than this, those that hang from one switch become a block of cells.
	mostLooseNodes = 40
	stagePitch     = 130.0
)

// layout is what placing the devices decided.
type layout struct {
	height float64
	// pitch is the distance between neighbouring devices.
	pitch float64
	// Packed nodes are cells of this size, in blocks of so many columns.
	cell    float64
	columns int
	// staged says that blocks hang below their switches, rather than beside them.
	staged bool
}

// arrange gives every device that is not hidden a place. It tries the shapes that people draw by
// hand, which are stages, a ring and a grid, and lets anything else find its own.
func (n *network) arrange() layout {
	nodes := n.nodes()
	stages := n.hops(nodes...)
	staged := n.hasStages(stages)
	if len(nodes) > mostLooseNodes || !staged {
		n.pack(nodes)
	}
	shown := n.shown()
	if staged {
		return n.inStages(shown, stages)
	}
	pitch, height := n.inPlane(shown)
	columns := int(math.Ceil(math.Sqrt(float64(n.largestBlock()))))
	return layout{height: height, pitch: pitch, cell: min(0.42*pitch/float64(max(columns, 1)), 15), columns: columns}
}

func (n *network) pack(nodes []int) {
	for _, i := range nodes {
		if node := &n.devices[i]; len(node.neighbours) == 1 && n.devices[node.neighbours[0]].isSwitch {
			host := &n.devices[node.neighbours[0]]
			host.packed, node.hidden = append(host.packed, i), true
		}
	}
}

func (n *network) largestBlock() (nodes int) {
	for _, d := range n.devices {
		nodes = max(nodes, len(d.packed))
	}
	return nodes
}

// hasStages reports whether there are switches, and most links between them lead away from the nodes.
func (n *network) hasStages(stages []int) bool {
	level, rising := 0, 0
	for _, l := range n.links {
		if stages[l.a] == stages[l.b] {
			level++
		} else if stages[l.a] > 0 && stages[l.b] > 0 {
			rising++
		}
	}
	return slices.Max(stages) > 0 && 3*level <= rising+len(n.links)/8
}

// inStages puts the nodes at the bottom, and each stage of switches above those that it joins.
func (n *network) inStages(shown, stages []int) layout {
	rows := make([][]int, slices.Max(stages)+1)
	for _, i := range shown {
		rows[max(stages[i], 0)] = append(rows[max(stages[i], 0)], i)
	}
	l := layout{pitch: pageWidth, staged: true}
	spread := func(row []int) {
		for place, i := range row {
			n.devices[i].x = border + (pageWidth-2*border)*(float64(place)+0.5)/float64(len(row))
			l.pitch = min(l.pitch, (pageWidth-2*border)/float64(len(row)))
		}
	}
	// The first switches keep their order. Every other row follows its neighbours in the one placed before it.
	spread(rows[1])
	for stage, row := range rows {
		if guide := max(stage-1, 1); stage != 1 {
			slices.SortStableFunc(row, func(a, b int) int { return cmp.Compare(n.centre(a, stages, guide), n.centre(b, stages, guide)) })
			spread(row)
		}
	}
	blockHeight := 0.0
	if most := float64(n.largestBlock()); most > 0 {
		room := 0.85 * (pageWidth - 2*border) / float64(len(rows[1]))
		l.columns = int(max(min(room/14, math.Ceil(math.Sqrt(4*most))), math.Ceil(math.Sqrt(most*room/400)), 1))
		l.cell = min(room/float64(l.columns), 18)
		blockHeight = blockGap + l.cell*math.Ceil(most/float64(l.columns))
	}
	pitch := min(stagePitch, 800/float64(len(rows)))
	for stage, row := range slices.Backward(rows) {
		if stage == 0 {
			l.height += blockHeight
		}
		for _, i := range row {
			n.devices[i].y = l.height + border
		}
		if stage > 1 || stage == 1 && len(rows[0]) > 0 {
			l.height += pitch
		}
	}
	l.height += 2 * border
	return l
}

// centre is the mean x of a device's neighbours in one stage, rounded so that equal ones tie.
func (n *network) centre(of int, stages []int, stage int) float64 {
	sum, count := 0.0, 0.0
	for _, i := range n.devices[of].neighbours {
		if stages[i] == stage {
			sum, count = sum+n.devices[i].x, count+1
		}
	}
	return math.Round(100 * sum / max(count, 1))
}

// inPlane places devices about one apart, then scales them to the page.
func (n *network) inPlane(shown []int) (pitch, height float64) {
	pairs, count := n.joined(shown), len(shown)
	strides := stridesOf(pairs)
	switch columns := gridColumns(pairs, strides, count); {
	case count > 2 && slices.Equal(strides, []int{1, count - 1}), count > 2 && len(strides) == count-1, columns == 0 && n.tangled(shown):
		for place, i := range shown {
			sin, cos := math.Sincos(2 * math.Pi * float64(place) / float64(count))
			radius := 0.5 / math.Sin(math.Pi/float64(count))
			n.devices[i].x, n.devices[i].y = radius*sin, -radius*cos
		}
	case columns > 0:
		for place, i := range shown {
			n.devices[i].x, n.devices[i].y = float64(place%columns), float64(place/columns)
		}
	default:
		n.relax(shown)
	}
	return n.scale(shown)
}

// tangled reports whether there are many devices, all a few hops apart, as in a dragonfly. No places
// on a page can reflect that, and a circle at least keeps together those that were made together.
func (n *network) tangled(shown []int) bool {
	const many, fewHops = 128, 6
	return len(shown) > many && slices.Max(n.hops(shown[0])) <= fewHops
}

// joined lists the links between the devices shown, by their places in that list.
func (n *network) joined(shown []int) (pairs [][2]int) {
	for _, l := range n.links {
		a, aShown := slices.BinarySearch(shown, l.a)
		if b, bShown := slices.BinarySearch(shown, l.b); aShown && bShown && a != b {
			pairs = append(pairs, [2]int{a, b})
		}
	}
	return pairs
}

// stridesOf lists the distinct differences between the places of joined devices. A grid, a torus or a hypercube has few.
func stridesOf(pairs [][2]int) []int {
	found := map[int]bool{}
	for _, pair := range pairs {
		found[pair[1]-pair[0]] = true
	}
	return slices.Sorted(maps.Keys(found))
}

// gridColumns finds the squarest grid in which every link runs along a row or a column, or returns 0.
func gridColumns(pairs [][2]int, strides []int, count int) (best int) {
	const longestRow = 32
	if len(strides) == 0 || slices.Equal(strides, []int{1}) {
		return min(count, max(longestRow, int(math.Sqrt(float64(count)))))
	}
	// A little wider than high suits the page.
	lopsided := func(columns int) float64 { return math.Abs(math.Log(float64(columns*columns)/float64(count)) - 0.1) }
	for _, stride := range strides {
		diagonal := func(pair [2]int) bool { return pair[0]/stride != pair[1]/stride && pair[0]%stride != pair[1]%stride }
		if stride > 1 && count%stride == 0 && (best == 0 || lopsided(stride) < lopsided(best)) && !slices.ContainsFunc(pairs, diagonal) {
			best = stride
		}
	}
	return best
}

// relax moves devices until their distances on the page are close to their distances in hops, by
// stochastic gradient descent on each one's neighbours and on a sample of the others.
func (n *network) relax(shown []int) {
	const mostPivots, rounds = 100, 40
	type spring struct {
		a, b   *device
		length float64
	}
	var springs []spring
	random, longest := rand.New(rand.NewPCG(1, 1)), 1.0
	for place, i := range shown {
		d := &n.devices[i]
		d.x, d.y = random.Float64(), random.Float64()
		for _, next := range d.neighbours {
			if next > i && !n.devices[next].hidden {
				springs = append(springs, spring{d, &n.devices[next], 1})
			}
		}
		if place%(len(shown)/mostPivots+1) != 0 {
			continue
		}
		hops := n.hops(i)
		apart := slices.Max(hops) + 1
		for _, other := range shown {
			if length := float64(cmp.Or(hops[other]+1, apart+1) - 1); other != i {
				springs, longest = append(springs, spring{d, &n.devices[other], length}), max(longest, length)
			}
		}
	}
	random.Shuffle(len(springs), func(i, j int) { springs[i], springs[j] = springs[j], springs[i] })
	for round := range rounds {
		step := longest * longest * math.Pow(0.05/(longest*longest), float64(round)/(rounds-1))
		for _, s := range springs {
			dx, dy := s.a.x-s.b.x, s.a.y-s.b.y
			distance := max(math.Hypot(dx, dy), 1e-9)
			pull := min(step/(s.length*s.length), 1) * (distance - s.length) / distance / 2
			s.a.x, s.a.y, s.b.x, s.b.y = s.a.x-pull*dx, s.a.y-pull*dy, s.b.x+pull*dx, s.b.y+pull*dy
		}
	}
}

func (n *network) scale(shown []int) (pitch, height float64) {
	left, right, top, bottom := math.Inf(1), math.Inf(-1), math.Inf(1), math.Inf(-1)
	for _, i := range shown {
		d := n.devices[i]
		left, right, top, bottom = min(left, d.x), max(right, d.x), min(top, d.y), max(bottom, d.y)
	}
	const edge = 1.5 * border
	tallest := min(300+40*math.Sqrt(float64(len(shown))), pageWidth-2*edge)
	factor := min((pageWidth-2*edge)/(right-left), tallest/(bottom-top), 200)
	for _, i := range shown {
		d := &n.devices[i]
		d.x, d.y = pageWidth/2+factor*(d.x-(left+right)/2), edge+factor*(d.y-top)
	}
	crowding := math.Sqrt((right - left + 1) * (bottom - top + 1) / float64(len(shown)))
	return factor * min(crowding, 1), factor*(bottom-top) + 2*edge
}
