package mesh

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"
)

const (
	// greetingTimeout is how long a connection may stay without proving itself.
	greetingTimeout = 30 * time.Second
	// maxStrangers is how many such connections are kept besides one for each process; the oldest makes room.
	maxStrangers = 64
)

// A porter listens, on ports that the system picks, and lets in those who know the secret.
type porter struct {
	addresses []netip.AddrPort
	listeners []net.Listener

	mu      sync.Mutex
	waiting []net.Conn
}

// listen fails only if none of the addresses can be used.
func listen(hosts []netip.Addr) (*porter, error) {
	p := &porter{}
	var failure error
	for _, host := range hosts {
		config := net.ListenConfig{KeepAlive: -1}
		config.SetMultipathTCP(false)
		listener, err := config.Listen(context.Background(), "tcp", netip.AddrPortFrom(host, 0).String())
		if err != nil {
			failure = err
			continue
		}
		p.listeners = append(p.listeners, listener)
		p.addresses = append(p.addresses, netip.AddrPortFrom(host, listener.Addr().(*net.TCPAddr).AddrPort().Port()))
	}
	if p.listeners == nil {
		return nil, fmt.Errorf("cannot listen for the job's other processes: %w", failure)
	}
	return p, nil
}

// serve gives each link that greets this rank to admit, on a goroutine of its own.
func (p *porter) serve(r *record, rank int, admit func(*link, greeting)) {
	secret, room := r.Secret, r.Size+maxStrangers
	for _, listener := range p.listeners {
		go func() {
			for {
				conn, err := listener.Accept()
				if errors.Is(err, net.ErrClosed) {
					return
				}
				if err != nil { // out of descriptors, for now
					time.Sleep(retryInterval)
					continue
				}
				p.hold(conn, room)
				go p.examine(conn.(*net.TCPConn), secret, rank, admit)
			}
		}()
	}
}

func (p *porter) hold(conn net.Conn, room int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.waiting = append(p.waiting, conn); len(p.waiting) > room {
		_ = p.waiting[0].Close()
		p.waiting = p.waiting[1:]
	}
}

func (p *porter) release(conn net.Conn) (held bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.Index(p.waiting, conn)
	if i >= 0 {
		p.waiting = slices.Delete(p.waiting, i, i+1)
	}
	return i >= 0
}

func (p *porter) examine(conn *net.TCPConn, secret []byte, rank int, admit func(*link, greeting)) {
	_ = conn.SetDeadline(time.Now().Add(greetingTimeout))
	var l *link
	var first note
	if handshake(conn, secret, false) == nil {
		l = newLink(conn)
		first, _ = l.frames.nextNote()
	}
	if !p.release(conn) || first.Greeting == nil || first.Greeting.To != rank {
		_ = conn.Close()
		return
	}
	_ = conn.SetDeadline(time.Time{})
	admit(l, *first.Greeting)
}

func (p *porter) close() {
	for _, listener := range p.listeners {
		_ = listener.Close()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conn := range p.waiting {
		_ = conn.Close()
	}
	p.waiting = nil
}

// dismiss says a last word, and waits for the other side to hang up, so that the word is not lost.
func (l *link) dismiss(last note) {
	l.out.finish(last)
	_ = l.conn.SetDeadline(time.Now().Add(greetingTimeout))
	_, _, _ = l.frames.next()
	l.close()
}
