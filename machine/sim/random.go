package sim

import (
	"crypto/sha256"
	"encoding/binary"
	"math/rand/v2"
)

// Stream is a sequence of random numbers that depends only on the world's seed and its own name,
// so that adding a stream, or drawing from one, leaves every other as it was.
type Stream struct {
	*rand.Rand
	name          string
	source, start rand.PCG
}

// Name is the name that the stream derives from.
func (s *Stream) Name() string { return s.name }

// Rewind starts the sequence again.
func (s *Stream) Rewind() { s.source = s.start }

// Random returns the stream with the given name, the same one each time.
func (w *World) Random(name string) *Stream {
	stream := w.streams[name]
	if stream == nil {
		digest := sha256.Sum256(append(binary.BigEndian.AppendUint64(nil, w.seed), name...))
		stream = &Stream{name: name}
		stream.start.Seed(binary.BigEndian.Uint64(digest[:]), binary.BigEndian.Uint64(digest[8:]))
		stream.Rand = rand.New(&stream.source)
		stream.Rewind()
		w.streams[name] = stream
	}
	return stream
}
