package live

import (
	"runtime"
	"sync/atomic"
	"time"

	"weft/machine/internal/mesh"
)

// A write costs far more than a packet, so a program that sends a few and then waits does best to write them together.
// One that sends and then computes must not keep its peers waiting. Which it will do is guessed from what it has done.
const (
	// holdFor is how long packets are held while the world goes on sending, or running its events.
	holdFor = 50 * time.Microsecond
	// A longer silence than slowAfter follows a packet when the program computes. If it is held, a timer sends it after rescueAfter.
	slowAfter   = 250 * time.Microsecond
	rescueAfter = 2 * time.Millisecond
	// Trust is the time that holding would lately have saved: a quick burst saves about a write, and a slow one
	// loses its delay. Packets are held from holdFrom on.
	saving, holdFrom, mostTrust = 20 * time.Microsecond, 2 * rescueAfter, 4 * rescueAfter
)

// A burst is the packets that the world has sent since it last waited.
type burst struct {
	mesh  *mesh.Mesh
	start time.Time
	trust time.Duration
	// An open burst has had a packet, the first at began and the last at latest.
	open          bool
	began, latest time.Duration
	held          []int // the ranks
	rescue        *time.Timer
	armed         atomic.Bool
}

// newBurst holds nothing in a program with one processor, where the timer could not run beside a computation.
func newBurst(m *mesh.Mesh) *burst {
	b := &burst{mesh: m, start: time.Now()}
	if runtime.GOMAXPROCS(0) > 1 {
		b.rescue = time.AfterFunc(time.Hour, func() {
			b.armed.Store(false)
			for rank := range m.Members() {
				if rank != m.Rank() {
					m.Flush(rank)
				}
			}
		})
		b.rescue.Stop()
	}
	return b
}

func (b *burst) send(to int, m mesh.Message) {
	if b.endIfOld(); b.trust < holdFrom || b.rescue == nil {
		b.mesh.Send(to, m)
	} else if first := b.mesh.Hold(to, m); first {
		if b.held = append(b.held, to); !b.armed.Swap(true) {
			b.rescue.Reset(rescueAfter)
		}
	}
	if b.latest = time.Since(b.start); !b.open {
		b.open, b.began = true, b.latest
	}
}

func (b *burst) endIfOld() {
	if b.open && time.Since(b.start)-b.began > holdFor {
		b.end()
	}
}

func (b *burst) end() {
	if !b.open {
		return
	}
	b.open = false
	if silence := time.Since(b.start) - b.latest; silence > slowAfter {
		b.trust = max(b.trust-min(silence, rescueAfter), 0)
	} else {
		b.trust = min(b.trust+saving, mostTrust)
	}
	for _, rank := range b.held {
		b.mesh.Flush(rank)
	}
	b.held = b.held[:0]
}
