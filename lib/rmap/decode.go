package rmap

import (
	"bytes"
	"errors"
)

// Faults that leave a header unusable, so that nobody can be told of them.
var (
	errShortHeader = errors.New("incomplete header")
	errProtocol    = errors.New("not RMAP")
	errHeaderCRC   = errors.New("invalid header CRC")
)

// Decode reads a packet whose path the routers have already removed. The result refers to raw.
// A fault after a sound header is a Status, and comes with the header's fields.
func Decode(raw []byte) (Packet, error) {
	h, err := decodeHeader(raw)
	if err != nil {
		return Packet{}, err
	}
	for _, status := range []Status{h.codeStatus(), h.lengthStatus(), h.bodyStatus(false)} {
		if status != Success {
			return h.Packet, status
		}
	}
	return h.withData(), nil
}

// header is a packet with its data field not yet checked.
type header struct {
	Packet
	bits   byte   // the instruction field
	length int    // the data length field
	body   []byte // all that follows the header's CRC
}

func decodeHeader(raw []byte) (header, error) {
	if len(raw) > 1 && raw[1] != protocolID {
		return header{}, errProtocol
	}
	if len(raw) < writeReplyHeader {
		return header{}, errShortHeader
	}
	var h header
	h.setInstruction(raw[2])
	size := h.size()
	if len(raw) < size {
		return header{}, errShortHeader
	}
	if CRC(raw[:size]) != 0 {
		return header{}, errHeaderCRC
	}
	h.body = raw[size:]
	if h.Reply {
		h.setReplyFields(raw)
	} else {
		h.setCommandFields(raw)
	}
	return h, nil
}

func (h *header) setInstruction(bits byte) {
	h.bits = bits
	h.Reply = bits&bitCommand == 0
	h.Verify, h.Acknowledge, h.Increment = bits&bitVerify != 0, bits&bitAcknowledge != 0, bits&bitIncrement != 0
	h.ReplyWords = int(bits & bitsReplyWords)
	if bits&bitWrite != 0 {
		h.Operation = Write
	} else if bits&bitsCode == codeRMW {
		h.Operation = ReadModifyWrite
	}
}

func (h *header) size() int {
	switch {
	case !h.Reply:
		return commandHeader + 4*h.ReplyWords
	case h.Operation == Write:
		return writeReplyHeader
	}
	return readReplyHeader
}

func (h *header) setReplyFields(raw []byte) {
	h.Initiator, h.Status, h.Target = raw[0], Status(raw[3]), raw[4]
	h.Transaction = uint16(number(raw[5:7]))
	if h.carriesData() {
		h.length = int(number(raw[8:11]))
	}
}

func (h *header) setCommandFields(raw []byte) {
	h.Target, h.Key = raw[0], raw[3]
	field, rest := raw[4:4+4*h.ReplyWords], raw[4+4*h.ReplyWords:]
	if len(field) > 0 { // the last byte is never padding, so zeros alone mean port 0
		padding := len(field) - max(1, len(bytes.TrimLeft(field, "\x00")))
		h.ReplyPath = field[padding:]
	}
	h.Initiator, h.Transaction = rest[0], uint16(number(rest[1:3]))
	h.Address, h.length = number(rest[3:8]), int(number(rest[8:11]))
	if h.Operation == Read {
		h.Length = h.length
	}
}

// codeStatus checks the instruction. A reply may repeat an unused code, since it reports it.
func (h *header) codeStatus() Status {
	unanswerable := !h.Acknowledge && (h.Reply || h.Operation == Read)
	verifiedRead := !h.Reply && h.Operation == Read && h.Verify
	if h.bits&bitReserved != 0 || unanswerable || verifiedRead {
		return UnusedCommand
	}
	return Success
}

func (h *header) lengthStatus() Status {
	if !h.Reply && h.Operation == ReadModifyWrite && (h.length%2 != 0 || h.length > 2*maxRMWData) {
		return InvalidRMWLength
	}
	return Success
}

// bodyStatus gives the first fault that a receiver meets, reading on from the header.
func (h *header) bodyStatus(endedInEEP bool) Status {
	want := 0
	if h.carriesData() {
		want = h.length + 1
	}
	switch {
	case len(h.body) > want:
		return TooMuchData
	case endedInEEP:
		return EEP
	case len(h.body) < want:
		return EarlyEOP
	case CRC(h.body) != 0:
		return InvalidDataCRC
	}
	return Success
}

// withData completes a packet whose body is sound.
func (h *header) withData() Packet {
	p := h.Packet
	if h.length == 0 || !h.carriesData() {
		return p
	}
	p.Data = h.body[:h.length]
	if !p.Reply && p.Operation == ReadModifyWrite {
		p.Data, p.Mask = p.Data[:h.length/2], p.Data[h.length/2:]
	}
	return p
}

func number(field []byte) uint64 {
	var value uint64
	for _, b := range field {
		value = value<<8 | uint64(b)
	}
	return value
}
