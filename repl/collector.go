package repl

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

// Lua boxes its numbers, so a script makes garbage fast. At Go's default pace, which lets a heap
// double, a small model would spend a sixth of its time in collections.
const (
	spareBytes                  = 128 << 20
	tightGrowth, generousGrowth = 100, 400 // per cent
)

// paceCollector lets a small heap grow further between collections, and a large one only double.
// A user's own GOGC stands.
var paceCollector = sync.OnceFunc(func() {
	if os.Getenv("GOGC") == "" {
		setGrowth(0)
	}
})

func growthFor(liveBytes uint64) int {
	return int(min(max(100*spareBytes/max(liveBytes, 1), tightGrowth), generousGrowth))
}

// setGrowth runs again after each collection, which is when the marker's cleanup is called.
func setGrowth(current int) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	wanted := growthFor(live[0].Value.Uint64())
	if wanted != current {
		debug.SetGCPercent(wanted)
	}
	marker := new(*int) // an object without pointers might share its block, and outlive a collection
	runtime.AddCleanup(marker, setGrowth, wanted)
}
