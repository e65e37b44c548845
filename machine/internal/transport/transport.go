// Package transport holds the protocols that make a connection reliable and keep it from flooding a network:
// go-back-N with DCQCN, and TCP. Each end is a state machine with no clock and no network. It is told
// the time, and asked what it would send and when it must next be woken.
//
// A connection carries a stream of bytes, counted from 0. It is open from the start: nothing is spent on a handshake.
package transport

import "weft/machine/units"

// A Segment is what a data packet says.
type Segment struct {
	Seq  int64      // the place of its first byte in the stream
	Sent units.Time // when this copy left
	Size int32      // its payload, at least 1
	// First marks a message's first packet on a reliable connection, which has a longer header.
	First bool
	// Last says that a message ends with it, or, on TCP, within it.
	Last bool
	// AckRequest asks for an acknowledgement at once.
	AckRequest bool
	Resent     bool
}

// An Ack is what an acknowledgement says.
type Ack struct {
	Next int64      // every byte before this one has arrived
	Echo units.Time // the Sent of the segment that is timed
	// Blocks has the first Sacks of TCP's ranges that arrived beyond a gap, each from its first byte to the one after its last.
	Blocks [3][2]int64
	Sacks  uint8
	// Nak asks a reliable connection to go back to Next.
	Nak bool
	// Marked echoes a mark of congestion.
	Marked bool
}

// A Sender is the end of a connection that has the data. Any call with a time may change ReadyAt and Deadline.
type Sender interface {
	// Push adds a message of at least one byte to the stream.
	Push(now units.Time, size units.Size)
	// ReadyAt is the earliest time for the next segment, which may be past. It is Never if there is none, or the window is shut.
	ReadyAt() units.Time
	// Next returns the segment that leaves now, which is not before ReadyAt.
	Next(now units.Time) Segment
	OnAck(now units.Time, ack *Ack)
	// OnNotify takes a congestion notification packet.
	OnNotify(now units.Time)
	// Deadline is when OnTimer must be called, or Never. It is Never once all is acknowledged, and from a
	// timeout until the next segment leaves, so that a sender which cannot send keeps no run alive.
	Deadline() units.Time
	// OnTimer is called at the Deadline, or later. It reports whether this was a retransmission timeout.
	OnTimer(now units.Time) (timedOut bool)
	// Timeout is the time that the sender would now wait for an acknowledgement.
	Timeout() units.Time
	// Acked counts the bytes that are known to have arrived in order.
	Acked() int64
	// Prefetch starts to load it into the processor's cache.
	Prefetch()
}

// A Reply is what a receiver sends at once.
type Reply uint8

// The replies, which may be joined.
const (
	// SendAck asks the caller to send what Receiver.Ack returns.
	SendAck Reply = 1 << iota
	// SendNotify asks it to send a congestion notification packet.
	SendNotify
)

// A Receiver is the other end.
type Receiver interface {
	OnData(now units.Time, segment *Segment, marked bool) Reply
	// Ack fills in the acknowledgement that the last OnData or OnTimer asked for.
	Ack(*Ack)
	// Deadline is when OnTimer must be called, or Never.
	Deadline() units.Time
	OnTimer(now units.Time) Reply
	// Delivered counts the bytes that have arrived in order.
	Delivered() int64
	// Prefetch starts to load it into the processor's cache.
	Prefetch()
}

// A Path is what a connection knows of the network.
type Path struct {
	// Payload is the most that one packet carries.
	Payload units.Size
	// Overhead is what a full packet takes on the wire beyond that. Rates count it.
	Overhead units.Size
	// LineRate is that of the sender's link.
	LineRate units.Rate
	// RoundTrip is that of a small packet on the empty network, which TCP's handshake would measure. Zero is unknown.
	RoundTrip units.Time
	// From and To are the ids of the nodes, for a Controller.
	From, To int
}
