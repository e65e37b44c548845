package mesh

import (
	"bytes"
	"io"
	"net"
	"sync"
)

// An outbox writes to a connection without ever blocking its caller. The caller's goroutine writes
// while the socket has room; the rest is queued for a goroutine that lives until the queue is empty.
type outbox struct {
	conn     io.Writer
	tryWrite func([]byte) int

	mu       sync.Mutex
	buffer   []byte // belongs to drain while draining is set
	held     int    // how much of buffer waits for the next push
	draining bool
	shut     bool
	urgent   []byte // notes, which go between any two frames
	rest     body   // of the message whose first frame has gone
	queue    []Message
	last     []byte // the note that follows the queue
}

func newOutbox(conn *net.TCPConn) *outbox { return &outbox{conn: conn, tryWrite: directWriter(conn)} }

// redirect is for an outbox that is idle.
func (o *outbox) redirect(conn io.Writer, tryWrite func([]byte) int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.conn, o.tryWrite = conn, tryWrite
}

func (o *outbox) send(m Message) { o.add(m, 0) }

// add holds the message back while no more than limit bytes are held. It reports whether it is the first so held.
func (o *outbox) add(m Message, limit int) (first bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case o.shut:
	case o.draining || m.Piece != nil:
		o.queue = append(o.queue, Message{Head: bytes.Clone(m.Head), Data: m.Data, Value: m.Value, Zeros: m.Zeros, Piece: m.Piece})
		if !o.draining {
			go o.drain(o.buffer[:o.held])
			o.draining, o.held = true, 0
		}
	default:
		if o.buffer, o.rest = appendStart(o.buffer[:o.held], m); len(o.buffer) > limit {
			o.push()
		} else {
			first, o.held = o.held == 0, len(o.buffer)
		}
	}
	return first
}

func (o *outbox) flush() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.held > 0 {
		o.push()
	}
}

// tell sends a note ahead of the messages that wait.
func (o *outbox) tell(n note) {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case o.shut:
	case o.draining:
		o.urgent = appendNote(o.urgent, n)
	default:
		o.buffer = appendNote(o.buffer[:o.held], n)
		o.push()
	}
}

// finish sends a note after the messages that wait, and nothing more.
func (o *outbox) finish(n note) {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case o.shut:
	case o.draining:
		o.last = appendNote(nil, n)
	default:
		o.buffer = appendNote(o.buffer[:o.held], n)
		o.push()
	}
	o.shut = true
}

func (o *outbox) idle() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return !o.draining
}

// push writes the buffer, and leaves to drain whatever would block.
func (o *outbox) push() {
	o.held = 0
	if n := o.tryWrite(o.buffer); n < len(o.buffer) || !o.rest.empty() {
		o.draining = true
		go o.drain(o.buffer[n:])
	}
}

func (o *outbox) drain(first []byte) {
	for pending := (net.Buffers{first}); len(pending) > 0; {
		pending = o.refill(o.write(pending))
	}
}

func (o *outbox) write(parts net.Buffers) error {
	if conn, ok := o.conn.(interface{ writeAll(parts net.Buffers) error }); ok {
		return conn.writeAll(parts)
	}
	_, err := parts.WriteTo(o.conn)
	return err
}

// refill returns the next frames to write. After an error there are none; the connection's reader reports it.
func (o *outbox) refill(err error) (parts net.Buffers) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if err != nil {
		o.shut, o.urgent, o.rest, o.queue, o.last = true, nil, body{}, nil, nil
	}
	o.buffer, o.urgent = append(o.buffer[:0], o.urgent...), nil
	for len(o.buffer) < maxPayload/2 {
		if !o.rest.empty() {
			o.buffer = o.rest.appendMore(o.buffer)
		} else if len(o.queue) > 0 && o.queue[0].Piece != nil {
			break
		} else if len(o.queue) > 0 {
			o.buffer, o.rest = appendStart(o.buffer, o.queue[0])
			o.queue[0], o.queue = Message{}, o.queue[1:]
		} else {
			o.buffer, o.last = append(o.buffer, o.last...), nil
			break
		}
	}
	if len(o.buffer) > 0 {
		parts = append(parts, o.buffer)
	}
	if o.rest.empty() && len(o.queue) > 0 && o.queue[0].Piece != nil {
		parts = append(parts, pieceFrame(o.queue[0])...)
		o.queue[0], o.queue = Message{}, o.queue[1:]
	}
	o.draining = len(parts) > 0
	return parts
}
