package cpu

import (
	"weft/machine/sim"
	"weft/machine/units"
)

// A core runs one task at a time.
type core struct {
	cpu     *Processor
	running *task
	// preempted is the low-priority task that goes on when no high-priority one is ready, if this is the only core.
	preempted *task
	// freeAt is when the running task's work ends.
	freeAt units.Time
	// lentTo is when the memory cycles lent to hardware, and as many for the process, run out.
	lentTo   units.Time
	sliceEnd units.Time
	slice    sim.Event
	// interrupting says that the next dispatch must first save the pre-empted task's state.
	interrupting bool
}

func (k *core) init(c *Processor) {
	k.cpu = c
	k.slice.Init(sim.MaxRank, (*sliceOver)(k))
}

// meet tells a busy core of a task that has joined the queue, and reports whether it made way.
func (k *core) meet(newcomer *task) bool {
	switch {
	case k.running.high || k.running.inCode():
		// A process whose code is running takes no time, and meets the newcomer in Compute or Release.
	case newcomer.high:
		k.interrupt()
		k.setAside()
		return true
	default:
		k.armSlice()
	}
	return false
}

func (k *core) vacate() {
	k.running = nil
	k.cpu.world.Cancel(&k.slice)
}

// setAside takes the running task off the core with its work unfinished, and starts the next.
func (k *core) setAside() {
	c, t := k.cpu, k.running
	switch k.vacate(); {
	case t.high:
		c.enqueue(t)
	case c.costs.Cores > 1: // it goes on wherever a core is first free
		t.queued, t.queuedAt = true, c.world.Now()
		c.low.Insert(0, t)
	default:
		k.preempted, k.interrupting = t, true
	}
	k.dispatchNext(c.costs.Switch)
}

// interrupt stops the running task's work where it has got to.
func (k *core) interrupt() {
	k.running.recall()
	k.running.work = k.takeBackWork()
}

// ahead is the work that the core has been granted and has yet to do.
func (k *core) ahead() units.Time { return max(k.freeAt-k.cpu.world.Now(), 0) }

func (k *core) takeBackWork() units.Time {
	c, stop := k.cpu, k.cpu.world.Now()
	left := max(k.freeAt-stop, 0)
	c.busy -= left
	k.running.used -= left
	k.freeAt, c.busiest = stop, max(c.busiest, k.running.used)
	return left
}

// dispatchNext starts the next task, at the given cost unless it interrupts one or resumes one.
func (k *core) dispatchNext(cost units.Time) {
	c := k.cpu
	if c.stalled {
		k.rest()
		return
	}
	t := c.dequeue(&c.high)
	switch {
	case t != nil:
		if k.interrupting {
			cost = c.costs.Preempt
		}
	case k.preempted != nil:
		t, k.preempted, cost = k.preempted, nil, c.costs.Preempt
	default:
		if t = c.dequeue(&c.low); t == nil {
			k.rest()
		} else {
			k.begin(t, cost)
		}
		return
	}
	t.work, k.interrupting = t.work.Add(cost), false
	k.run(t)
}

// begin gives a low-priority task a new timeslice.
func (k *core) begin(t *task, cost units.Time) {
	k.sliceEnd = k.cpu.world.In(cost).Add(k.cpu.costs.Timeslice)
	t.work, k.interrupting = t.work.Add(cost), false
	k.run(t)
}

func (k *core) rest() {
	if c := k.cpu; k != &c.first {
		c.idle = append(c.idle, k)
	}
}

func (k *core) run(t *task) {
	c := k.cpu
	k.running, t.core = t, k
	c.busy += t.work
	t.used += t.work
	k.freeAt = max(k.freeAt, c.world.Now()).Add(t.work)
	t.work = 0
	if t.process != nil {
		t.process.Dispatch(k.freeAt)
	} else {
		c.world.Schedule(&t.bare.end, k.freeAt)
	}
	if c.low.Len() > 0 { // saves a call
		k.armSlice()
	}
}

// armSlice costs an event only when the running task will outlast its slice while another waits.
func (k *core) armSlice() {
	c := k.cpu
	if c.costs.Timeslice == 0 || c.low.Len() == 0 || k.running.high {
		return
	}
	if end := max(k.sliceEnd, c.world.Now()); end < k.freeAt && !k.slice.Pending() {
		c.world.Schedule(&k.slice, end)
	}
}

type sliceOver core

func (s *sliceOver) Fire() {
	k := (*core)(s)
	t := k.running
	k.interrupt()
	k.running = nil
	k.cpu.enqueue(t)
	k.dispatchNext(k.cpu.costs.Switch)
}
