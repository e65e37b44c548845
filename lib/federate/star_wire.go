package federate

import (
	"encoding/binary"
	"errors"
	"math"
)

// The kinds of a star's message.
const (
	starStart  = iota // from the hub: the round has begun
	starAnswer        // count is all the events that its sender has sent to its receiver
	starResult        // from the hub: count is the answers that were sent to its receiver
)

// starMessage goes as real bytes: one for its kind, eight for each number, one for the promise's after,
// and four for each rank. FM's header carries its version.
type starMessage struct {
	kind         byte
	round, count int
	outlook
	told []int // of an answer to the hub, all that it was sent to
}

const starFixedSize, starRankSize = 1 + 4*8 + instantSize, 4

func (m *starMessage) encode() string {
	bytes := append(make([]byte, 0, starFixedSize+mostInAStar*starRankSize), m.kind)
	for _, n := range [...]uint64{
		uint64(m.round), uint64(m.count), math.Float64bits(m.least), math.Float64bits(m.reaction), math.Float64bits(m.promise.time),
	} {
		bytes = binary.BigEndian.AppendUint64(bytes, n)
	}
	if bytes = append(bytes, 0); m.promise.after {
		bytes[starFixedSize-1] = 1
	}
	for _, rank := range m.told {
		bytes = binary.BigEndian.AppendUint32(bytes, uint32(rank))
	}
	return string(bytes)
}

// decodeStarMessage reads a message among so many ranks, and appends its list of them to told.
func decodeStarMessage(data string, ranks int, told []int) (m starMessage, err error) {
	const problem = "a message of the federates' rounds is malformed"
	if len(data) < starFixedSize || (len(data)-starFixedSize)%starRankSize != 0 {
		return m, errors.New(problem)
	}
	number := func(i int) uint64 { return binary.BigEndian.Uint64([]byte(data[1+8*i : 9+8*i])) }
	m.kind, m.round, m.count = data[0], int(number(0)), int(number(1))
	m.least, m.reaction = math.Float64frombits(number(2)), math.Float64frombits(number(3))
	m.promise, err = decodeInstant(data[starFixedSize-instantSize : starFixedSize])
	sound := err == nil && m.kind <= starResult && m.count >= 0 && m.least >= 0 && m.reaction >= 0
	for rest := data[starFixedSize:]; rest != ""; rest = rest[starRankSize:] {
		rank := binary.BigEndian.Uint32([]byte(rest[:starRankSize]))
		told, sound = append(told, int(rank)), sound && uint64(rank) < uint64(ranks)
	}
	if m.told = told; !sound {
		return m, errors.New(problem)
	}
	return m, nil
}
