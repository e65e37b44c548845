package fm

import (
	"errors"
	"fmt"
	"strings"

	"weft/machine/fabric"
	"weft/machine/sim"
	"weft/machine/units"
)

// maxStreamBytes bounds the real bytes of one message. Padding is not stored, and does not count.
const maxStreamBytes = 1 << 30

var errEnded = errors.New("the message has already been sent")

// Stream is a message that is being written in pieces. It sets off when it ends.
type Stream struct {
	endpoint *Endpoint
	to       *fabric.Node
	handler  int
	data     strings.Builder
	last     fabric.Message
	ended    bool
}

// Begin opens a message to a handler on a node, which may be this one.
func (e *Endpoint) Begin(to *fabric.Node, handler int) (*Stream, error) {
	if rank, _ := e.rankOf(to); rank < 0 || to.Machine != e.node.Machine {
		return nil, e.stranger(to)
	}
	if handler < 0 || handler >= len(e.handlers) {
		return nil, fmt.Errorf("%s has registered no handler %d", e.node.Name, handler)
	}
	return &Stream{endpoint: e, to: to, handler: handler}, nil
}

// Write adds a piece. Only the last piece may have padding or a value.
func (s *Stream) Write(piece fabric.Message) error {
	switch {
	case s.ended:
		return errEnded
	case s.last.Pad > 0 || s.last.Value != nil:
		return errors.New("a blob must be the last piece of its message")
	case s.data.Len()+len(piece.Data) > maxStreamBytes:
		return fmt.Errorf("the pieces of a message may hold %v at most", units.Size(maxStreamBytes))
	}
	s.data.WriteString(piece.Data)
	s.last = piece
	return nil
}

// End sends the message. It waits for the network, but never for the receiver to extract.
func (s *Stream) End(p *sim.Process) error {
	if s.ended {
		return errEnded
	}
	if err := s.endpoint.Check(p); err != nil {
		return err
	}
	s.ended, s.last.Data = true, s.data.String()
	s.endpoint.Post(s.handler, s.last, s.to)
	s.endpoint.Flush(p)
	return nil
}

// Message is a message that has arrived.
type Message struct {
	From *fabric.Node
	// Rank is the sender's place in Endpoint.Nodes.
	Rank int
	// Body is what Read has not yet taken.
	Body fabric.Message

	header   string
	admitted bool
}

func (m *Message) handler() int { return int(m.header[0]) }

// Read takes the next n bytes, however the sender divided them.
func (m *Message) Read(n int) (string, error) {
	if n < 0 || n > len(m.Body.Data) {
		return "", fmt.Errorf("cannot read %d bytes: the message has %d left", n, len(m.Body.Data))
	}
	piece := m.Body.Data[:n]
	m.Body.Data = m.Body.Data[n:]
	return piece, nil
}
