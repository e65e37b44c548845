package cpu

import (
	"weft/machine/sim"
	"weft/machine/units"
)

// A task is what a core runs: a process, or else a Task.
type task struct {
	process   *sim.Process
	bare      *Task
	core      *core      // the one that ran it last
	work      units.Time // left to do before it goes on
	used      units.Time
	queuedAt  units.Time
	queued    bool
	high      bool
	computing bool // the work is the process's own, not the kernel's
}

// inCode reports whether the task's own code is running, which takes no time.
func (t *task) inCode() bool { return t.process != nil && t.process.State() == sim.Running }

func (t *task) recall() {
	if t.process != nil {
		t.process.Recall()
	} else {
		t.core.cpu.world.Cancel(&t.bare.end)
	}
}

// A Task is work that has no process, for software that is written as callbacks. Its zero value is ready for
// use, it can be started again once it is over, and it must not be copied.
type Task struct {
	task task
	end  sim.Event
	done sim.Handler
}

// Start has t use a core for d, as a process of low priority would, and then fires done from an event.
func (c *Processor) Start(t *Task, d units.Time, done sim.Handler) {
	t.task.bare, t.task.work, t.task.computing, t.done = t, d, true, done
	t.end.Init(sim.MaxRank, (*taskOver)(t))
	if k := &c.first; k.running == nil && k.preempted == nil && !c.stalled && c.high.Len()+c.low.Len() == 0 {
		k.begin(&t.task, c.costs.Preempt) // it would leave the queue as soon as it had joined
		return
	}
	c.admit(&t.task)
}

// Cancel gives up what is left of a Task's work, if any is. Its done never fires.
func (c *Processor) Cancel(t *Task) {
	c.world.Cancel(&t.end)
	c.release(&t.task)
}

type taskOver Task

func (t *taskOver) Fire() {
	t.task.core.cpu.release(&t.task)
	t.done.Fire()
}
