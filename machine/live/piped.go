package live

import (
	"context"
	"syscall"
)

// NewPipeCaller is NewCaller for calls that come through a pipe, one at a time, to a goroutine that is not locked to its thread.
// That goroutine must call Await before it reads each. Where the world can wait for the pipe and its sockets together, it
// then needs no goroutine of its own, and a call changes threads only in the pipe. It is best that Go's poller does not watch that.
func NewPipeCaller(j *Job, pipe syscall.Conn) *Caller {
	if j.size == 1 && j.inbound.desk.Load() == nil {
		j.openDesk()
	}
	c := &Caller{job: j}
	knock := func() { c.knocked = true }
	if raw, err := pipe.SyscallConn(); err == nil && j.inbound.desk.Load() != nil {
		_ = raw.Control(func(fd uintptr) { // without it, the Caller is not direct
			c.direct = j.inbound.desk.Load().Watch(fd, func() { j.inWorld(knock) })
		})
	}
	if !c.direct {
		return NewCaller(j)
	}
	return c
}

// Await runs the world between calls, until more has come through the pipe or ctx ends.
// It returns at once if the world has its own goroutine, and within a callback, where the world stands still.
func (c *Caller) Await(ctx context.Context) {
	if !c.direct || c.job.finished || len(c.callbacks) > 0 {
		return
	}
	if ctx.Done() != nil {
		defer context.AfterFunc(ctx, c.job.inbound.wake)()
	}
	c.serveUntil(func() bool { return c.knocked || ctx.Err() != nil })
	c.knocked = false
}
