package lua51

import (
	"runtime/metrics"
	"time"
)

// LimitMemory interrupts Lua code with err if the whole program's live heap passes the limit, in
// bytes. It looks every 10 ms until stop is called, so the point at which a script ends can vary.
func (vm *VM) LimitMemory(limit uint64, err error) (stop func()) {
	ticker, done, ended := time.NewTicker(10*time.Millisecond), make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/cycles/total:gc-cycles"}}
		metrics.Read(samples)
		// Each collection counts once, so that a script can free memory after ClearInterrupt.
		for seen := samples[1].Value.Uint64(); ; seen = samples[1].Value.Uint64() {
			select {
			case <-done:
				return
			case <-ticker.C:
			}
			if metrics.Read(samples); samples[0].Value.Uint64() > limit && samples[1].Value.Uint64() != seen {
				vm.Interrupt(err)
			}
		}
	}()
	return func() {
		ticker.Stop()
		close(done)
		<-ended
	}
}
