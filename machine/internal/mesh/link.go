package mesh

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"time"
)

// A link is a connection whose other end knows the secret.
type link struct {
	conn *net.TCPConn
	// socket is conn, until a Desk puts its own in its place.
	socket socket
	frames *frameReader
	out    *outbox
}

type socket interface {
	io.ReadWriteCloser
	SetReadDeadline(time.Time) error
}

func newLink(conn *net.TCPConn) *link {
	l := &link{conn: conn, socket: conn, out: newOutbox(conn)}
	l.frames = newFrameReader(l)
	return l
}

func (l *link) Read(b []byte) (int, error) { return l.socket.Read(b) }

func (l *link) close() { _ = l.socket.Close() }

// crossesHosts reports whether the link can fail while both its processes live.
func (l *link) crossesHosts() bool {
	near, isTCP := l.conn.LocalAddr().(*net.TCPAddr)
	far, bothTCP := l.conn.RemoteAddr().(*net.TCPAddr)
	return isTCP && bothTCP && !far.IP.IsLoopback() && !near.IP.Equal(far.IP)
}

// watch makes reads fail once the other host has been silent for so long. That host's kernel answers the probes,
// so a process that is busy or stopped is not mistaken for lost.
func (l *link) watch(silence time.Duration) {
	if silence > 0 && l.crossesHosts() {
		step := max(silence/5, time.Second).Round(time.Second)
		_ = l.conn.SetKeepAliveConfig(net.KeepAliveConfig{ // a system without it notices later, by TCP's own limits
			Enable: true, Idle: step, Interval: step, Count: max(int(silence/step)-1, 1),
		})
	}
}

// A door is where a process listens.
type door struct {
	Member    Member
	Addresses []netip.AddrPort
}

type purpose string

const (
	toJoin    purpose = "join"
	toConnect purpose = "connect"
	toWatch   purpose = "watch"
	toAsk     purpose = "ask"
	toProbe   purpose = "probe"
)

type greeting struct {
	Purpose purpose
	From    door
	// To is the rank that was dialled, since one private address may lead to several hosts.
	To    int
	Size  int
	Group string
}

var errSilent = errors.New("takes the call but says nothing")

// A refusal is a process's own reason for turning a greeting down.
type refusal struct {
	reason string
	later  bool
}

func (r refusal) Error() string { return r.reason }

const (
	// dialTimeout bounds one attempt to connect and shake hands.
	dialTimeout = 10 * time.Second
	// headStart is how long an address has before the next is tried too.
	headStart = 250 * time.Millisecond
)

// dial reaches a door by the first of its addresses that works, and returns once the greeting is welcome.
func dial(ctx context.Context, to door, secret []byte, g greeting) (*link, error) {
	conn, err := race(ctx, to.Addresses, secret)
	if err != nil {
		return nil, err
	}
	l := newLink(conn)
	stop := context.AfterFunc(ctx, l.close)
	g.To = to.Member.Rank
	l.out.tell(note{Greeting: &g})
	answer, err := l.frames.nextNote()
	switch {
	case !stop():
		err = context.Cause(ctx)
	case err != nil:
	case answer.Welcome:
		return l, nil
	case answer.Death != nil:
		err = answer.Death
	default:
		err = refusal{answer.Refusal, answer.Later}
	}
	l.close()
	return nil, err
}

func race(ctx context.Context, addresses []netip.AddrPort, secret []byte) (*net.TCPConn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	type attempt struct {
		conn *net.TCPConn
		err  error
	}
	attempts := make(chan attempt, len(addresses))
	for i, address := range addresses {
		go func() {
			pause(ctx, time.Duration(i)*headStart)
			conn, err := connect(ctx, address, secret)
			attempts <- attempt{conn, err}
		}()
	}
	var winner *net.TCPConn
	failure := errors.New("it has no address")
	for i := range addresses {
		switch a := <-attempts; {
		case a.err == nil && winner == nil:
			winner = a.conn
			cancel()
		case a.err == nil:
			_ = a.conn.Close()
		case i == 0 || nobodyThere(failure): // keep the failure that proves the least
			failure = a.err
		}
	}
	if winner == nil {
		return nil, failure
	}
	return winner, nil
}

func connect(ctx context.Context, address netip.AddrPort, secret []byte) (*net.TCPConn, error) {
	conn, err := (&net.Dialer{KeepAlive: -1}).DialTCP(ctx, "tcp", netip.AddrPort{}, address)
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	if err = handshake(conn, secret, true); !stop() {
		err = fmt.Errorf("%s %w", address, errSilent)
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

// nobodyThere reports whether a failure to dial proves that the process no longer listens.
func nobodyThere(err error) bool { return errors.Is(err, errStranger) || errors.Is(err, errRefused) }

// pause sleeps, and reports whether ctx lasted.
func pause(ctx context.Context, d time.Duration) bool { return !await(ctx.Done(), d) }

// await reports whether the event came in time.
func await(event <-chan struct{}, limit time.Duration) bool {
	timer := time.NewTimer(limit)
	defer timer.Stop()
	select {
	case <-event:
	case <-timer.C:
	}
	return happened(event)
}

func happened(event <-chan struct{}) bool {
	select {
	case <-event:
		return true
	default:
		return false
	}
}
