package live

import (
	"sync"
	"sync/atomic"

	"weft/machine/internal/far"
	"weft/machine/internal/mesh"
)

// An item is something for the world to act on: a machine's packet, a notice, or a call.
type item struct {
	from    int
	machine uint64
	packet  far.Packet
	notice  *notice
	call    func()
}

// inbound passes items from any goroutine to the world's.
type inbound struct {
	filled atomic.Bool
	signal chan struct{}
	desk   atomic.Pointer[mesh.Desk] // if the world waits there, and not for signal

	mu    sync.Mutex
	items []item
	spare []item // the world's
}

func (q *inbound) post(it item) {
	q.mu.Lock()
	q.items = append(q.items, it)
	q.filled.Store(true)
	q.mu.Unlock()
	q.wake()
}

func (q *inbound) wake() {
	if desk := q.desk.Load(); desk != nil {
		desk.Wake()
		return
	}
	select {
	case q.signal <- struct{}{}:
	default:
	}
}

// closeDesk makes the world wait as an ordinary goroutine does.
func (q *inbound) closeDesk() {
	if desk := q.desk.Swap(nil); desk != nil {
		desk.Close()
	}
}

// drain acts on the items that have come so far.
func (q *inbound) drain(act func(*item)) {
	q.mu.Lock()
	items := q.items
	q.items, q.spare = q.spare, nil
	q.filled.Store(false)
	q.mu.Unlock()
	for i := range items {
		act(&items[i])
	}
	clear(items)
	q.spare = items[:0]
}

// inWorld has the world's goroutine call fn, before its next event.
func (j *Job) inWorld(fn func()) { j.inbound.post(item{call: fn}) }
