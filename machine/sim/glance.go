package sim

// Glance has a simulation call look once, between its next two events. Look must change nothing. A later
// Glance replaces it, and nil withdraws it. It is safe from any goroutine, which is how one can follow a run.
func (w *World) Glance(look func(*World)) {
	w.glance.Store(&look)
	w.alerts.Or(glanceAlert)
}

func (w *World) takeGlance() {
	w.alerts.And(^glanceAlert)
	if look := w.glance.Swap(nil); look != nil && *look != nil {
		(*look)(w)
	}
}
