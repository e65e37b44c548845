package fabric

import (
	"fmt"

	"weft/machine/cpu"
	"weft/machine/sim"
	"weft/machine/units"
)

// Node is one computer of a machine.
type Node struct {
	// ID counts from 1, and is the node's place in Machine.Nodes.
	ID      int
	Machine Machine
	CPU     *cpu.Processor
	// Transport carries the node's eager messages to others, and Inside those to itself, which are free without it.
	Transport, Inside Transport
	spare             *Transfer // here, since a posted message needs only the fields so far
	// Software is what is known of its MPI library.
	Software Software
	Name     string
	Links    []Link
	// Model is the machine's own record of the node, for what only that machine offers.
	Model any
	// Window bounds the bytes that one sender may have on their way to one port of this node,
	// or waiting there. Zero means DefaultWindow.
	Window units.Size
	// Remote says that another program of a Live machine is this node. Here it is only an address.
	Remote bool

	inboxes      [numberedPorts]*Inbox
	namedInboxes []*Inbox // of the other ports, in order of port
	peer         *peer    // of a Remote node
	crashed      bool
	onCrash      []func()
}

// Spawn starts a process on the node. On a crashed node it never runs. On a Remote node it ends without running its body.
func (n *Node) Spawn(options sim.Options, body func(*sim.Process) error) *sim.Process {
	if options.Host = n.CPU; n.Remote {
		body = func(*sim.Process) error { return nil }
	}
	return n.Machine.World().Spawn(options, body)
}

// Hosts reports whether p runs on the node.
func (n *Node) Hosts(p *sim.Process) bool { return p.Host() == sim.Host(n.CPU) }

// Visit calls act with p, the current process, on the node's processor. It is for a process that
// belongs to no node, such as the main script; one from another node is an error, and so is a Remote node.
func (n *Node) Visit(p *sim.Process, act func() error) error {
	if host := p.Host(); host != nil {
		return fmt.Errorf("%s runs on %s, so it cannot act for %s", p.Name(), host.Name(), n.Name)
	}
	if n.Remote {
		return n.errRemote(p)
	}
	defer p.Leave()
	p.Visit(n.CPU)
	return act()
}

// Compute makes p, the current process, use the node's processor for d.
func (n *Node) Compute(p *sim.Process, d units.Time) error {
	if !n.Hosts(p) {
		return n.Visit(p, func() error { return n.Compute(p, d) })
	}
	n.CPU.Compute(p, d)
	return nil
}

// Processes lists the node's processes, oldest first.
func (n *Node) Processes() []*sim.Process { return n.CPU.Processes() }

// Stall freezes the node's processes until Restore. Its links and buffers go on working.
func (n *Node) Stall() {
	if !n.crashed {
		n.CPU.SetStalled(!n.Remote)
		n.Machine.World().SetFault(n.Name, "is stalled")
	}
}

// Crash stalls the node and kills its processes. If the current process is one, Crash does not return.
func (n *Node) Crash() {
	w := n.Machine.World()
	n.crashed = true
	n.CPU.SetStalled(!n.Remote) // what is spawned on a Remote node must hold nothing up
	w.SetFault(n.Name, "is crashed")
	for _, p := range n.Processes() {
		if p != w.Current() {
			p.Kill()
		}
	}
	for _, fn := range n.onCrash {
		fn()
	}
	if n.Hosts(w.Current()) {
		w.Current().Kill()
	}
}

// Crashed reports whether the node has crashed and not been restored.
func (n *Node) Crashed() bool { return n.crashed }

// OnCrash calls fn after each crash has killed the node's processes. It is for a service that must
// account for what its daemons held, or spawn new ones, which will run once the node is restored.
func (n *Node) OnCrash(fn func()) { n.onCrash = append(n.onCrash, fn) }

// Restore ends a stall or a crash. What a crash killed stays dead.
func (n *Node) Restore() {
	n.crashed = false
	n.Machine.World().SetFault(n.Name, "")
	n.CPU.SetStalled(false)
}
