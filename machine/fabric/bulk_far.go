package fabric

import (
	"errors"
	"fmt"
	"io"

	"weft/machine/internal/far"
	"weft/machine/units"
)

// Bulk is the Value of an eager message to a Remote node, whose padding has content. That goes from the sender's memory to
// where the receiver wants it, with no string of its size at either end. The receiver must have called OnBulk.
type Bulk struct {
	Label Encoded
	// Bytes, which is not empty, is counted in the message's Pad. It must not change until the receiver has the message.
	Bytes []byte
}

// OnBulk has open called, as an event, when a Bulk of so many bytes begins to arrive at a port. That may be before earlier messages have
// been received. Its Writer gets the bytes in order, in whole multiples of 4096 but for the last, and is then the message's Value.
func (n *Node) OnBulk(port Port, open func(from *Node, label Encoded, size int) io.Writer) {
	n.Inbox(port).openBulk = open
}

// A landing is a message whose bulk is still arriving. Nothing else comes from its sender meanwhile.
type landing struct {
	flow     *flow
	transfer *Transfer
	into     io.Writer
	owed     units.Size
}

func (r *peer) beginBulk(f *flow, p *far.Packet) error {
	if f.inbox.openBulk == nil {
		return fmt.Errorf("bulk for %s, which takes none", f.inbox.Name())
	}
	t, into := r.arrival(p), f.inbox.openBulk(r.node, Encoded(p.Value), int(p.Bulk))
	t.Message.Value, r.landing = into, landing{f, t, into, p.Bulk}
	return nil
}

func (r *peer) receivePiece(p *far.Packet) error {
	l, size := &r.landing, units.Size(len(p.Bytes))
	switch {
	case p.Kind != far.Piece:
		return errors.New("a packet in the middle of a message")
	case size == 0 || size > l.owed || size < l.owed && size%4096 != 0:
		return fmt.Errorf("a piece of %v, where %v of a message were due", size, l.owed)
	}
	_, err := l.into.Write(p.Bytes)
	if l.owed -= size; err != nil || l.owed > 0 {
		return err
	}
	f, t := l.flow, l.transfer
	*l = landing{}
	return f.accept(t)
}
