package t9000

import "fmt"

// checkScheduling is the D02's double scheduling bug: a final acknowledge has come, and if the
// packet that it answers is still leaving, each of the two will schedule the sender.
func (n *Node) checkScheduling(s *stream) {
	w := n.cluster.world
	if p := n.ports[s.hop.Port]; p != nil && p.ending == s && !p.terminal.Free() {
		w.Fail(fmt.Errorf("at %v: CPU error on %s: the D02's double scheduling bug struck, because the final acknowledge "+
			"of a message of %v to %s came back before its last packet had left", w.Now(), n.node.Name, s.message.Size(), s.to.node.Name))
	}
}

// The thesis says that the cache corruption bug made a node completely unstable, and that it
// usually hit the rest of the cache line after a message. These chances are assumed.
const (
	strikeChance = 1.0 / 16
	insideChance = 1.0 / 4
)

// corrupts is the D02's cache corruption bug, which needs inputs on two links at once. It
// reports whether the packet that is starting to arrive on a port is itself damaged.
func (n *Node) corrupts(arriving *port) bool {
	w := n.cluster.world
	for _, other := range n.ports {
		if other == nil || other == arriving || other.in.freeAt <= w.Now() {
			continue
		}
		random := w.Random(n.node.Name + ".cache")
		if random.Float64() >= strikeChance {
			return false
		}
		if n.corruptions++; n.corruptions == 1 {
			w.SetFault(n.node.Name+".cache", "has been corrupted by inputs on two links at once")
		}
		return random.Float64() < insideChance
	}
	return false
}

// corrupt damages one word of a packet's data.
func (n *Node) corrupt(data []byte) {
	const word = 4
	first := word * n.cluster.world.Random(n.node.Name+".cache").IntN((len(data)+word-1)/word)
	for i := first; i < min(first+word, len(data)); i++ {
		data[i] = ^data[i]
	}
}
