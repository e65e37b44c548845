package mcast

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"

	"weft/lib/internal/wire"
	"weft/machine/units"
)

//nolint:gochecknoglobals // they never change
var (
	controlCodec = wire.NewCodec[control]("MCAST", 1)
	// A barrier's message is its number, from 0.
	barrierCodec = wire.NewCodec[int]("MCAST's barrier", 1)
)

// The kinds of control message.
const (
	opAttach   = iota // to the owner: send me the members, now and whenever they change
	opDescribe        // to the owner: tell me of the group, which I will only listen to
	opJoin            // to the owner: one more subscription
	opLeave           // to the owner: one fewer
	opAck             // to the owner: I have the new members
	opMembers         // to a sender: the new members
	opReply           // to whoever asked
)

// groupID is the owner's rank, and its own number for the group.
type groupID struct {
	_            struct{} `cbor:",toarray"`
	Owner, Index int
}

// control is a message about membership.
type control struct {
	_       struct{} `cbor:",toarray"`
	Op      int
	Group   groupID
	Serial  int // of the request
	Full    bool
	Members memberSet
	Options *GroupOptions // in the reply to opAttach and opDescribe
}

func (c *control) size() units.Size {
	const fixed = 12
	return units.Size(fixed + len(c.Members.Packed))
}

// decodeControl reads a message between two of so many ranks.
func decodeControl(value any, from, to, ranks int) (*control, error) {
	c, err := controlCodec.Decode(value)
	if err != nil {
		return nil, err
	}
	owner := to
	if c.Op >= opMembers {
		owner = from
	}
	switch {
	case c.Op < opAttach || c.Op > opReply:
		return nil, fmt.Errorf("MCAST has no message of kind %d", c.Op)
	case c.Group.Owner != owner:
		return nil, errors.New("the nodes disagree about which of them owns a group")
	case !c.Members.within(ranks):
		return nil, errors.New("its list of a group's members is malformed")
	case c.Options != nil:
		checked := *c.Options
		checked.BestEffort = true // the owner has filled in a backlog for every group
		return c, checked.resolve()
	}
	return c, nil
}

// memberSet is a set of ranks: a rising list of two bytes each, or a bitmap if that is shorter.
// Senders keep it so, since a group of thousands may have thousands of senders.
type memberSet struct {
	_      struct{} `cbor:",toarray"`
	Packed string
	Bitmap bool
}

const listedSize = 2

func bitmapSize(ranks int) int { return (ranks + 7) / 8 }

func packMembers(sorted []int, ranks int) memberSet {
	if listedSize*len(sorted) <= bitmapSize(ranks) {
		var packed []byte
		for _, rank := range sorted {
			packed = binary.BigEndian.AppendUint16(packed, uint16(rank))
		}
		return memberSet{Packed: string(packed)}
	}
	packed := make([]byte, bitmapSize(ranks))
	for _, rank := range sorted {
		packed[rank/8] |= 1 << (rank % 8)
	}
	return memberSet{Packed: string(packed), Bitmap: true}
}

func (s memberSet) listed(i int) int { return int(s.Packed[i])<<8 | int(s.Packed[i+1]) }

func (s memberSet) appendTo(ranks []int) []int {
	if !s.Bitmap {
		for i := 0; i < len(s.Packed); i += listedSize {
			ranks = append(ranks, s.listed(i))
		}
		return ranks
	}
	for i := range len(s.Packed) {
		for rest := s.Packed[i]; rest != 0; rest &= rest - 1 {
			ranks = append(ranks, 8*i+bits.TrailingZeros8(rest))
		}
	}
	return ranks
}

// within reports whether the set is well formed, and all in it are below ranks.
func (s memberSet) within(ranks int) bool {
	size := len(s.Packed)
	if s.Bitmap {
		return size == bitmapSize(ranks) && 8*(size-1)+bits.Len8(s.Packed[size-1]) <= ranks
	}
	if size%listedSize != 0 {
		return false
	}
	last := -1
	for i := 0; i < size; i += listedSize {
		if s.listed(i) <= last {
			return false
		}
		last = s.listed(i)
	}
	return last < ranks
}

// dataHeader goes in front of a message to a group, as real bytes. FM's header carries its version.
type dataHeader struct {
	group groupID
	kind  int32
}

const dataHeaderSize = 2 + 4 + 4

func (h dataHeader) encode() string {
	var bytes [dataHeaderSize]byte
	binary.BigEndian.PutUint16(bytes[0:], uint16(h.group.Owner))
	binary.BigEndian.PutUint32(bytes[2:], uint32(h.group.Index))
	binary.BigEndian.PutUint32(bytes[6:], uint32(h.kind))
	return string(bytes[:])
}

func decodeDataHeader(data string) (dataHeader, error) {
	if len(data) < dataHeaderSize {
		return dataHeader{}, fmt.Errorf("it has %d bytes, and MCAST's header alone has %d", len(data), dataHeaderSize)
	}
	bytes := []byte(data[:dataHeaderSize])
	group := groupID{Owner: int(binary.BigEndian.Uint16(bytes)), Index: int(binary.BigEndian.Uint32(bytes[2:]))}
	return dataHeader{group, int32(binary.BigEndian.Uint32(bytes[6:]))}, nil
}
