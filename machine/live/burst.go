package live

import (
	"runtime"
	"time"

	"weft/machine/internal/mesh"
)

// A write costs far more than a packet, so a program that sends a few and then waits does best to write them together.
// One that sends and then computes must not keep its peers waiting. Which it will do is guessed from what it has done.
const (
	// holdFor is how long packets are held while the world goes on sending, or running its events.
	holdFor = 50 * time.Microsecond
	// A longer silence than slowAfter follows a packet when the program computes. If it is held, a timer sends it within rescueAfter.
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
	rescue        *alarm
	rescueAt      time.Duration
}

// newBurst holds nothing in a program with one processor, where the timer could not run beside a computation.
func newBurst(m *mesh.Mesh) *burst {
	b := &burst{mesh: m, start: time.Now()}
	if runtime.GOMAXPROCS(0) > 1 {
		b.rescue = newAlarm(func() {
			for rank := range m.Members() {
				if rank != m.Rank() {
					m.Flush(rank)
				}
			}
		})
	}
	return b
}

func (b *burst) close() {
	if b.rescue != nil {
		b.rescue.close()
		b.rescue = nil
	}
}

func (b *burst) now() time.Duration { return time.Since(b.start) }

func (b *burst) send(to int, m mesh.Message) {
	if b.trust < holdFrom || b.rescue == nil {
		b.mesh.Send(to, m)
	} else if first := b.mesh.Hold(to, m); first {
		b.held = append(b.held, to)
	}
	now := b.now()
	if b.endIfOld(now); !b.open {
		b.open, b.began = true, now
	}
	// The timer is put off before it rings, so that a program which keeps up its bursts wakes no second thread.
	if b.latest = now; len(b.held) > 0 && b.rescueAt-now < rescueAfter/2 {
		b.rescueAt = now + rescueAfter
		b.rescue.set(rescueAfter)
	}
}

func (b *burst) endIfOld(now time.Duration) {
	if b.open && now-b.began > holdFor {
		b.end(now)
	}
}

func (b *burst) end(now time.Duration) {
	if !b.open {
		return
	}
	b.open = false
	if silence := now - b.latest; silence > slowAfter {
		b.trust = max(b.trust-min(silence, rescueAfter), 0)
	} else {
		b.trust = min(b.trust+saving, mostTrust)
	}
	for _, rank := range b.held {
		b.mesh.Flush(rank)
	}
	b.held = b.held[:0]
}
