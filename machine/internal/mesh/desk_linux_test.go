package mesh

import (
	"net"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// The peer has no goroutine to hang up on it, as if that could get no core.
func TestADeskStopsWatchingAPeerThatHasEnded(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	conn, err := net.Dial("tcp", listener.Addr().String())
	if _ = listener.Close(); err != nil { // which resets the connection
		t.Fatal(err)
	}
	m := &Mesh{peers: []*peer{nil, {link: newLink(conn.(*net.TCPConn))}}}
	defer m.peers[1].close()
	m.desk = newDesk(m)
	d := m.OpenDesk()
	defer d.Close()
	for !happened(d.lines[1].over) {
		d.Wait()
	}
	if n, _ := unix.EpollWait(d.epoll, d.events[:], 0); n > 0 {
		t.Error("every later wait would return at once")
	}
}

func TestADeskIsSupervisedOnlyWhileItsGoroutineMayCompute(t *testing.T) {
	d := listenTo(local(t, 1)[0]).OpenDesk()
	defer d.Close()
	eventually := func(what string, holds func() bool) {
		for began := time.Now(); !holds(); time.Sleep(time.Millisecond) {
			if time.Since(began) > time.Minute {
				t.Error(what)
				return
			}
		}
	}
	d.Poll()
	go func() {
		eventually("a sleeping desk keeps a timer running", func() bool { return d.asleep.Load() && !d.supervised.Load() })
		d.Wake()
	}()
	d.Wait()
	eventually("nobody reads in place of a goroutine that has woken and gone to compute", func() bool { return !d.attended.Load() })
}
