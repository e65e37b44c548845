package transport

import "weft/machine/units"

// A Controller is the user's own congestion control, for one connection. Each method may change the Control's
// Window, Rate and Timer, which take effect when it returns.
type Controller interface {
	// Start is called before the first packet.
	Start(c *Control)
	// Ack tells of bytes that are newly acknowledged, and the round trip of the last of them.
	Ack(c *Control, bytes units.Size, rtt units.Time)
	// Mark tells of an acknowledgement that echoes a mark. It comes before that one's Ack.
	Mark(c *Control)
	// Loss tells of a loss, once for each recovery.
	Loss(c *Control, timeout bool)
	Timer(c *Control)
}

// Control is what a Controller sees and sets.
type Control struct {
	Path
	Now units.Time
	// InFlight counts the bytes that are sent and not acknowledged.
	InFlight units.Size
	// Window bounds InFlight, though one packet may always be out. Zero is no bound.
	Window units.Size
	// Rate paces the packets, headers included. Zero is the line rate.
	Rate units.Rate
	// Timer, if above zero, is the time between calls of Timer while data is unacknowledged.
	Timer units.Time
}
