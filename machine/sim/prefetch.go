package sim

import "weft/machine/internal/cache"

// In a large world the processor spends most of its time waiting for one load after another, unless
// the memory is asked for ahead. Nothing in this file changes a result.

const (
	// prefetchFrom is the number of processes from which they no longer fit in the processor's cache.
	prefetchFrom = 256
	// From these numbers of pending events on, it pays to fetch the events, and to follow their handlers' pointers too.
	prefetchEventsFrom, prefetchHandlersFrom = 2000, 6000
	// prefetchWindow is the number of events that are prefetched together.
	prefetchWindow = 16
)

// footprint is where a blocked process's memory lies.
type footprint struct {
	worker             *worker
	coroutine          *coroutine
	swap               uintptr // the closure that will wake it
	goroutine, stack   uintptr
	block, extra, more uintptr // the front end's
}

// A frontEnd is the Script of Main, if it knows where its processes' memory lies. The kernel asks
// that one about them all, because a process's own Script would be one more cache miss.
type frontEnd interface {
	// Footprint gives the busiest 832 bytes of the process that is about to block, and two more
	// things that it reads when it wakes. A block of 0 says nothing.
	Footprint() (block, extra, more uintptr)
}

// A prefetcher is a Handler that can have its memory loaded shortly before it fires.
type prefetcher interface {
	// Prefetch is called with step 0, 1 and so on, for as long as it returns true. Each step can
	// follow the pointers in what the step before asked for. It must change no result.
	Prefetch(step int) (more bool)
}

func (w *World) prefetchesProcesses() bool { return len(w.processes) >= prefetchFrom }

// lookAhead notes the footprint of p, which is about to switch to next, and fetches that of the process due after next.
func (p *Process) lookAhead(next *worker) {
	if f := &p.footprint; next != p.worker {
		f.worker, f.coroutine = p.worker, next.coroutine
		if c := next.coroutine; c.pulling { // p leaves by one of its functions, and is woken by the other
			f.swap = cache.Closure(c.next)
		} else {
			f.swap = cache.Closure(c.yield)
		}
		f.goroutine, f.stack = cache.Here()
		p.noteFrontEnd()
	}
	p.world.fetchDue()
}

func (p *Process) noteFrontEnd() {
	if front, ok := p.world.main.script.(frontEnd); ok {
		if block, extra, more := front.Footprint(); block != 0 {
			p.footprint.block, p.footprint.extra, p.footprint.more = block, extra, more
		}
	}
}

// fetchDue fetches the footprint of the process whose turn is the next event, if that is one.
func (w *World) fetchDue() {
	e := w.queue.peek()
	if e == nil || e.rank != processRank {
		return
	}
	due := e.handler.(*resumption)
	f := &due.footprint
	cache.FetchRange(&due.resume, &due.handoff)
	stackBytes := uintptr(448)
	if f.block != 0 {
		stackBytes = 1088
	}
	if f.worker != nil { // it is not parked
		cache.Fetch(f.worker)
		cache.Fetch(f.coroutine)
		cache.Prefetch(f.swap, 1)
		cache.Prefetch(f.goroutine, 256)
		cache.Prefetch(f.stack-64, stackBytes)
	}
	if f.block != 0 {
		cache.Prefetch(f.block, 832)
		cache.Prefetch(f.extra, 64)
		cache.Prefetch(f.more, 16)
	}
}

// prefetch fetches the handlers of the batch's next few entries, and the events of the few after those.
func (q *eventQueue) prefetch() {
	rest := q.batch[q.taken:]
	soon := rest[:min(len(rest), prefetchWindow)]
	if q.fetched == 0 {
		prefetchEvents(soon)
	}
	prefetchEvents(rest[len(soon):min(len(rest), 2*prefetchWindow)])
	if q.pending >= prefetchHandlersFrom {
		prefetchHandlers(soon)
	}
	q.fetched = q.taken + len(soon)
}

// prefetchEvents fetches a batch's events, with what lies just after each in its owner, such as a footprint.
func prefetchEvents(batch []entry) {
	type span struct {
		_ Event
		_ footprint
	}
	for i := range batch {
		cache.FetchAs[span](batch[i].event)
	}
}

// prefetchHandlers takes a batch's handlers through their steps side by side, so that the loads overlap.
func prefetchHandlers(batch []entry) {
	var room [prefetchWindow]prefetcher
	active := room[:0]
	for _, due := range batch {
		if p, ok := due.event.handler.(prefetcher); ok && !due.stale() && p.Prefetch(0) {
			active = append(active, p)
		}
	}
	for step := 1; len(active) > 0; step++ {
		left := active[:0]
		for _, p := range active {
			if p.Prefetch(step) {
				left = append(left, p)
			}
		}
		active = left
	}
}
