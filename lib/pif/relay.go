package pif

import (
	"errors"
	"fmt"

	"weft/machine/sim"
	"weft/machine/vme"
)

// slots is the length of each iMSG queue: enough for a note for every buffer, and the exit message.
const slots = 2 * maxBuffers

var errDamaged = errors.New("a damaged message")

// relay is the go-between on the Sun: one process for each direction, which live and die together.
type relay struct {
	link          *Link
	toCM, toIWarp agent
	exited        bool
	cause         string // why it stopped, if not by the exit message
}

// agent is one of the relay's processes. A note stays in its queue until it has been passed on.
type agent struct {
	relay               *relay
	name                string
	host                *vme.Host
	process             *sim.Process
	firstSlot           vme.Address
	queue               sim.FIFO[*note]
	arrivals            sim.Waiters
	accepted, forwarded int
	forward             func(*sim.Process, *note) error
}

func newRelay(l *Link) *relay {
	r := &relay{link: l, cause: "the Sun has not called init"}
	memory := vme.Address{Modifier: vme.Standard, Offset: vme.SlaveMemory}
	r.toCM = agent{relay: r, name: "iW_to_CM", firstSlot: memory, forward: r.forwardToCM}
	r.toIWarp = agent{relay: r, name: "CM_to_iW", firstSlot: memory.Plus(slots * len(note{}.bytes)), forward: r.forwardToIWarp}
	r.toCM.host, r.toIWarp.host = l.Hardware.Sun.Fork("relay.to_cm"), l.Hardware.Sun.Fork("relay.to_iwarp")
	l.world.AddDiagnosis(r.diagnose)
	return r
}

func (r *relay) start() {
	r.exited, r.cause = false, "its processes were killed"
	for _, a := range []*agent{&r.toCM, &r.toIWarp} {
		if a.process != nil {
			a.process.Kill()
		}
		a.process = r.link.world.Spawn(sim.Options{Name: r.link.name + "." + a.name, Daemon: true}, a.run)
		a.host.Adopt(a.process)
	}
}

func (r *relay) running() bool {
	return r.toCM.process != nil && !r.toCM.process.Ended() && !r.toIWarp.process.Ended()
}

func (r *relay) diagnose() []string {
	if held := r.toCM.queue.Len() + r.toIWarp.queue.Len(); held > 0 && !r.running() {
		return []string{fmt.Sprintf("the relay of %s is not running (%s); messages waiting for it: %d", r.link.name, r.cause, held)}
	}
	return nil
}

// slot is the place in the slave memory of the agent's n-th note.
func (a *agent) slot(n int) vme.Address { return a.firstSlot.Plus(n % slots * len(note{}.bytes)) }

func (a *agent) accept(n *note) {
	if a.relay.exited {
		a.relay.link.drop("relay_exited")
		return
	}
	a.accepted++
	a.queue.Push(n)
	a.arrivals.WakeAll()
}

func (a *agent) run(p *sim.Process) error {
	r, config := a.relay, &a.relay.link.config
	for {
		for a.queue.Len() == 0 {
			a.arrivals.Wait(p, sim.Because("a message to pass on"), sim.Never)
		}
		n := *a.queue.At(0)
		n.lap(&n.split.Blocked)
		n.work(p, a.host, config.RelayWakeup.Add(config.IMSGCall).Add(config.SocketCall), &n.split.Switching)
		if err := a.forward(p, n); err != nil {
			r.cause = fmt.Sprintf("it stopped at %v on %s: %v", r.link.world.Now(), r.link.Hardware.Bus.Name(), err)
			break
		}
		a.queue.Pop()
		a.forwarded++
		if n.isExit() {
			r.exit()
			break
		}
	}
	for _, other := range []*sim.Process{r.toCM.process, r.toIWarp.process} {
		if other != p {
			other.Kill()
		}
	}
	return nil
}

func (r *relay) exit() {
	r.exited = true
	for _, a := range []*agent{&r.toCM, &r.toIWarp} {
		for ; a.queue.Len() > 0; a.queue.Pop() {
			r.link.drop("relay_exited")
		}
	}
	r.toCM.forwarded = r.toCM.accepted
}

// forwardToCM passes the exit message on too: it stands for the closing of the socket.
func (r *relay) forwardToCM(p *sim.Process, n *note) error {
	a, cm := &r.toCM, r.link.CM.Side
	if err := a.host.Transfer(p, a.slot(a.forwarded), vme.Copy{Data: n.bytes[:]}); err != nil {
		return err
	}
	if _, ok := n.grants(cm); !ok && !n.isExit() {
		return errDamaged
	}
	socket{vme.Downstream, cm.deliver}.launch(cm.peer, n)
	return nil
}

func (r *relay) forwardToIWarp(p *sim.Process, n *note) error {
	a := &r.toIWarp
	if err := a.host.Transfer(p, a.slot(a.forwarded), vme.Copy{Write: true, Data: n.bytes[:]}); err != nil {
		return err
	}
	n.lap(&n.split.Wire)
	r.link.Partner.deliver(n)
	return nil
}
