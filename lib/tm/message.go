package tm

// kind says what a protocol message is.
type kind uint8

const (
	kindStart    kind = iota // a transaction has begun
	kindReport               // a whole subtree has answered
	kindUpdate               // transient messages arrived after the report
	kindMore                 // the parent has had an update, and the next may come
	kindResult               // the LBTS, on its way down
	kindExchange             // one step of a butterfly
	kinds
)

func (k kind) String() string {
	return [kinds]string{"start", "report", "update", "more", "result", "exchange"}[k]
}

func (k kind) hasTime() bool { return k != kindStart && k != kindMore }

// message is never changed once sent, so several receivers may share it.
type message[T any] struct {
	kind        kind
	transaction int
	trial, step int // of a butterfly
	sum         tally[T]
	results     []result[T] // with a topology, one for each node of the receiver's subtree
}

// tally is a partial reduction.
type tally[T any] struct {
	bound   Bound[T]
	balance int        // time-stamped messages sent, less those received
	entries []entry[T] // with a topology, the parts cannot be merged before the root
}

func (t *tally[T]) add(times *Times[T], other tally[T]) {
	t.bound = times.lower(t.bound, other.bound)
	t.balance += other.balance
	t.entries = append(t.entries, other.entries...)
}

// entry is one node's minimum with its channels, or one transient message.
type entry[T any] struct {
	bound Bound[T]
	links []link[T]
}

type result[T any] struct {
	node  int
	bound Bound[T]
}

// size returns the bytes on the wire: a word for each integer, with the kind
// and the flags packed into those words.
func (m *message[T]) size(timeSize int) int {
	const word = 4
	bound := timeSize + word
	size := word
	switch {
	case !m.kind.hasTime():
	case m.kind == kindResult && m.results != nil:
		size += len(m.results) * (word + bound)
	case m.kind == kindResult:
		size += bound
	case m.kind == kindExchange:
		size += 2*word + bound
	case m.sum.entries == nil:
		size += word + bound
	default:
		size += word
		for _, e := range m.sum.entries {
			size += bound
			for _, l := range e.links {
				size += word + l.times()*timeSize
			}
		}
	}
	return size
}
