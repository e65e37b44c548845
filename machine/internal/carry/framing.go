package carry

import "weft/machine/units"

// The bytes that go round a payload. The models' pages give their sources.
const (
	infiniBandHeaders = 8 + 12 + 4 + 2 // LRH, BTH, ICRC and VCRC
	writeHeader       = 16             // RETH, on a message's first packet
	ackHeader         = 4              // AETH
	notifyBody        = 16             // reserved bytes in a congestion notification
	ethernetHeaders   = 14 + 4         // the header and the frame check
	ethernetGap       = 8 + 12         // the preamble and the gap between frames, which no buffer holds
	leastFrame        = 64
	roceHeaders       = 20 + 8 + 12 + 4 // IPv4, UDP, BTH and ICRC
	tcpHeaders        = 20 + 20 + 12    // IPv4, TCP and timestamps
	sackOption        = 4               // with its padding
	sackBlock         = 8

	// Block is the unit of InfiniBand's credits.
	Block = 64
	// PauseWire is what a pause frame takes of a link.
	PauseWire = leastFrame + ethernetGap
)

// Payload is the most that one packet carries.
func (h *Hardware) Payload() units.Size {
	if h.Kind == TCP {
		return h.MTU - tcpHeaders
	}
	return h.MTU
}

// Frame is what a packet takes of a buffer. First says that a message starts with it.
func (h *Hardware) Frame(payload units.Size, first bool) units.Size {
	if h.Kind == TCP {
		return max(payload+tcpHeaders+ethernetHeaders, leastFrame)
	}
	if payload = (payload + 3) &^ 3; first {
		payload += writeHeader
	}
	if h.Kind == InfiniBand {
		return payload + infiniBandHeaders
	}
	return max(payload+roceHeaders+ethernetHeaders, leastFrame)
}

// LargestFrame is the Frame of the largest packet.
func (h *Hardware) LargestFrame() units.Size { return h.Frame(h.Payload(), true) }

// AckFrame is the Frame of an acknowledgement, with so many of TCP's selective blocks.
func (h *Hardware) AckFrame(sacks int) units.Size {
	switch {
	case h.Kind != TCP:
		return h.Frame(ackHeader, false)
	case sacks > 0:
		return h.Frame(units.Size(sackOption+sackBlock*sacks), false)
	}
	return h.Frame(0, false)
}

// NotifyFrame is the Frame of a congestion notification.
func (h *Hardware) NotifyFrame() units.Size { return h.Frame(notifyBody, false) }

// Gap is what a packet takes of a link beyond its Frame.
func (h *Hardware) Gap() units.Size {
	if h.Kind == InfiniBand {
		return 0
	}
	return ethernetGap
}

// Packets counts those of a message. An empty message travels as one byte.
func (h *Hardware) Packets(size units.Size) int64 { return int64((max(size, 1)-1)/h.Payload()) + 1 }

// Wire is what a whole message takes of a link.
func (h *Hardware) Wire(size units.Size) units.Size {
	full := units.Size(h.Packets(size) - 1)
	rest := h.Frame(max(size, 1)-full*h.Payload(), true) + h.Gap()
	return full*(h.Frame(h.Payload(), false)+h.Gap()) + rest
}
