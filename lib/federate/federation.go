package federate

import (
	"fmt"

	"weft/machine/fabric"
	"weft/machine/sim"
)

// Federation is the federates of one machine that are in this program: all of them in a simulation,
// and one node's on a Live machine. They learn of each other only by messages. Its reports come from a
// fabric.Survey, so on a Live machine they block the current process until the other programs have answered.
//
// A stalled federation is silent, so it usually ends as a deadlock. If other
// processes keep the world busy, the run ends with a *sim.LimitError once a
// federate has waited for Options.Patience while no federate's time moved. In a simulation
// the default is one second and five million events, or else one day. A Live machine has no default.
type Federation struct {
	machine  fabric.Machine
	plans    map[string]*plan
	members  map[*fabric.Node][]*Federate
	first    *Federate
	watchdog watchdog

	survivors []*Federate // those that want to hear of crashes
	crashed   []*fabric.Node
}

// New returns the machine's federation, with no members yet. A program has only one for each machine.
func New(m fabric.Machine) *Federation {
	fn := &Federation{machine: m, plans: map[string]*plan{}, members: map[*fabric.Node][]*Federate{}}
	fn.watchdog.init(fn)
	fabric.AddSurvey(m, fn.survey())
	return fn
}

// Hold says who keeps a federate from advancing.
type Hold struct {
	// Node is the holder's first node.
	Node *fabric.Node
	// Time is the earliest stamp that the holder may still cause.
	Time float64
	Why  string
	// Federate is the holder's name.
	Federate string
}

// Holder returns who bounds the federate's time, or false if nobody does. If that one only waits too, because
// a crash or an eviction has stopped the rounds, it returns the dead one. If a Live machine
// fails while it asks, it unwinds the current process, as any wait does.
func (f *Federate) Holder() (Hold, bool) {
	s, err := f.federation.look(f.node.Machine.World().Current())
	if err != nil {
		panic(sim.Unwind{Err: err})
	}
	return s.holder(f.Name())
}

// Status describes each federate in a line, then who holds up those that wait.
func (fn *Federation) Status() []string {
	s, err := fn.look(fn.machine.World().Current())
	if err != nil {
		return []string{fmt.Sprintf("the federates cannot be asked: %v", err)}
	}
	return s.status()
}

// Undelivered sums up the events that federates have missed or that have not arrived, or returns "" if there are none.
func (fn *Federation) Undelivered() string {
	s, _ := fn.look(fn.machine.World().Current()) // a job that has failed says so itself
	return s.undelivered()
}
