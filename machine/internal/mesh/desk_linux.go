package mesh

import (
	"context"
	"encoding/binary"
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// absence is how long a desk may be left, before the peers' own goroutines read again.
	absence = 20 * time.Millisecond
	// readsInATurn keeps one long message from holding up a desk.
	readsInATurn = 8
	// bell and knock mark the events that are not a peer's.
	bell, knock = -1, -2
)

// A Desk lets one goroutine wait for messages and read them itself, so that Receive is called on it. That halves the
// cost of a round trip, most of which is otherwise Go's scheduler. Only Wake is for other goroutines.
type Desk struct {
	mesh                *Mesh
	epoll, waker, alarm int
	lines               []*line // by rank
	events              [64]unix.EpollEvent
	knocked             func()

	woken, asleep, attended, supervised atomic.Bool
	visits                              atomic.Uint64

	mu     sync.Mutex
	closed bool
	// shift ends when attended changes.
	shift    context.Context
	endShift context.CancelFunc
}

// A line is a peer's connection, which either the desk or the peer's goroutine reads, a turn at a time.
type line struct {
	mu     sync.Mutex
	socket *rawSocket
	over   chan struct{}
	left   bool
	err    error
}

// OpenDesk returns the mesh's desk, or nil if it can have none. Call it once, after Start, and Close the desk after the mesh.
func (m *Mesh) OpenDesk() *Desk {
	d := m.desk
	var errs [3]error
	d.epoll, errs[0] = unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	d.waker, errs[1] = unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
	d.alarm, errs[2] = unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_CLOEXEC|unix.TFD_NONBLOCK)
	err := errors.Join(errs[:]...)
	for _, fd := range [...]int{d.waker, d.alarm} { // each new ring is an edge, so neither is ever read
		err = errors.Join(err, unix.EpollCtl(d.epoll, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLET, Fd: bell}))
	}
	for rank, l := range d.lines {
		if l != nil {
			_, failed := l.socket.use(func(fd int) (int, error) {
				return 0, unix.EpollCtl(d.epoll, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(rank)})
			})
			if l.socket.open.Err() == nil {
				err = errors.Join(err, failed)
			}
		}
	}
	if err != nil {
		d.Close()
		return nil
	}
	return d
}

// newDesk takes over the peers' connections, before anything reads them.
func newDesk(m *Mesh) *Desk {
	d := &Desk{mesh: m, lines: make([]*line, len(m.peers))}
	d.shift, d.endShift = context.WithCancel(context.Background())
	for rank, p := range m.peers {
		if p == nil {
			continue
		}
		if s := detach(p.conn); s != nil {
			p.socket, d.lines[rank] = s, &line{socket: s, over: make(chan struct{})}
			p.out.redirect(s, s.tryWrite)
		}
	}
	return d
}

// Close frees the desk.
func (d *Desk) Close() {
	d.Leave()
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.closed {
		d.closed = true
		_, _, _ = unix.Close(d.epoll), unix.Close(d.waker), unix.Close(d.alarm)
	}
}

// Wait returns when something has been read, the alarm has rung, or Wake has been called since it last returned.
func (d *Desk) Wait() {
	timeout := -1
	if d.asleep.Store(true); d.woken.Load() {
		timeout = 0
	}
	d.visit(timeout)
	d.woken.Store(false)
}

// Poll reads what has come.
func (d *Desk) Poll() { d.visit(0) }

func (d *Desk) visit(timeout int) {
	if !d.attended.Load() {
		d.setAttended(true)
	}
	n, _ := unix.EpollWait(d.epoll, d.events[:], timeout) // a signal only ends the wait early
	d.visits.Add(1)
	if d.asleep.Store(false); !d.supervised.Load() {
		d.supervised.Store(true)
		go d.supervise()
	}
	for _, event := range d.events[:max(n, 0)] {
		if event.Fd == knock {
			d.knocked()
		} else if event.Fd != bell && d.turn(int(event.Fd), true) {
			d.forget(d.lines[event.Fd])
		}
	}
}

// forget stops watching a line that is over. It stays readable until another goroutine has closed it, so Wait would not sleep till then.
func (d *Desk) forget(l *line) {
	_, _ = l.socket.use(func(fd int) (int, error) { // it fails only if the socket is closed already
		return 0, unix.EpollCtl(d.epoll, unix.EPOLL_CTL_DEL, fd, nil)
	})
}

// Watch has Wait and Poll call knocked when more has been written to a pipe, or it has been closed. It reports whether they can.
func (d *Desk) Watch(pipe uintptr, knocked func()) bool {
	d.knocked = knocked
	return unix.EpollCtl(d.epoll, unix.EPOLL_CTL_ADD, int(pipe), &unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLET, Fd: knock}) == nil
}

// Wake ends a Wait.
func (d *Desk) Wake() {
	if d.woken.Store(true); d.asleep.Load() {
		d.mu.Lock()
		defer d.mu.Unlock()
		if !d.closed {
			_, _ = unix.Write(d.waker, binary.NativeEndian.AppendUint64(nil, 1)) // its count cannot overflow in centuries
		}
	}
}

// SetAlarm ends a Wait after so long, which is more than zero, in place of the last alarm.
func (d *Desk) SetAlarm(after time.Duration) {
	_ = unix.TimerfdSettime(d.alarm, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(after))}, nil) // it refuses only a bad timer or time
}

// Leave hands the reading back at once, until the next Wait or Poll.
func (d *Desk) Leave() { d.setAttended(false) }

func (d *Desk) setAttended(attended bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.attended.Swap(attended) != attended {
		d.endShift()
		d.shift, d.endShift = context.WithCancel(context.Background())
	}
}

func (d *Desk) presentShift() (shift context.Context, attended bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.shift, d.attended.Load()
}

// supervise notices that the desk's goroutine has gone to compute, so that deaths and questions are still heard.
// It ends when the visits do, so a desk that sleeps costs nothing.
func (d *Desk) supervise() {
	for before := uint64(0); d.visits.Load() != before; {
		before = d.visits.Load()
		// A change of shift costs a few calls of the system for each peer.
		time.Sleep(absence + time.Duration(len(d.lines))*100*time.Microsecond)
	}
	// In this order, a desk that wakes meanwhile is either left or supervised afresh.
	if d.supervised.Store(false); !d.asleep.Load() {
		d.Leave()
	}
}

// turn reads from a peer, and reports whether that was its end. A desk is told again of what it leaves unread; Go's poller is not.
func (d *Desk) turn(rank int, atDesk bool) (over bool) {
	l := d.lines[rank]
	l.mu.Lock()
	defer l.mu.Unlock()
	if happened(l.over) {
		return true
	}
	if l.socket.reads, l.socket.drained = -1, atDesk; atDesk {
		l.socket.reads = readsInATurn
	}
	if l.left, l.err = d.mesh.receive(rank, d.mesh.peers[rank]); l.err == errNoMore { //nolint:errorlint // it is never wrapped
		return false
	}
	close(l.over)
	return true
}

// receive is Mesh.receive for the peer's goroutine, which stands by while the desk is attended.
func (d *Desk) receive(rank int) (left bool, err error) {
	l := d.lines[rank]
	if l == nil {
		return d.mesh.receive(rank, d.mesh.peers[rank])
	}
	for !d.turn(rank, false) {
		shift, attended := d.presentShift()
		if attended {
			select {
			case <-shift.Done():
			case <-l.over:
			case <-l.socket.open.Done():
			}
			continue
		}
		_ = l.socket.lend(shift, func(file *os.File) error { // the next turn meets whatever error matters
			raw, err := file.SyscallConn()
			if err != nil {
				return err
			}
			return raw.Read(func(uintptr) bool { return d.turn(rank, false) })
		})
	}
	return l.left, l.err
}
