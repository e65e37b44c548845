package repl

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
)

// Lua boxes its numbers, so a script makes garbage fast. At Go's default pace, which lets a heap
// double, a small model would spend a sixth of its time in collections.
const (
	spareBytes                  = 128 << 20
	tightGrowth, generousGrowth = 100, 400 // per cent
)

// paceCollector lets a small heap grow further between collections, and a large one only double.
// A user's own GOGC stands.
func paceCollector() (stop func()) {
	p := &pacer{}
	if os.Getenv("GOGC") == "" {
		p.adjust()
	}
	return func() { p.stopped.Store(true) }
}

type pacer struct {
	growth  int
	stopped atomic.Bool
}

// adjust runs again after each collection, which is when the marker's cleanup is called.
func (p *pacer) adjust() {
	if p.stopped.Load() {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	if wanted := growthFor(live[0].Value.Uint64()); wanted != p.growth {
		p.growth = wanted
		debug.SetGCPercent(wanted)
	}
	marker := new(*int) // an object without pointers might share its block, and outlive a collection
	runtime.AddCleanup(marker, (*pacer).adjust, p)
}

func growthFor(liveBytes uint64) int {
	return int(min(max(100*spareBytes/max(liveBytes, 1), tightGrowth), generousGrowth))
}
