package sim

// An Incident is something that a user may want a run to stop at. It is a Drop, a Fault, or what a
// package above the kernel defines, such as the arrival of a message.
type Incident any

// Drop is the loss of packets.
type Drop struct {
	// Part names the link, port, switch or connection that lost them, as closely as the model knows.
	Part string
	// Reason is the name that the machine's counters give it.
	Reason  string
	Packets int64
}

// Fault is a part going out of order, as told to SetFault.
type Fault struct{ Part, What string }

// Heed calls fn with each incident, in the middle of the event that has it; nil ends that. It must change nothing.
func (w *World) Heed(fn func(Incident)) { w.heed = fn }

// Heeded reports whether anyone hears of incidents. Models ask before they build one.
func (w *World) Heeded() bool { return w.heed != nil }

// Tell reports an incident, if the world is Heeded.
func (w *World) Tell(incident Incident) {
	if w.heed != nil {
		w.heed(incident)
	}
}
