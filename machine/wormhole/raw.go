package wormhole

import (
	"fmt"

	"weft/machine/dslink"
	"weft/machine/fabric"
	"weft/machine/internal/cache"
	"weft/machine/units"
)

type rawRouter interface {
	RawRoute(from, to, link int, header []byte) (*Terminal, []byte)
}

// OpenRawLink is fabric.RawNetwork's method of that name, for a machine of terminals. Its method
//
//	RawRoute(from, to, link int, header []byte) (*Terminal, []byte)
//
// returns the terminal of a link, or nil if there is no route, and header with the labels appended.
func OpenRawLink(machine rawRouter, from, link int, payload units.Size, sink fabric.RawSink) (fabric.RawLink, error) {
	if payload < 0 || payload > MaxPacket {
		return nil, fmt.Errorf("packet must be from 0 to %d bytes, got %d", MaxPacket, payload)
	}
	l := &rawLink{machine: machine, from: from, link: link, payload: int(payload), sink: sink}
	l.header = l.labels[:0]
	return l, nil
}

// rawLink is the Sink of its own packets. What their ends read comes first, to share a cache line.
type rawLink struct {
	sink     fabric.RawSink
	bit      float64 // picoseconds, on the link as it was at the first packet
	payload  int
	out      *channel // the terminal's
	terminal *Terminal
	header   []byte

	labels     [8]byte
	machine    rawRouter
	from, link int
	_          [16]byte // fills the second line, so that the allocator aligns the first
}

func (l *rawLink) Address(to int) (wire float64, ok bool) {
	if l.terminal, l.header = l.machine.RawRoute(l.from, to, l.link, l.header[:0]); l.terminal == nil {
		return 0, false
	}
	if l.out = l.terminal.out; l.bit == 0 {
		l.bit = float64(units.Second) / (8 * float64(l.terminal.Port().Link().Rate()))
	}
	return l.wireTime(len(l.header)), true
}

func (l *rawLink) wireTime(header int) float64 {
	return float64(l.bit * float64((header+l.payload)*dslink.DataBits+dslink.ControlBits))
}

func (l *rawLink) Free() bool                              { return l.out.free() }
func (l *rawLink) WhenFree(sender interface{ WireFree() }) { l.terminal.WhenFree(sender) }

func (l *rawLink) Send(queued units.Time) {
	p := l.out.net.NewPacket()
	p.Header, p.Size, p.Sink = append(p.Header, l.header...), l.payload, l
	p.Delay.SourceQueue = queued
	l.terminal.Send(p)
}

func (l *rawLink) Tail(p *Packet) {
	if p.Damaged || !l.sink.Arrived(p.Sent, p.Delay.SourceQueue, l.wireTime(p.SentHeader)) {
		return
	}
	if watcher := p.net.world.Watcher(); watcher != nil {
		first, last := p.Tracks()
		watcher.Message(first, last, p.Sent, p.net.world.Now(), units.Size(l.payload))
	}
}

func (l *rawLink) Lost(*Packet) { l.sink.Lost() }

// Prefetch is for the handler of an event that is about to Send.
func (l *rawLink) Prefetch(step int) (more bool) {
	if step == 0 {
		cache.FetchRange(&l.sink, &l.link)
		return true
	}
	return l.terminal.prefetchSend(step - 1)
}
