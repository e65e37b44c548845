package rmap

import (
	"errors"
	"fmt"
)

const transactionIDs = 1 << 16

var (
	errNotReply   = errors.New("a command came to an initiator")
	errUnexpected = errors.New("no command waits for this reply")
	errMismatch   = errors.New("the reply does not fit its command")
)

// Initiator numbers commands and matches replies to them. Its owner keeps the time,
// and calls Abandon when a reply is overdue.
type Initiator struct {
	Address byte // logical address

	next    uint16
	pending map[uint16]expectation
}

// expectation is what a reply must repeat of its command.
type expectation struct {
	target, instruction byte
	length              int
}

// Start gives the command this initiator's address and a free transaction id, and encodes it.
// Ids go round in order, so that a late reply finds its id unused for as long as possible.
func (in *Initiator) Start(command Packet) (id uint16, raw []byte, err error) {
	if command.Reply {
		return 0, nil, errors.New("an initiator sends commands, not replies")
	}
	if len(in.pending) == transactionIDs {
		return 0, nil, fmt.Errorf("all %d transaction ids wait for replies", transactionIDs)
	}
	for id = in.next; in.waitsFor(id); {
		id++
	}
	command.Initiator, command.Transaction = in.Address, id
	if raw, err = command.Encode(); err != nil {
		return 0, nil, err
	}
	in.next = id + 1
	if command.wantsReply() {
		if in.pending == nil {
			in.pending = map[uint16]expectation{}
		}
		in.pending[id] = expectation{command.Target, command.instruction() &^ bitCommand, command.Length + len(command.Data)}
	}
	return id, raw, nil
}

func (in *Initiator) waitsFor(id uint16) bool {
	_, ok := in.pending[id]
	return ok
}

// Receive takes one packet, without its path, and whether an EEP ended it. A sound reply to a
// waiting command ends that transaction, whatever its Status. Any other packet is discarded
// for the reason returned, and its command goes on waiting.
func (in *Initiator) Receive(raw []byte, endedInEEP bool) (Packet, error) {
	reply, err := Decode(raw)
	want, waiting := in.pending[reply.Transaction]
	switch {
	case endedInEEP:
		return Packet{}, EEP
	case err != nil:
		return Packet{}, err
	case !reply.Reply:
		return Packet{}, errNotReply
	case !waiting || reply.Initiator != in.Address:
		return Packet{}, errUnexpected
	case reply.Target != want.target || reply.instruction() != want.instruction,
		reply.Status == Success && reply.carriesData() && len(reply.Data) != want.length:
		return Packet{}, errMismatch
	}
	delete(in.pending, reply.Transaction)
	return reply, nil
}

// Abandon stops waiting for a transaction's reply, which is discarded if it still comes.
func (in *Initiator) Abandon(id uint16) { delete(in.pending, id) }
