package mesh

import "encoding/binary"

const (
	// MaxPiece is the most bytes that a Message's Piece may have. So many stay in the cache, and are
	// the fewest that Go copies out without first reading the memory that it writes.
	MaxPiece      = 1 << 20
	maxPieceFrame = MaxPiece + 256
	// pieceHeader is a frame's header, padded. The system copies header and bytes to the start of a page, and on
	// AMD's processors that takes twice as long if it moves the bytes up by less than a cache line.
	pieceHeader = 64
)

// pieceFrame is the bytes where they lie, after a header and before the head and its length.
// So the bytes begin the buffer that they are read into.
func pieceFrame(m Message) [][]byte {
	rest := append(binary.LittleEndian.AppendUint32(nil, uint32(len(m.Piece)+len(m.Head)+1)), byte(framePiece))
	rest = append(rest, make([]byte, pieceHeader-frameHeader)...)
	rest = append(append(rest, m.Head...), byte(len(m.Head)))
	return [][]byte{rest[:pieceHeader], m.Piece, rest[pieceHeader:]}
}

func parsePiece(payload []byte) (Message, error) {
	last := len(payload) - 1
	if last < 0 || int(payload[last]) >= last {
		return Message{}, malformed("a piece with nothing in it")
	}
	size := last - int(payload[last])
	return Message{Head: payload[size:last], Piece: payload[:size]}, nil
}

func (r *frameReader) spareBuffer() []byte {
	if buffer, ok := r.spare.Get().(*[]byte); ok {
		return *buffer
	}
	return nil
}

// Recycle takes back the Piece of a message from a process, which nothing may use any more.
// The next is then read into memory that is still in the cache.
func (m *Mesh) Recycle(from int, piece []byte) {
	m.peers[from].frames.spare.Put(&piece)
}
