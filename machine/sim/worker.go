package sim

import (
	"cmp"
	"iter"
	"runtime"
)

// worker is a goroutine that runs one process after another. Exactly one of a world's workers
// runs at a time, counting its driver: whichever goroutine called into the world from outside.
type worker struct {
	coroutine *coroutine // where it waits for its turn
	process   *Process
	// killer is the worker to go back to when a killed process has unwound.
	killer *worker
}

// coroutine holds one waiting goroutine. It is an iter.Pull used from both sides: calling next and
// yield by turns swaps the caller with the goroutine that waits. So one process can hand over to
// another in one switch, where going by way of the driver takes two.
//
// This assumes that any goroutine may call yield, and that the iterator's end wakes whichever one
// waits. Package iter neither promises nor forbids that; runtime/coro.go is written so.
// TestPullSwapsAnyTwoGoroutines guards it, and "The unsafe layer" in docs/architecture.md gives the gain.
type coroutine struct {
	next    func() (struct{}, bool)
	yield   func(struct{}) bool
	pulling bool
}

// maxSpareWorkers bounds the goroutines that a burst of processes leaves behind. One more may stay for each parked process.
const maxSpareWorkers = 1024

// switchTo lets another worker run, and returns when it is the caller's turn again.
func (w *World) switchTo(other *worker) {
	self := w.turn
	// A goroutine that ends wakes whoever waits in the coroutine that started it, who then passes the turn on.
	for w.turn = other; w.turn != self; {
		if coroutine := self.waitIn(w.turn); coroutine.pulling {
			coroutine.next()
		} else {
			coroutine.yield(struct{}{})
		}
	}
}

// waitIn takes the place of another worker in its coroutine. The caller must then swap with it.
func (k *worker) waitIn(other *worker) *coroutine {
	coroutine := other.coroutine
	k.coroutine, coroutine.pulling = coroutine, !coroutine.pulling
	return coroutine
}

// takeOver makes p the current process, and returns the worker to switch to.
func (p *Process) takeOver() *worker {
	if p.worker == nil {
		p.world.assignWorker(p)
	}
	p.world.current, p.state = p, Running
	return p.worker
}

// enter runs the process, and any that it hands over to, until the turn comes back.
func (p *Process) enter() {
	w := p.world
	caller := w.current
	caller.active = true
	w.switchTo(p.takeOver())
	w.current, caller.active = caller, false
	if crash := w.crash; crash != nil {
		w.crash = nil
		crash()
	}
}

func (w *World) assignWorker(p *Process) {
	if n := len(w.spareWorkers); n > 0 {
		p.worker, w.spareWorkers = w.spareWorkers[n-1], w.spareWorkers[:n-1]
	} else {
		fresh := &worker{coroutine: &coroutine{}}
		fresh.coroutine.next, _ = iter.Pull(func(yield func(struct{}) bool) {
			fresh.coroutine.yield = yield
			w.work(fresh)
		})
		p.worker = fresh
	}
	p.worker.process = p
}

// work is a worker's life. It ends when the worker is not needed, or is given a turn with no process.
func (w *World) work(self *worker) {
	defer func() {
		if self.process == nil {
			return
		}
		// The kernel has panicked, or a test has called t.Fatal: the driver must hear of it.
		w.turn, w.crash = &w.driver, runtime.Goexit
		if cause := recover(); cause != nil {
			w.crash = func() { panic(cause) }
		}
	}()
	for self.process != nil {
		err := self.process.runBody()
		if self.process.rest != nil {
			w.leaveParked(self)
			continue
		}
		self.process.end(err)
		back := self.killer
		self.process, self.killer = nil, nil
		if len(w.spareWorkers) >= maxSpareWorkers+w.parked {
			w.turn = cmp.Or(back, &w.driver)
			return
		}
		w.spareWorkers = append(w.spareWorkers, self)
		if back == nil {
			back = w.successor() // a process that has yet to start gets this very worker
		}
		w.switchTo(back)
	}
	w.turn = &w.driver
}
