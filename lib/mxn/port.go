package mxn

import (
	"cmp"
	"fmt"
	"slices"

	"weft/machine/fabric"
	"weft/machine/sim"
	"weft/machine/units"
)

// Port is the MxN service of one machine: the data objects registered with it,
// and the connections between them.
//
// Its control calls take the current process and a part, by. With a nil part
// the caller is a third party. Otherwise the call is collective: every rank of
// that part's object makes it, in the same order, and all get the same result.
//
// A node learns what others have done only by messages. In a simulation, a process on no node sees everything,
// and its calls take effect at once. On a live machine, such a process stands for a main script that several programs run:
// all of them make its calls without a part, which count once and do not wait. Any other program calls from its own node.
type Port struct {
	machine  fabric.Machine
	world    *sim.World
	copyRate units.Rate
	lanes    lanes
	onNote   func(string)

	stations []*station // by ID; nil for the nodes that are other programs
	byHost   map[sim.Host]*station
	// apart says that the other nodes have ports of their own. Then self takes the calls from outside any node.
	apart bool
	self  *station

	// The nodes of one world share handles, and with them layouts and plans. None of those ever changes.
	objects     map[id]*Data
	connections map[id]*Connection
	born        int
	directory   *directory
	checked     DataSpec // the last that was registered, which spares each of its ranks a look at all the others

	// What calls from outside any node have set up, or may see.
	known         map[string]*Data
	registrations map[string]int
	scripted      map[[2]id]int // connections, by their objects
	names         map[string]*Connection
	lookouts      []*lookout
	iterations    int

	soon     sim.FIFO[posting] // what needs no wire
	instant  bool              // a simulation is being set up
	underway []posting         // control messages that set-up may have to overtake
	pruneAt  int

	status, totals fabric.Survey
}

type posting struct {
	to int
	envelope
}

// NewPort starts the service. Packing and unpacking take processor time at copyRate; 0 makes them free.
// The programs of a live machine make their ports in the same order, and the first node's must be among them.
func NewPort(m fabric.Machine, copyRate units.Rate) (*Port, error) {
	if copyRate != 0 {
		if err := copyRate.Check(); err != nil {
			return nil, err
		}
	}
	lanes, err := lanesOf(m.World().Serial(fmt.Sprintf("MxN port of %p", m)))
	if err != nil {
		return nil, err
	}
	here := m.Nodes()
	live, apart := m.(fabric.Live)
	if apart {
		here = slices.DeleteFunc([]*fabric.Node{live.Self()}, func(n *fabric.Node) bool { return n == nil })
	}
	port := newPort(m, lanes, here, apart)
	port.copyRate = copyRate
	if fabric.AddSurvey(m, port.status); apart {
		fabric.AddSurvey(m, port.totals)
	}
	return port, nil
}

func newPort(m fabric.Machine, lanes lanes, here []*fabric.Node, apart bool) *Port {
	port := &Port{
		machine: m, world: m.World(), lanes: lanes, apart: apart,
		stations: make([]*station, len(m.Nodes())+1), byHost: map[sim.Host]*station{},
		objects: map[id]*Data{}, connections: map[id]*Connection{},
		known: map[string]*Data{}, registrations: map[string]int{}, scripted: map[[2]id]int{}, names: map[string]*Connection{},
	}
	port.directory = newDirectory(port)
	port.stations[scriptID] = newStation(port, scriptID)
	port.self = port.stations[scriptID]
	for _, n := range here {
		s := newStation(port, n.ID)
		s.courier = newServers(s, n)
		port.stations[n.ID], port.byHost[n.CPU] = s, s
		if apart {
			port.self = s
		}
	}
	port.makeSurveys()
	return port
}

// OnNote sets the function that hears of what is no error but probably a mistake, such as a transfer between unequal times.
func (port *Port) OnNote(hear func(note string)) { port.onNote = hear }

func (port *Port) note(format string, args ...any) {
	if port.onNote != nil {
		port.onNote(fmt.Sprintf(format, args...))
	}
}

func (port *Port) hasNode(node int) bool { return node >= 1 && node < len(port.stations) }

func (port *Port) nodeName(node int) string {
	if !port.hasNode(node) {
		return "the main script"
	}
	return port.machine.Nodes()[node-1].Name
}

func (port *Port) allNodes() []int {
	nodes := make([]int, len(port.stations)-1)
	for i := range nodes {
		nodes[i] = i + 1
	}
	return nodes
}

// An actor is a process and the station through which it makes a call.
type actor struct {
	*station
	process  *sim.Process
	scripted bool // it runs on none of the machine's nodes
}

func (port *Port) actor(p *sim.Process, by *Part) actor {
	host := port.byHost[p.Host()]
	a := actor{cmp.Or(host, port.self), p, host == nil}
	if by != nil && by.station != nil {
		a.station = by.station
	}
	return a
}

// allSeeing says whether the actor is outside every node of a simulation.
func (a actor) allSeeing() bool { return a.scripted && !a.port.apart }

// leftOut says whether the actor is in a program that a live machine is too small to include. It can ask nobody, and only keeps its handles.
func (a actor) leftOut() bool { return a.port.apart && a.id == scriptID }

// do runs a call and all that follows from it without a wire. A call that sets a simulation up needs no
// wire at all. It comes after the calls that nodes have made on the same topic, which is a connection or, with 0, the objects.
func (a actor) do(topic id, act func()) {
	if a.allSeeing() {
		a.port.overtake(func(conn id) bool { return conn == topic })
	}
	a.peek(act)
}

// peek is do for a call that changes nothing.
func (a actor) peek(act func()) {
	a.port.instant = a.allSeeing()
	act()
	a.port.settle()
}

// await blocks until a question has been answered.
func (a actor) await(q *query, what string, deadline sim.Time) (*answer, error) {
	if q.answer == nil && a.leftOut() {
		return nil, errOutside
	}
	if q.answer == nil && !q.waiters.Wait(a.process, sim.Because(what), deadline) && q.answer == nil {
		return nil, sim.ErrTimeout
	}
	return q.answer, q.answer.err()
}

// shortCut takes a message that needs no wire: one for the sender's own service, or one of set-up.
func (port *Port) shortCut(to int, e envelope) bool {
	switch {
	case port.apart && e.from == scriptID: // a program that the machine leaves out has no say
		return true
	case e.Clear != nil || e.Ack != nil:
		return false
	case port.instant || to == scriptID || to == e.from && e.Step == nil:
		port.soon.Push(posting{to, e})
		return true
	}
	return false
}

// settle delivers what needs no wire. Every way into a station ends with it.
func (port *Port) settle() {
	for port.soon.Len() > 0 {
		next := port.soon.Pop()
		if err := port.stations[next.to].receive(next.envelope); err != nil {
			port.world.Fail(err)
		}
	}
	port.instant = false
	port.lookOut()
}
