package mesh

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
)

// A frame is the length of its payload in four bytes, its kind in one, and the payload.
const (
	frameHeader = 5
	// maxPayload keeps a frame within a processor's cache, and lets news of a death overtake a long message.
	maxPayload = 256 << 10
	// readAhead is how much one read may bring in. A frame that fits is not copied again.
	readAhead = 16 << 10
)

type frameKind byte

const (
	frameMessage frameKind = iota + 1 // the start of a Message
	frameMore                         // the next part of it
	frameNote                         // a note, as JSON
	framePiece                        // a Message that has a Piece
)

var errMalformed = errors.New("a malformed frame")

// errNoMore is the error of a Read that would block. A frameReader loses nothing by it.
var errNoMore = errors.New("nothing more has come")

func malformed(format string, args ...any) error {
	return fmt.Errorf("%w (%s)", errMalformed, fmt.Sprintf(format, args...))
}

func beginFrame(buffer []byte, kind frameKind) []byte { return append(buffer, 0, 0, 0, 0, byte(kind)) }

// endFrame fills in the length of the frame that runs from start to the end of the buffer.
func endFrame(buffer []byte, start int) []byte {
	binary.LittleEndian.PutUint32(buffer[start:], uint32(len(buffer)-start-frameHeader))
	return buffer
}

type frameReader struct {
	in    *bufio.Reader
	large []byte
	// kind is that of a large frame of which only so much is filled, or 0.
	kind   frameKind
	filled int
	// spare has buffers for pieces, each of which is read into one of its own.
	spare sync.Pool
}

func newFrameReader(r io.Reader) *frameReader {
	return &frameReader{in: bufio.NewReaderSize(r, readAhead)}
}

// next returns a frame, whose payload is valid until the next call. That of a piece is the caller's.
func (r *frameReader) next() (frameKind, []byte, error) {
	if r.kind != 0 {
		return r.fillLarge()
	}
	header, err := r.in.Peek(frameHeader)
	if err != nil {
		return 0, nil, err
	}
	length, kind := binary.LittleEndian.Uint32(header), frameKind(header[4])
	if length > maxPayload && (kind != framePiece || length > maxPieceFrame) {
		return 0, nil, malformed("%d bytes long", length)
	}
	if kind < frameMessage || kind > framePiece {
		return 0, nil, malformed("of kind %d", kind)
	}
	if whole := frameHeader + int(length); whole <= readAhead && kind != framePiece {
		frame, err := r.in.Peek(whole)
		if err != nil {
			return 0, nil, err
		}
		_, _ = r.in.Discard(whole) // what was peeked at can be discarded
		return kind, frame[frameHeader:], nil
	}
	if kind == framePiece {
		if header, err = r.in.Peek(pieceHeader); err != nil {
			return 0, nil, err
		}
		r.large = r.spareBuffer()
	}
	_, _ = r.in.Discard(len(header))
	r.large, r.kind, r.filled = slices.Grow(r.large[:0], int(length))[:length], kind, 0
	return r.fillLarge()
}

func (r *frameReader) fillLarge() (frameKind, []byte, error) {
	n, err := io.ReadFull(r.in, r.large[r.filled:])
	if r.filled += n; err != nil {
		return 0, nil, err
	}
	kind, payload := r.kind, r.large
	if r.kind = 0; kind == framePiece {
		r.large = nil
	}
	return kind, payload, nil
}

// A note is all that processes say to each other besides messages. Each use sets a few of its fields.
type note struct {
	// Goodbye is the last word of a process that has finished.
	Goodbye bool `json:",omitempty"`
	// Death is news of another process, or the last word of one that fails.
	Death *Death `json:",omitempty"`
	// Greeting is the first word of whoever dialled.
	Greeting *greeting `json:",omitempty"`
	// Welcome accepts a greeting, and Refusal says why not. Later asks to try again.
	Welcome bool   `json:",omitempty"`
	Refusal string `json:",omitempty"`
	Later   bool   `json:",omitempty"`
	// Door is a line of the roster, which the hub sends when all have arrived.
	Door *door `json:",omitempty"`
	// Ready tells the hub that a process is connected to all the others, and then tells each that all are.
	Ready bool `json:",omitempty"`
	// Holds comes with Ready from a process through which `weft status` can find the record.
	Holds bool `json:",omitempty"`
	// Survive tells the launcher that the process outlives others' deaths.
	Survive bool `json:",omitempty"`
}

func appendNote(buffer []byte, n note) []byte {
	text, _ := json.Marshal(n) // a note has nothing that JSON cannot hold
	return endFrame(append(beginFrame(buffer, frameNote), text...), len(buffer))
}

func parseNote(payload []byte) (note, error) {
	var n note
	if err := json.Unmarshal(payload, &n); err != nil {
		return note{}, malformed("%v", err)
	}
	return n, nil
}

func (r *frameReader) nextNote() (note, error) {
	kind, payload, err := r.next()
	if err != nil {
		return note{}, err
	}
	if kind != frameNote {
		return note{}, malformed("a message where a note was due")
	}
	return parseNote(payload)
}
