package topology

import "slices"

// walker is the slow reference for Check. It sends one packet for every pair
// of nodes down every path, using only what a switch would ask of the tables.
type walker struct {
	r       *Routes
	down    func(int) bool
	lost    bool
	longest int // links on the longest path
	waits   map[End][]End
}

func up(int) bool { return false }

func walk(r *Routes, down func(int) bool) *walker {
	w := &walker{r: r, down: down, waits: map[End][]End{}}
	g := r.Graph()
	for from := range g.Nodes {
		for to := range g.Nodes {
			if from == to {
				continue
			}
			w.lost = w.lost || r.Choices(from, to) == 0
			for choice := range r.Choices(from, to) {
				hop, _ := r.Hop(from, to, choice)
				w.cross(End{g.Nodes[from], hop.Port}, hop.Header, hop.Node, 1, map[[4]int]bool{})
			}
		}
	}
	return w
}

func (w *walker) cross(out End, header []int32, to, links int, seen map[[4]int]bool) {
	g := w.r.Graph()
	key := [4]int{out.Device, out.Port, len(header), -1}
	if len(header) > 0 {
		key[3] = int(header[0])
	}
	if seen[key] {
		return
	}
	seen[key] = true
	if w.down(g.LinkAt(out)) {
		w.lost = true
		return
	}
	in := g.Peer(out)
	device := g.Devices[in.Device]
	if !device.Switch {
		w.lost = w.lost || device.Number != to
		w.longest = max(w.longest, links)
		return
	}
	headers := [][]int32{header}
	if first, count := w.r.Random(device.Number, in.Port); count > 0 {
		headers = nil
		for label := first; label < first+count; label++ {
			headers = append(headers, append([]int32{int32(label)}, header...))
		}
	}
	for _, h := range headers {
		for len(h) > 0 && w.r.lookup(device.Number, in.Port, int(h[0])) == Portal {
			h = h[1:]
		}
		if len(h) == 0 || w.r.lookup(device.Number, in.Port, int(h[0])) == invalid {
			w.lost = true
			continue
		}
		port := w.r.lookup(device.Number, in.Port, int(h[0]))
		for _, member := range append([]int{port}, w.r.Group(device.Number, port)...) {
			next, rest := End{in.Device, member}, h
			if !slices.Contains(w.waits[out], next) {
				w.waits[out] = append(w.waits[out], next)
			}
			if w.r.Deletes(device.Number, member) {
				rest = h[1:]
			}
			w.cross(next, rest, to, links+1, seen)
		}
	}
}

// cyclic strips outputs that wait for nothing until none or only cycles remain.
func (w *walker) cyclic() bool {
	for changed := true; changed; {
		changed = false
		for out, waits := range w.waits {
			if !slices.ContainsFunc(waits, func(e End) bool { return w.waits[e] != nil }) {
				delete(w.waits, out)
				changed = true
			}
		}
	}
	return len(w.waits) > 0
}
