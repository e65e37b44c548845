package sim

// Background marks e as a watchdog, which cannot end any wait. A world in which only such events
// are pending is deadlocked, and its clock stays at the last real event.
func (w *World) Background(e *Event) {
	e.background = true
	w.background = append(w.background, e)
}

func (w *World) onlyBackground() bool { return w.foreground() == 0 }

// foreground counts the pending events that are no watchdogs.
func (w *World) foreground() int {
	pending := w.queue.pending
	for _, e := range w.background {
		if e.Pending() {
			pending--
		}
	}
	return pending
}
