package sim

import "slices"

// ChoiceKind says what a Choice decides.
type ChoiceKind string

// The kinds of choice.
const (
	// ProcessOrder picks which of the processes that are ready at one instant runs first.
	ProcessOrder ChoiceKind = "order"
	// AltInput picks among the ready inputs of an Alt.
	AltInput ChoiceKind = "alt"
	// Arbitration picks among requests that hardware saw at the same instant.
	Arbitration ChoiceKind = "arbitration"
	// Delay picks how much longer a message takes, within the machine's ordering guarantees.
	Delay ChoiceKind = "delay"
)

// Choice is a point at which the machine could legally go more than one way.
// Option 0 is what an ordinary run does.
type Choice struct {
	Kind    ChoiceKind
	Options int
	// Processes holds the options of a ProcessOrder choice, and the deciding process of others, if any.
	Processes []*Process
	// Describe says in a few words what an option does. It is valid only during Choose.
	Describe func(option int) string
}

// Chooser takes over a world's choices, to explore or replay schedules.
type Chooser interface{ Choose(Choice) int }

// SetChooser hands every choice to chooser; nil takes them back.
func (w *World) SetChooser(chooser Chooser) { w.chooser = chooser }

// Exploring reports whether Choose can return anything but 0. Models ask before they build a Choice.
func (w *World) Exploring() bool { return w.chooser != nil }

// Choose is the one point through which every such choice goes.
func (w *World) Choose(choice Choice) int {
	if w.chooser == nil || choice.Options < 2 {
		return 0
	}
	return w.chooser.Choose(choice)
}

// maxCandidates keeps a choice cheap when thousands of processes are ready at once.
const maxCandidates = 64

// chooseProcess picks between first, which has left the queue, and the processes due with it.
func (w *World) chooseProcess(first *Event) *Event {
	ready := []*Process{(*Process)(first.handler.(*resumption))}
	for e := w.queue.peek(); e != nil && e.at == w.now && e.rank == processRank && len(ready) < maxCandidates; e = w.queue.peek() {
		ready = append(ready, (*Process)(e.handler.(*resumption)))
		w.queue.pop()
	}
	chosen := w.Choose(Choice{Kind: ProcessOrder, Options: len(ready), Processes: ready, Describe: func(i int) string {
		return ready[i].label() + " runs" + ready[i].place()
	}})
	for i, p := range slices.Backward(ready) { // each then goes at the very front
		if i != chosen {
			w.queue.pending++
			w.queue.push(entry{w.now, p.resume.key, &p.resume}, w.now)
		}
	}
	return &ready[chosen].resume
}
