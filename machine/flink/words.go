package flink

import (
	"encoding/binary"
	"fmt"
	"math/bits"

	"weft/machine/units"
)

// Type is the message type in bits 28 to 30 of a command or header.
type Type uint8

// The message types. The source names them but does not number them.
const (
	OPN Type = iota + 1 // enters the sender in every address table
	CLS                 // removes the sender from every address table
	LWR                 // heads a packet for one node
	GWR                 // heads a packet for every node
	PLE                 // gives a packet's length in words; follows LWR or GWR
	TOK                 // acknowledges a transfer
	RRS                 // resets or synchronises a node
)

// String returns the type's three-letter name.
func (t Type) String() string {
	if t < OPN || t > RRS {
		return fmt.Sprintf("type %d", uint8(t))
	}
	return "OPNCLSLWRGWRPLETOKRRS"[3*(t-1) : 3*t]
}

func (t Type) headsPacket() bool { return t == LWR || t == GWR }

// HasDestination reports whether the type goes to one card.
func (t Type) HasDestination() bool { return t == LWR || t == TOK || t == RRS }

const (
	wordBytes    = 4
	framingWords = 3 // header, length and checksum
	framingBytes = framingWords * wordBytes
	maxDataWords = 16*1024 - 1
	maxUser      = 1<<12 - 1

	typeShift, destinationShift, sourceShift = 28, 20, 12
)

// Header is a single command, or the first word of a packet.
type Header struct {
	Type        Type
	Destination uint8
	Source      uint8
	User        uint16 // 12 bits that the hardware ignores
}

// word packs the header into 32 bits.
func (h Header) word() uint32 {
	return uint32(h.Type&7)<<typeShift | uint32(h.Destination)<<destinationShift |
		uint32(h.Source)<<sourceShift | uint32(h.User&maxUser)
}

// parseHeader is the inverse of Header.word.
func parseHeader(word uint32) Header {
	return Header{
		Type:        Type(word >> typeShift & 7),
		Destination: uint8(word >> destinationShift),
		Source:      uint8(word >> sourceShift),
		User:        uint16(word & maxUser),
	}
}

// Encode returns the words of a command, or of a packet that carries data.
func Encode(h Header, data string) ([]uint32, error) { return encode(h, data, units.Size(len(data))) }

// encode pads data with zeros to the given size.
func encode(h Header, data string, size units.Size) ([]uint32, error) {
	switch {
	case h.Type < OPN || h.Type > RRS || h.Type == PLE:
		return nil, fmt.Errorf("%v cannot start a command or a packet", h.Type)
	case h.User > maxUser:
		return nil, fmt.Errorf("the user field has 12 bits, too few for %d", h.User)
	case !h.Type.headsPacket() && size > 0:
		return nil, fmt.Errorf("%v is a single command and carries no data", h.Type)
	case !h.Type.headsPacket():
		return []uint32{h.word()}, nil
	case size <= 0 || size%wordBytes != 0 || size > maxDataWords*wordBytes:
		return nil, fmt.Errorf("a packet carries 4 to %d bytes in whole 4-byte words, not %d", maxDataWords*wordBytes, size)
	}
	return appendPacket(make([]uint32, 0, size/wordBytes+framingWords), h, data, int(size/wordBytes)), nil
}

// appendPacket frames data as a packet of count data words, padded with zeros.
func appendPacket(words []uint32, h Header, data string, count int) []uint32 {
	words = append(words, h.word(), uint32(PLE)<<typeShift|uint32(count))
	for range count {
		var word [wordBytes]byte
		data = data[copy(word[:], data):]
		words = append(words, binary.LittleEndian.Uint32(word[:]))
	}
	return append(words, checksum(words))
}

// appendData appends the data bytes of a well-formed packet.
func appendData(data []byte, words []uint32) []byte {
	for _, word := range words[2 : len(words)-1] {
		data = binary.LittleEndian.AppendUint32(data, word)
	}
	return data
}

func checksum(words []uint32) uint32 {
	var sum uint32
	for _, word := range words {
		sum ^= word
	}
	return sum
}

// flaw returns the error that a card finds in these words, or "" if they are one good command or packet.
func flaw(words []uint32) string {
	kind := parseHeader(words[0]).Type
	switch {
	case kind == 0 || kind == PLE:
		return errProtocol
	case !kind.headsPacket() && len(words) == 1:
		return ""
	case !kind.headsPacket() || len(words) <= framingWords:
		return errProtocol
	case parseHeader(words[1]).Type != PLE || int(words[1]&0xffff) != len(words)-framingWords:
		return errProtocol
	case checksum(words) != 0:
		return errChecksum
	}
	return ""
}

// The errors that assert Ring_Clear.
const (
	errParity     = "parity error"
	errChecksum   = "checksum error"
	errProtocol   = "protocol error"
	errDisconnect = "disconnection"
)

// A link word has 21 bits: half of a 32-bit word, a flag for which half, two spare bits, Valid and Parity.
const (
	linkWordBits = 21
	upperBit     = 1 << 16 // this is the word's upper half
	validBit     = 1 << 19
	parityBit    = 1 << 20
)

// LinkWords returns the two 21-bit link words that carry a word, lower half first.
// Parity is odd, so the zeros of a pulled cable are a parity error.
func LinkWords(word uint32) [2]uint32 {
	return [2]uint32{withParity(word&0xffff | validBit), withParity(word>>16 | upperBit | validBit)}
}

func withParity(linkWord uint32) uint32 {
	if bits.OnesCount32(linkWord)%2 == 0 {
		return linkWord | parityBit
	}
	return linkWord
}

// joinLinkWords is the receiver's side of LinkWords. It returns the error found, if any.
func joinLinkWords(halves [2]uint32) (word uint32, problem string) {
	const flags = parityBit - 1 - 0xffff
	switch {
	case bits.OnesCount32(halves[0])%2 == 0 || bits.OnesCount32(halves[1])%2 == 0:
		return 0, errParity
	case halves[0]&flags != validBit || halves[1]&flags != validBit|upperBit:
		return 0, errProtocol
	}
	return halves[0]&0xffff | halves[1]<<16, ""
}
