package transport

import "weft/machine/units"

// Algorithm is a way of controlling congestion.
type Algorithm string

// The algorithms. None and DCQCN are for reliable connections, and Own for either protocol.
const (
	None  Algorithm = "none"
	DCQCN Algorithm = "dcqcn"
	Reno  Algorithm = "reno"
	CUBIC Algorithm = "cubic"
	DCTCP Algorithm = "dctcp"
	Own   Algorithm = "own"
)

// Config chooses a protocol and its parameters. Connections share one, and do not change it.
type Config struct {
	// TCP, if set, takes the place of a reliable connection.
	TCP       *TCPParams
	Reliable  ReliableParams
	Algorithm Algorithm
	DCQCN     DCQCNParams
	// NewController makes the Controller of one connection, if the Algorithm is Own.
	NewController func() Controller
}

// Markable reports whether switches may mark the data packets.
func (c *Config) Markable() bool {
	return c.Algorithm == DCQCN || c.Algorithm == DCTCP || c.Algorithm == Own
}

// Open makes the two ends of a connection.
func (c *Config) Open(path Path) (Sender, Receiver) { panic("not written") }

// ReliableParams are those of an InfiniBand or RoCE connection.
type ReliableParams struct {
	AckEvery      int        `min:"1" max:"1024" doc:"The packets that one acknowledgement covers, unless a message ends sooner."`
	AckTimeout    units.Time `min:"1us" max:"1000s" doc:"How long a sender waits for an acknowledgement before it goes back."`
	ReorderWindow int        `min:"0" max:"65536" doc:"How many packets beyond a gap a receiver keeps. It discards any further one, and has the sender go back."`
}

// DefaultReliable returns the usual parameters.
func DefaultReliable() ReliableParams {
	return ReliableParams{AckEvery: 16, AckTimeout: 4096 * units.Nanosecond << 14}
}

// TCPParams are those of TCP.
type TCPParams struct {
	MinRTO units.Time `name:"min_rto" min:"1us" max:"120s" doc:"The least retransmission timeout."`
}

// DefaultTCP returns Linux's parameters.
func DefaultTCP() TCPParams { return TCPParams{MinRTO: 200 * units.Millisecond} }

// DCQCNParams are those of DCQCN.
type DCQCNParams struct{}

// DCQCNPaper returns the parameters of Zhu et al. (2015).
func DCQCNPaper() DCQCNParams { return DCQCNParams{} }

// DCQCNToday returns the defaults of today's interfaces.
func DCQCNToday() DCQCNParams { return DCQCNParams{} }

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
