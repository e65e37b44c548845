package mesh

import (
	"cmp"
	"context"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// A rawSocket is a connection that Go's own poller does not watch, since that would wake a second thread for every
// message that a Desk reads. Its Read never blocks. Whoever must wait lends the poller a duplicate for so long.
type rawSocket struct {
	mu sync.RWMutex // keeps fd from being closed under a call
	fd int
	// open ends with the socket. Its cause is the error of every later call.
	open context.Context
	end  context.CancelCauseFunc

	// reads is how many more the present turn may make, and drained says that a short read is to be its last.
	reads   int
	drained bool
}

// detach takes a connection away from Go's poller. It returns nil, and leaves it as it was, if it cannot.
func detach(conn *net.TCPConn) *rawSocket {
	s := &rawSocket{}
	raw, err := conn.SyscallConn()
	if err != nil || raw.Control(func(fd uintptr) { s.fd, err = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) }) != nil || err != nil {
		return nil
	}
	_ = conn.Close()
	s.open, s.end = context.WithCancelCause(context.Background())
	return s
}

func (s *rawSocket) use(call func(fd int) (int, error)) (int, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.fd < 0 {
		return 0, context.Cause(s.open)
	}
	n, err := call(s.fd)
	return max(n, 0), err
}

func (s *rawSocket) Read(b []byte) (int, error) {
	if s.reads == 0 {
		return 0, errNoMore
	}
	n, err := s.use(func(fd int) (int, error) { return unix.Read(fd, b) })
	if s.reads--; s.drained && n < len(b) {
		s.reads = 0
	}
	switch {
	case err == unix.EAGAIN: //nolint:errorlint // it is never wrapped
		return 0, errNoMore
	case n == 0 && err == nil:
		return 0, io.EOF
	}
	return n, err
}

func (s *rawSocket) tryWrite(b []byte) int {
	n, _ := s.use(func(fd int) (int, error) { return unix.Write(fd, b) }) // a lasting error comes again to Write
	return n
}

func (s *rawSocket) Write(b []byte) (int, error) {
	if err := s.writeAll(net.Buffers{b}); err != nil {
		return 0, err
	}
	return len(b), nil
}

// writeSome shuts out Read, so whoever hears that a Piece has arrived knows that this call has done with it.
func (s *rawSocket) writeSome(parts net.Buffers) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.fd < 0 {
		return 0, context.Cause(s.open)
	}
	n, err := unix.Writev(s.fd, parts)
	return max(n, 0), err
}

// writeAll gives the system all the parts at once, and uses them up.
func (s *rawSocket) writeAll(parts net.Buffers) (failure error) {
	write := func(uintptr) (over bool) {
		for len(parts) > 0 && failure == nil {
			n, err := s.writeSome(parts)
			if err == unix.EAGAIN { //nolint:errorlint // it is never wrapped
				return false
			}
			for failure = err; len(parts) > 0 && n >= len(parts[0]); parts = parts[1:] {
				n -= len(parts[0])
			}
			if n > 0 {
				parts[0] = parts[0][n:]
			}
		}
		return true
	}
	if write(0) {
		return failure
	}
	err := s.lend(s.open, func(file *os.File) error {
		raw, err := file.SyscallConn()
		if err != nil {
			return err
		}
		return raw.Write(write)
	})
	return cmp.Or(failure, err)
}

// lend calls wait with a duplicate that Go's poller watches, and that is closed when the socket is or ctx ends.
func (s *rawSocket) lend(ctx context.Context, wait func(*os.File) error) error {
	duplicate := func(fd int) (int, error) { return unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0) }
	fd, err := s.use(duplicate)
	for ; err == unix.EMFILE || err == unix.ENFILE; fd, err = s.use(duplicate) { //nolint:errorlint // they are never wrapped
		time.Sleep(retryInterval) // a program that is short of files has not lost its peer
		if ctx.Err() != nil {
			return err
		}
	}
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(fd), "socket")
	closeFile := func() { _ = file.Close() }
	defer closeFile()
	defer context.AfterFunc(ctx, closeFile)()
	defer context.AfterFunc(s.open, closeFile)()
	return wait(file)
}

func (s *rawSocket) Close() error { return s.closeWith(net.ErrClosed) }

func (s *rawSocket) closeWith(cause error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	fd := s.fd
	if fd < 0 {
		return nil
	}
	s.fd = -1
	s.end(cause)
	return unix.Close(fd)
}

// SetReadDeadline closes the socket at that time, as its reader would.
func (s *rawSocket) SetReadDeadline(t time.Time) error {
	time.AfterFunc(time.Until(t), func() { _ = s.closeWith(os.ErrDeadlineExceeded) })
	return nil
}
