package federate

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"weft/lib/internal/wire"
	"weft/lib/tm"
	"weft/machine/fabric"
)

//nolint:gochecknoglobals // they never change
var (
	noteCodec = wire.NewCodec[note]("the federates", 1)
	// A flush is false on its way to a receiver of events, and true on its way back.
	flushCodec  = wire.NewCodec[bool]("the federates' flush", 1)
	choiceCodec = wire.NewCodec[tm.Options]("the federates' choice of rounds", 1)
	recordCodec = wire.NewCodec[[]record]("the federates' survey", 1)
)

// eventHeader goes in front of an event, as real bytes. FM's header carries its version,
// and MCAST's kind says which of its federate's nodes sent it.
type eventHeader struct {
	stamp float64
	tag   tm.Tag
}

const eventHeaderSize = 8 + tm.TagSize

func (h eventHeader) encode() string {
	var bytes [eventHeaderSize]byte
	binary.BigEndian.PutUint64(bytes[:], math.Float64bits(h.stamp))
	binary.BigEndian.PutUint64(bytes[8:], uint64(h.tag))
	return string(bytes[:])
}

func decodeEventHeader(data string) (eventHeader, error) {
	if len(data) < eventHeaderSize {
		return eventHeader{}, fmt.Errorf("it has %d bytes, and an event's header alone has %d", len(data), eventHeaderSize)
	}
	bytes := []byte(data[:eventHeaderSize])
	h := eventHeader{math.Float64frombits(binary.BigEndian.Uint64(bytes)), tm.Tag(binary.BigEndian.Uint64(bytes[8:]))}
	return h, checkStamp(h.stamp)
}

// The kinds of note.
const (
	noteTerms   = iota // to a neighbour: these are the options that all must share
	noteEvicted        // to anyone: these are all the evictions that I know of
	noteCall           // to my leader: I make this call
	noteEvent          // to a follower: this event is part of the answer
	noteAnswer         // to a follower: your call has returned
)

// note is a message between two ranks of a plan.
type note struct {
	_       struct{} `cbor:",toarray"`
	Kind    uint8
	Terms   uint64
	Evicted []int // leaders' ranks, rising
	Serial  int   // of the follower's call
	Call    call  // of an event, the topic and the stamp; of an answer, the time granted
	Sender  int   // of an event, its rank
	Count   int   // of the answer to a send
	Failure string

	payload fabric.Message // of a send or an event
}

// The kinds of call.
const (
	callJoin = iota
	callSend
	callAdvance
	callLookahead
	callSubscribe
	callUnsubscribe
	callResign
)

// call is what one node of a federate asks for. The nodes of a parallel one compare theirs.
type call struct {
	_                    struct{} `cbor:",toarray"`
	Kind                 uint8
	Topic                string // of a join, a description of the options
	Time                 float64
	NextEvent, Available bool
}

func (c call) String() string {
	switch c.Kind {
	case callJoin:
		return "to join with " + c.Topic
	case callAdvance:
		return "for " + Request{c.Time, c.NextEvent, c.Available}.String()
	case callLookahead:
		return "for a lookahead of " + show(c.Time)
	case callSubscribe:
		return fmt.Sprintf("to subscribe to %q", c.Topic)
	case callUnsubscribe:
		return fmt.Sprintf("to unsubscribe from %q", c.Topic)
	case callSend:
		return fmt.Sprintf("to send on %q", c.Topic)
	}
	return "to resign"
}

const lengthSize = 4

// encode puts the note, behind its length, in front of the payload, whose Value is the user's.
func (n note) encode() fabric.Message {
	encoded, m := noteCodec.Encode(&n), n.payload
	m.Data = string(binary.BigEndian.AppendUint32(nil, uint32(len(encoded)))) + string(encoded) + m.Data
	return m
}

// decodeNote reads a note between ranks of a plan.
func decodeNote(m fabric.Message, pl *plan) (*note, error) {
	if len(m.Data) < lengthSize || uint64(binary.BigEndian.Uint32([]byte(m.Data[:lengthSize]))) > uint64(len(m.Data)-lengthSize) {
		return nil, errors.New("it is cut short, or the nodes were given different tables of federates")
	}
	end := lengthSize + int(binary.BigEndian.Uint32([]byte(m.Data[:lengthSize])))
	n, err := noteCodec.Decode(fabric.Encoded(m.Data[lengthSize:end]))
	if err != nil {
		return nil, err
	}
	n.payload, n.payload.Data = m, m.Data[end:]
	known := func(rank int) bool { return rank >= 0 && rank < len(pl.nodes) }
	sound := n.Kind <= noteAnswer && n.Call.Kind <= callResign && known(n.Sender) && !math.IsNaN(n.Call.Time)
	for i, rank := range n.Evicted {
		sound = sound && known(rank) && pl.leader(rank) == rank && (i == 0 || n.Evicted[i-1] < rank)
	}
	if !sound {
		return nil, errors.New("a message of the federates is malformed")
	}
	return n, nil
}
