package mxn

// joints pairs cells one by one, for schedules in which a side lists its elements one by one.
type joints struct {
	patterns map[joint]*pattern
	order    []joint
	budget   int // an id with many holders on both sides makes more pairs than the layouts list
}

// A joint is two ranks, and whether the source's cells are added to the destination's.
type joint struct {
	ends [2]int
	adds bool
}

// jointCost is the memory of a joint, in runs.
const jointCost = 8

func newJoints(listed int) *joints {
	return &joints{patterns: map[joint]*pattern{}, budget: maxRuns + 2*jointCost*listed}
}

// join makes the receiver the sum of the senders, which are in order of rank.
func (j *joints) join(senders []place, receiver place) {
	for i := 0; i < len(senders) && j.budget >= 0; i++ {
		key := joint{[2]int{senders[i].rank, receiver.rank}, i > 0}
		p := j.patterns[key]
		if p == nil {
			p = &pattern{repeats: 1}
			j.patterns[key], j.order, j.budget = p, append(j.order, key), j.budget-jointCost
		}
		p.add(run{from: senders[i].position, to: receiver.position, length: 1, count: 1})
		j.budget--
	}
}

func (j *joints) addTo(pairs *pairList) error {
	if j.budget < 0 {
		return errTooIntricate
	}
	for _, key := range j.order {
		pairs.add(key.ends[source], key.ends[destination], false, move{loops: []loop{{j.patterns[key], 1, 1}}, adds: key.adds})
	}
	return nil
}

// entries counts the ids that a layout lists.
func (l *Layout) entries() (n int) {
	if l.ids != nil {
		for _, own := range l.ids.indices {
			n += len(own)
		}
	}
	return n
}

// addIDs pairs two whole arrays. It walks one in storage order, which makes long runs.
func (pl *pairList) addIDs(from, to *Layout, sum bool) error {
	j := newJoints(from.entries() + to.entries())
	if from.ids != nil {
		for rank := range to.ranks {
			to.walk(rank, from.order, func(index, cell int) bool {
				j.join(from.ids.senders(index, sum), place{rank, cell})
				return true
			})
		}
		return j.addTo(pl)
	}
	for rank := range from.ranks {
		from.walk(rank, to.order, func(index, cell int) bool {
			for _, receiver := range to.ids.holders(index) {
				j.join([]place{{rank, cell}}, receiver)
			}
			return true
		})
	}
	return j.addTo(pl)
}

// addPicks pairs the nth element of one region with the nth of the other.
func (pl *pairList) addPicks(picks [2]pick, sum bool) error {
	var finders [2]*finder
	for s, p := range picks {
		f, err := newFinder(p)
		if err != nil {
			return err
		}
		if p.indices == nil && picks[side(s).other()].indices == nil {
			f.counting = picks[destination].order // two boxes are matched axis by axis
		}
		finders[s] = f
	}
	j := newJoints(picks[source].size + picks[source].entries() + picks[destination].entries())
	for n := 0; n < picks[source].size && j.budget >= 0; n++ {
		senders := finders[source].places(n, sum)
		for _, receiver := range finders[destination].places(n, true) {
			j.join(senders, receiver)
		}
	}
	return j.addTo(pl)
}

// A finder finds the cells of a region's elements.
type finder struct {
	pick
	counting Order
	owners   *boxTree     // nil for ids, and within a grid
	tiles    map[int]tile // of a grid's ranks
	steps    []int        // of each axis in a linear index
	point    box
	found    []place
}

func newFinder(p pick) (*finder, error) {
	f := &finder{pick: p, counting: p.order, owners: p.tree, tiles: map[int]tile{}, steps: p.weights(p.order), point: wholeBox(p.shape).clone()}
	if p.indices != nil {
		f.box = wholeBox(p.shape)
	} else if p.reachesOut() {
		pieces, err := p.pieces()
		if err != nil {
			return nil, err
		}
		f.owners = newBoxTree(pieces)
	}
	return f, nil
}

// places lists the cells of the nth element: all of them, or only the one that sends it. They last until the next call.
func (f *finder) places(n int, all bool) []place {
	if f.indices != nil {
		n = f.indices[n]
	}
	linear := 0
	for a := range f.counting.fastestFirst(len(f.shape)) {
		extent := f.hi[a] - f.lo[a]
		i := f.lo[a] + n%extent
		f.point.lo[a], f.point.hi[a], linear, n = i, i+1, linear+i*f.steps[a], n/extent
	}
	f.found = f.found[:0]
	switch {
	case f.ids != nil:
		return f.ids.senders(linear, all)
	case f.owners != nil:
		f.owners.search(f.point, func(p *patch) bool {
			f.found = append(f.found, place{p.rank, p.tileFrom(f.point.lo).origin})
			return true
		})
	default:
		f.found = append(f.found, f.inGrid(f.point.lo))
	}
	return f.found
}

func (f *finder) inGrid(index []int) place {
	rank := f.owner(index)
	t, known := f.tiles[rank]
	if !known {
		t = f.soleTile(rank)
		f.tiles[rank] = t
	}
	cell := t.origin
	for a, x := range f.axes {
		cell += x.spanFrom(index[a]).local * t.strides[a]
	}
	return place{rank, cell}
}
