package sim

import "slices"

// A sampler looks at the world between instants. It has no event, so it changes no count and keeps no run alive.
type sampler struct {
	next Time
	look func(until Time) Time
}

// Sample calls look after the events of the present instant, and then of each instant that look returns, with the clock
// there. Until is when something next happens; it is the present at the end of a run, and that instant is then seen
// again if the world goes on. Look returns a later instant, or Never to stop. It must not block or change the world.
func (w *World) Sample(look func(until Time) (next Time)) {
	w.samplers = append(w.samplers, &sampler{w.now, look})
	w.setHorizon()
}

func (w *World) setHorizon() {
	w.horizon = w.limits.MaxTime
	for _, s := range w.samplers {
		w.horizon = min(w.horizon, s.next)
	}
	if w.runAhead >= 0 {
		w.runAhead = min(w.runEnd, w.horizon)
	}
}

// sampleBefore takes the samples that are due before the clock moves to an instant.
func (w *World) sampleBefore(instant Time) {
	now := w.now
	defer func() {
		w.now, w.samplers = now, slices.DeleteFunc(w.samplers, func(s *sampler) bool { return s.next == Never })
		w.setHorizon()
	}()
	for _, s := range w.samplers {
		for s.next < instant && !w.failing() {
			w.now = max(now, s.next)
			s.next = max(s.look(instant), w.now+1)
		}
	}
}

func (w *World) sampleLast() {
	for _, s := range w.samplers {
		if s.next <= w.now {
			s.look(w.now)
		}
	}
}
