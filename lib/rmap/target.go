package rmap

import (
	"bytes"
	"errors"
)

var errNotCommand = errors.New("a reply came to a target")

// Target executes commands on a block of byte-wide memory.
type Target struct {
	Address      byte // logical address
	Key          byte
	Base         uint64 // the address of Memory[0]
	Memory       []byte
	VerifyBuffer int  // the longest write that can be verified
	ReadOnly     bool // writes are not authorised
	Failed       bool // the memory does not work: authorised commands end in GeneralError
}

// Receive takes one packet, without its path, and whether an EEP ended it. It returns the
// reply to send, or nil if none is due. The error is nil for a command that succeeded,
// the Status of one that did not, and otherwise the reason why the packet was discarded.
func (t *Target) Receive(raw []byte, endedInEEP bool) ([]byte, error) {
	h, err := decodeHeader(raw)
	switch {
	case err != nil:
		return nil, err
	case h.Reply:
		return nil, errNotCommand
	case endedInEEP && len(h.body) == 0: // the header's last byte may be the damaged one
		return nil, EEP
	}
	data, status := t.execute(&h, endedInEEP)
	if status != Success {
		err = status
	}
	if !h.Acknowledge {
		return nil, err
	}
	reply := Packet{
		Reply: true, Operation: h.Operation, Verify: h.Verify, Increment: h.Increment, ReplyWords: h.ReplyWords,
		Path: h.ReplyPath, Target: h.Target, Initiator: h.Initiator, Transaction: h.Transaction,
		Status: status, Data: data,
	}
	return reply.encode(), err
}

func (t *Target) execute(h *header, endedInEEP bool) ([]byte, Status) {
	if status := t.authorise(h); status != Success {
		return nil, status
	}
	status := h.bodyStatus(endedInEEP)
	if h.Operation == Write {
		// Unverified data go to memory as they arrive, before any fault can be known.
		if status == Success || !h.Verify {
			t.write(h, h.body[:min(len(h.body), h.length)])
		}
		return nil, status
	}
	if status != Success {
		return nil, status
	}
	if h.Operation == Read {
		return t.read(h), Success
	}
	return t.modify(h), Success
}

func (t *Target) authorise(h *header) Status {
	switch {
	case h.codeStatus() != Success:
		return UnusedCommand
	case h.Target != t.Address:
		return InvalidTarget
	case h.Key != t.Key:
		return InvalidKey
	case h.lengthStatus() != Success:
		return InvalidRMWLength
	case !t.holds(h), t.ReadOnly && h.Operation != Read:
		return NotAuthorised
	case h.Operation == Write && h.Verify && h.length > t.VerifyBuffer:
		return VerifyBufferOverrun
	case t.Failed:
		return GeneralError
	}
	return Success
}

func (t *Target) holds(h *header) bool {
	span := h.length
	if h.Operation == ReadModifyWrite {
		span /= 2
	} else if !h.Increment {
		span = 1
	}
	return h.Address >= t.Base && h.Address-t.Base+uint64(span) <= uint64(len(t.Memory))
}

func (t *Target) from(h *header) []byte { return t.Memory[h.Address-t.Base:] }

func (t *Target) write(h *header, data []byte) {
	if !h.Increment && len(data) > 0 {
		data = data[len(data)-1:]
	}
	copy(t.from(h), data)
}

func (t *Target) read(h *header) []byte {
	if h.Increment {
		return t.from(h)[:h.length]
	}
	return bytes.Repeat(t.from(h)[:1], h.length)
}

// modify takes the masked bits from the command's data, and returns the bytes as they were.
func (t *Target) modify(h *header) []byte {
	command, memory := h.withData(), t.from(h)
	old := bytes.Clone(memory[:len(command.Data)])
	for i, mask := range command.Mask {
		memory[i] = command.Data[i]&mask | old[i]&^mask
	}
	return old
}
