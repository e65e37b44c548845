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
	// A longer silence than slowAfter follows a packet when the program computes, while its peers could be computing too.
	// Those that must share its cores lose less by waiting.
	slowAfter, slowInACrowdAfter = 30 * time.Microsecond, 250 * time.Microsecond
	// A timer sends what is held within rescueAfter.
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
	slow  time.Duration
	// An open burst has had a packet, the first at began and the last at latest. Silence is the longest between two.
	open                   bool
	began, latest, silence time.Duration
	held                   []int // the ranks
	rescue                 *alarm
	rescueAt               time.Duration
}

// newBurst holds nothing in a program with one processor, where the timer could not run beside a computation.
func newBurst(m *mesh.Mesh) *burst {
	b := &burst{mesh: m, start: time.Now(), slow: slowAfter}
	if crowded(m) {
		b.slow = slowInACrowdAfter
	}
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

// crowded reports whether the job has more programs on this computer than this one has cores.
func crowded(m *mesh.Mesh) bool {
	neighbours := 0
	for _, other := range m.Members() {
		if other.Host == m.Members()[m.Rank()].Host {
			neighbours++
		}
	}
	return neighbours > runtime.GOMAXPROCS(0)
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
		b.note(b.now())
		b.mesh.Send(to, m)
		b.latest = b.now() // the write is no part of a silence
		return
	}
	if first := b.mesh.Hold(to, m); first {
		b.held = append(b.held, to)
	}
	// The timer is put off before it rings, so that a program which keeps up its bursts wakes no second thread.
	if b.note(b.now()); len(b.held) > 0 && b.rescueAt-b.latest < rescueAfter/2 {
		b.rescueAt = b.latest + rescueAfter
		b.rescue.set(rescueAfter)
	}
}

func (b *burst) note(now time.Duration) {
	if b.endIfOld(now); !b.open {
		b.open, b.began, b.latest, b.silence = true, now, now, 0
	}
	b.latest, b.silence = now, max(b.silence, now-b.latest)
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
	if silence := max(b.silence, now-b.latest); silence > b.slow {
		b.trust = max(b.trust-min(silence, rescueAfter), 0)
	} else {
		b.trust = min(b.trust+saving, mostTrust)
	}
	for _, rank := range b.held {
		b.mesh.Flush(rank)
	}
	b.held = b.held[:0]
}
