// Package cpu is a processor that processes share: cores, two priorities, pre-emption, timeslices, and
// a cost for each switch. With zero costs it serves as the processor of any node.
package cpu

import (
	"weft/machine/probe"
	"weft/machine/sim"
	"weft/machine/units"
)

// Costs are the scheduler's times, and the cores that it has to give.
type Costs struct {
	// Switch starts the next process when the last one gives the processor up.
	Switch units.Time
	// Preempt interrupts a low-priority process, returns to it, or wakes an idle processor.
	Preempt units.Time
	// Reschedule is a Yield that finds no other process to run.
	Reschedule units.Time
	// Timeslice is how long a low-priority process may run while another waits. Zero is for ever.
	Timeslice units.Time
	// LocalSend, StartProcess and AltGuard are the prices of the sim.Operations.
	LocalSend, StartProcess, AltGuard units.Time
	// Cores is how many processes can run at once. Zero means one.
	Cores int
	// MoreCores says that Cores is only the least that the processor is known to have.
	MoreCores bool
}

// Processor runs one process at a time on each core, from one queue for each priority. It is a sim.Host.
type Processor struct {
	first   core // at the front, since Steal reads nothing else of an idle processor
	world   *sim.World
	name    string
	costs   Costs
	machine int

	roll      roll
	high, low sim.FIFO[*task]
	stalled   bool
	// others are the further cores that have been needed so far, and idle those of them with no task.
	others, idle []*core

	busy      units.Time // counted when granted, and taken back if interrupted
	busiest   units.Time // the most that one task had used when it last left a core
	waited    float64
	peakQueue int
}

// New returns an idle processor with its node's name.
func New(w *sim.World, name string, costs Costs) *Processor {
	costs.Cores = max(costs.Cores, 1)
	c := &Processor{world: w, name: name, costs: costs, machine: w.Machines()}
	c.first.init(c)
	return c
}

// Name is the node's name.
func (c *Processor) Name() string { return c.name }

// Cores is how many processes can run at once.
func (c *Processor) Cores() int { return c.costs.Cores }

// Provide raises the cores to n, if their number was left open, and reports whether it did.
func (c *Processor) Provide(n int) bool {
	raised := c.costs.MoreCores && n > c.costs.Cores
	if raised {
		c.costs.Cores = n
	}
	return raised
}

// Track is the row in a trace of one of the node's parts.
func (c *Processor) Track(name string) probe.Track {
	return probe.Track{Owner: c.name, Name: name, Serial: c.machine}
}

// Compute makes p, the current process, use the processor for d. It must be hosted here.
func (c *Processor) Compute(p *sim.Process, d units.Time) { c.use(p, d, true) }

// Execute is Compute for one of the processor's own instructions, which Steal does not delay.
func (c *Processor) Execute(p *sim.Process, d units.Time) { c.use(p, d, false) }

func (c *Processor) use(p *sim.Process, d units.Time, computing bool) {
	if d == 0 && !c.stalled {
		return
	}
	t := p.HostState.(*task)
	t.work, t.computing = d, computing
	if c.stalled || !t.high && c.high.Len() > 0 {
		t.core.setAside()
	} else {
		t.core.run(t)
	}
	p.Hold(sim.Computing)
}

// Yield sends p, the current process, to the back of its queue.
func (c *Processor) Yield(p *sim.Process) {
	cost := c.costs.Switch
	if c.high.Len() == 0 && (p.High() || c.low.Len() == 0) {
		cost = c.costs.Reschedule
	}
	t := p.HostState.(*task)
	t.work, t.computing = 0, false
	t.core.vacate()
	c.enqueue(t)
	t.core.dispatchNext(cost)
	p.Hold(sim.Because("its turn on the processor"))
}

// Steal lends d of the memory's cycles to other hardware, which delays a computation under way on the first core.
// The two take turns, so the computation keeps at least half its speed.
func (c *Processor) Steal(d units.Time) {
	k := &c.first
	t := k.running
	if t == nil || !t.computing || t.inCode() {
		return
	}
	now := c.world.Now()
	k.lentTo = max(k.lentTo, now)
	if d -= (k.lentTo - now) / 2; d <= 0 {
		return
	}
	k.lentTo = k.lentTo.Add(2 * d)
	t.work = d
	k.run(t)
}

// Charge makes p pay for a kernel operation.
func (c *Processor) Charge(p *sim.Process, operation sim.Operation) {
	switch operation {
	case sim.LocalSend:
		c.Execute(p, c.costs.LocalSend)
	case sim.StartProcess:
		c.Execute(p, c.costs.StartProcess)
	case sim.AltGuard:
		c.Execute(p, c.costs.AltGuard)
	case sim.Rendezvous:
		c.giveWay(p)
	}
}

// giveWay runs the partner that p has just woken, so that every local communication costs two switches.
func (c *Processor) giveWay(p *sim.Process) {
	switch {
	case c.costs.Switch == 0:
	case !p.High() && c.high.Len() > 0:
		t := p.HostState.(*task)
		t.work, t.computing = 0, false
		t.core.setAside()
		p.Hold(sim.Because("its turn on the processor"))
	case !p.High() || c.high.Len() > 0:
		c.Yield(p)
	}
}

// Ready queues p, and pre-empts a low-priority process for a high-priority one.
func (c *Processor) Ready(p *sim.Process) {
	t, _ := p.HostState.(*task)
	if t == nil {
		t = &task{process: p, high: p.High()}
		p.HostState = t
		c.roll.add(t)
	}
	t.work, t.computing = 0, false
	c.admit(t)
}

func (c *Processor) admit(t *task) {
	c.enqueue(t)
	if k := c.freeCore(); k != nil {
		k.dispatchNext(c.costs.Preempt)
	} else if !c.first.meet(t) {
		for _, k := range c.others {
			if k.meet(t) {
				break
			}
		}
	}
	c.peakQueue = max(c.peakQueue, c.high.Len()+c.low.Len())
}

// freeCore takes a core with no task, on which the caller must call dispatchNext. It is nil if all are busy.
func (c *Processor) freeCore() *core {
	switch last := len(c.idle) - 1; {
	case c.first.running == nil:
		return &c.first
	case last >= 0:
		k := c.idle[last]
		c.idle = c.idle[:last]
		return k
	case 1+len(c.others) < c.costs.Cores:
		k := new(core)
		k.init(c)
		c.others = append(c.others, k)
		return k
	}
	return nil
}

// Release takes p off the processor, or out of its queue.
func (c *Processor) Release(p *sim.Process) {
	if t, _ := p.HostState.(*task); t != nil {
		c.release(t)
	}
}

func (c *Processor) release(t *task) {
	switch k := t.core; {
	case k != nil && t == k.running:
		k.takeBackWork()
		k.vacate()
		k.dispatchNext(c.costs.Switch)
	case t == c.first.preempted:
		c.first.preempted = nil
	default:
		t.queued = false // dequeue skips it
	}
}

// Stalled reports whether the processor is frozen.
func (c *Processor) Stalled() bool { return c.stalled }

// SetStalled freezes every process where it is, or lets them go on.
func (c *Processor) SetStalled(stalled bool) {
	if c.stalled = stalled; stalled {
		for _, k := range c.cores() {
			if t := k.running; t != nil && !t.inCode() {
				k.interrupt()
				k.setAside()
			}
		}
		return
	}
	for k := c.freeCore(); k != nil; k = c.freeCore() {
		if k.dispatchNext(c.costs.Switch); k.running == nil {
			return
		}
	}
}

func (c *Processor) cores() []*core { return append([]*core{&c.first}, c.others...) }

// Usage reports the time spent on processes, on switching and on stolen work, as the mean of the cores.
func (c *Processor) Usage() probe.Usage {
	busy := c.busy - c.first.ahead()
	for _, k := range c.others {
		busy -= k.ahead()
	}
	return probe.Usage{
		Name: c.name + ".cpu", Kind: probe.Processor, Owner: c.name, Group: "processors",
		Busy: busy / units.Time(c.costs.Cores), Waited: c.waited, PeakQueue: c.peakQueue,
	}
}

// Busiest is the most time that one process has used. It can be the limit while other cores are idle.
func (c *Processor) Busiest() units.Time {
	most := c.busiest
	for _, k := range c.cores() {
		if k.running != nil {
			most = max(most, k.running.used-k.ahead())
		}
	}
	return most
}

func (c *Processor) enqueue(t *task) {
	t.queued, t.queuedAt = true, c.world.Now()
	if t.high {
		c.high.Push(t)
	} else {
		c.low.Push(t)
	}
}

func (c *Processor) dequeue(queue *sim.FIFO[*task]) *task {
	for queue.Len() > 0 {
		if t := queue.Pop(); t.queued {
			t.queued = false
			c.waited += (c.world.Now() - t.queuedAt).Seconds()
			return t
		}
	}
	return nil
}
