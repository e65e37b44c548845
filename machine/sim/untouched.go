package sim

// Untouched is for a caller that is about to start some work with no processes. Once that is over, the result reports whether the
// work went as it would in any new world: nothing had happened or was scheduled before it, and nothing else could act meanwhile.
func (w *World) Untouched() (still func() bool) {
	fresh := w.now == 0 && w.events == 0 && w.queue.peek() == nil && !w.SeedUsed()
	return func() bool {
		steered := w.chooser != nil || w.pauser != nil && w.pauser.consulted || w.heed != nil || w.samplers != nil || w.vigil != nil
		return fresh && !steered && w.clock == nil && w.spawned == 0 && w.faults.begun == 0
	}
}
