package mesh

import (
	"encoding/binary"
	"math"
	"strings"
)

// MaxHead is the most bytes that a Message's Head may have.
const MaxHead = 64 << 10

// A Message arrives whole, with the same parts, and in order with the others between the same two processes.
type Message struct {
	// Head is copied by Send. In Receive it is valid only during the call.
	Head []byte
	// Data and Value are of any length, and the receiver may keep them.
	Data, Value string
	// Zeros is how many bytes of padding follow them on the wire.
	Zeros int
	// Piece takes the place of the last three, and then Head has at most 255 bytes. Send does not copy it, so it must not
	// change until it has arrived. The receiver may keep it, or give it to Recycle.
	Piece []byte
}

// body is what remains to be sent of a message, after its head.
type body struct {
	data, value string
	zeros       int
}

// appendStart appends the first frame of m, and returns what did not fit.
func appendStart(buffer []byte, m Message) ([]byte, body) {
	start := len(buffer)
	buffer = beginFrame(buffer, frameMessage)
	for _, length := range [...]int{len(m.Head), len(m.Data), len(m.Value), m.Zeros} {
		buffer = binary.AppendUvarint(buffer, uint64(length))
	}
	rest := body{m.Data, m.Value, m.Zeros}
	buffer = rest.fill(append(buffer, m.Head...), start)
	return buffer, rest
}

func (b *body) appendMore(buffer []byte) []byte {
	return b.fill(beginFrame(buffer, frameMore), len(buffer))
}

// fill moves as much of b as fits into the frame that begins at start, and ends the frame.
func (b *body) fill(buffer []byte, start int) []byte {
	limit := start + frameHeader + maxPayload
	for _, part := range [...]*string{&b.data, &b.value} {
		n := min(len(*part), limit-len(buffer))
		buffer, *part = append(buffer, (*part)[:n]...), (*part)[n:]
	}
	n := min(b.zeros, limit-len(buffer))
	b.zeros -= n
	return endFrame(append(buffer, make([]byte, n)...), start)
}

func (b *body) empty() bool { return b.data == "" && b.value == "" && b.zeros == 0 }

// An assembler puts messages together from their frames.
type assembler struct {
	head        []byte
	data, value part
	zeros, owed int // the padding, and how much of it is still to come
	open        bool
}

type part struct {
	text strings.Builder
	owed int
}

// trust is how many bytes are set aside for each that has arrived, so that a false length costs little.
const trust = 4096

func (p *part) take(payload []byte) (rest []byte) {
	n := min(p.owed, len(payload))
	if have := p.text.Len(); p.text.Cap()-have < n {
		p.text.Grow(int(min(int64(p.owed), trust*int64(have+n))))
	}
	p.text.Write(payload[:n])
	p.owed -= n
	return payload[n:]
}

// add takes a frame of a message, and reports whether that completes it.
func (a *assembler) add(kind frameKind, payload []byte) (m Message, whole bool, err error) {
	if a.open != (kind == frameMore) {
		return m, false, malformed("a part of a message out of turn")
	}
	if kind == framePiece {
		m, err = parsePiece(payload)
		return m, err == nil, err
	}
	if !a.open {
		if payload, err = a.begin(payload); err != nil {
			return m, false, err
		}
	}
	payload = a.value.take(a.data.take(payload))
	if a.owed -= len(payload); a.owed < 0 {
		return m, false, malformed("longer than its message")
	}
	if a.open = a.data.owed > 0 || a.value.owed > 0 || a.owed > 0; a.open {
		return m, false, nil
	}
	m = Message{Head: a.head, Data: a.data.text.String(), Value: a.value.text.String(), Zeros: a.zeros}
	a.data.text.Reset()
	a.value.text.Reset()
	return m, true, nil
}

func (a *assembler) begin(payload []byte) (rest []byte, err error) {
	var lengths [4]int
	for i := range lengths {
		length, n := binary.Uvarint(payload)
		if n <= 0 || length > math.MaxInt {
			return nil, malformed("with no lengths")
		}
		lengths[i], payload = int(length), payload[n:]
	}
	head := lengths[0]
	if head > min(len(payload), MaxHead) {
		return nil, malformed("with a head of %d bytes", head)
	}
	a.head = append(a.head[:0], payload[:head]...)
	a.data.owed, a.value.owed, a.zeros, a.owed = lengths[1], lengths[2], lengths[3], lengths[3]
	return payload[head:], nil
}
