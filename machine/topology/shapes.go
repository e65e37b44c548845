package topology

import (
	"errors"
	"fmt"
	"strconv"
)

// C104Ports is the number of links on one C104.
const C104Ports = 32

// wiring builds a regular graph and keeps the first error, so that the
// constructors read as descriptions.
type wiring struct {
	*Graph
	networks int
	network  int // the one being wired
	err      error
}

// newWiring starts a graph of the given size, refusing one that is too large.
func newWiring(nodes, networks, switchesEach, linksEach int) (*wiring, error) {
	switch {
	case nodes < 1 || nodes > MaxNodes:
		return nil, fmt.Errorf("a machine has 1 to %d nodes, not %d", MaxNodes, nodes)
	case networks < 1 || networks > 4:
		return nil, fmt.Errorf("a machine has 1 to 4 networks, not %d", networks)
	case switchesEach*networks > MaxSwitches:
		return nil, fmt.Errorf("this needs %d switches, and a machine has at most %d", switchesEach*networks, MaxSwitches)
	case linksEach*networks > MaxLinks:
		return nil, fmt.Errorf("this needs %d links, and a machine has at most %d", linksEach*networks, MaxLinks)
	}
	w := &wiring{Graph: &Graph{Links: make([]Link, 0, linksEach*networks)}, networks: networks}
	for n := range nodes {
		_, err := w.AddNode("node" + strconv.Itoa(n+1))
		w.keep(err)
	}
	return w, nil
}

func (w *wiring) keep(err error) {
	if w.err == nil {
		w.err = err
	}
}

// switches adds stem1, stem2 and so on to the current network, and returns the first.
func (w *wiring) switches(stem string, count int) int {
	if w.networks > 1 {
		stem = "net" + strconv.Itoa(w.network+1) + "." + stem
	}
	first := len(w.Devices)
	for i := range count {
		_, err := w.AddSwitch(stem + strconv.Itoa(i+1))
		w.keep(err)
	}
	return first
}

// bundle lays count parallel links on the lowest free ports.
func (w *wiring) bundle(a, b, count int) {
	for range count {
		w.keep(w.Connect(Link{Ends: [2]End{{a, AnyPort}, {b, AnyPort}}, Network: w.network}))
	}
}

// eachNetwork wires every parallel network alike and returns the graph.
func (w *wiring) eachNetwork(wire func()) (*Graph, error) {
	for w.network = range w.networks {
		wire()
	}
	return w.Graph, w.err
}

// Direct is two nodes joined by 1 to 4 cables.
func Direct(links int) (*Graph, error) {
	if links < 1 || links > 4 {
		return nil, fmt.Errorf("two nodes are joined by 1 to 4 links, not %d", links)
	}
	w, err := newWiring(2, links, 0, 1)
	if err != nil {
		return nil, err
	}
	return w.eachNetwork(func() { w.bundle(0, 1, 1) })
}

// Star is one switch in each network, with every node on it.
func Star(nodes, networks int) (*Graph, error) {
	if nodes > MaxPorts {
		return nil, fmt.Errorf("one switch takes at most %d nodes, not %d", MaxPorts, nodes)
	}
	w, err := newWiring(nodes, networks, 1, nodes)
	if err != nil {
		return nil, err
	}
	return w.eachNetwork(func() {
		hub := w.switches("switch", 1)
		for n := range nodes {
			w.bundle(n, hub, 1)
		}
	})
}

// GPMIMD is the machine of Heeley's thesis. Each board has a terminal switch
// in each network for slots 1 to 7, with its uplinks shared among the switch
// cards. Slot zero reaches every network through the board's fifth switch.
// The slot zeros come last among the nodes.
func GPMIMD(boards, uplinks, cards, networks int) (*Graph, error) {
	const slots = 7
	if boards < 1 || uplinks < 1 || cards < 1 {
		return nil, errors.New("a GPMIMD machine needs at least one board, uplink and switch card")
	}
	if free := C104Ports - slots - 1; uplinks > free {
		return nil, fmt.Errorf("a board's switch has %d ports for uplinks, not %d", free, uplinks)
	}
	cards = min(cards, uplinks)
	if widest := ceilDiv(uplinks, cards); boards > C104Ports/widest {
		return nil, fmt.Errorf("%d boards with %d links to a switch card do not fit its %d ports: use more cards or fewer uplinks",
			boards, widest, C104Ports)
	}
	w, err := newWiring(boards*(slots+1), networks, 2*boards+cards, boards*(slots+2+uplinks))
	if err != nil {
		return nil, err
	}
	external := len(w.Devices)
	for b := range boards {
		_, err := w.AddSwitch("external" + strconv.Itoa(b+1))
		w.keep(err)
		board := []int{boards*slots + b}
		for s := range slots {
			board = append(board, b*slots+s)
		}
		w.Boards = append(w.Boards, board)
	}
	return w.eachNetwork(func() {
		terminal, centre := w.switches("terminal", boards), w.switches("centre", cards)
		for b, board := range w.Boards {
			for _, node := range board[1:] {
				w.bundle(node, terminal+b, 1)
			}
			w.bundle(board[0], external+b, 1)
			w.bundle(external+b, terminal+b, 1)
			for c := range cards {
				w.bundle(terminal+b, centre+c, share(uplinks, cards, c))
			}
		}
	})
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// share is what the i-th of n takers gets when total is dealt evenly.
func share(total, n, i int) int { return (total + n - 1 - i) / n }
