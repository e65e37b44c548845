package rmap

import (
	"errors"
	"fmt"
	"slices"
)

// Encode returns the packet's bytes, from its path to its last CRC.
func (p Packet) Encode() ([]byte, error) {
	if err := p.check(); err != nil {
		return nil, err
	}
	return p.encode(), nil
}

func (p *Packet) check() error {
	rmwCommand := p.Operation == ReadModifyWrite && !p.Reply
	switch {
	case p.Operation > ReadModifyWrite:
		return fmt.Errorf("there is no operation %d", p.Operation)
	case p.Length < 0 || p.Length > maxLength || len(p.Data) > maxLength:
		return fmt.Errorf("a packet moves 0 to %d bytes", maxLength)
	case p.ReplyWords < 0 || p.ReplyWords > maxReplyWords:
		return fmt.Errorf("the reply address takes 0 to %d words, not %d", maxReplyWords, p.ReplyWords)
	case len(p.Data) > 0 && !p.carriesData():
		return errors.New("a read command and a write reply carry no data")
	case p.Length != 0 && (p.Reply || p.Operation != Read):
		return errors.New("only a read command states a length; other packets take it from their data")
	case len(p.Mask) > 0 && !rmwCommand:
		return errors.New("only a read-modify-write command has a mask")
	case rmwCommand && (len(p.Data) > maxRMWData || len(p.Mask) != len(p.Data)):
		return fmt.Errorf("read-modify-write takes up to %d bytes of data and a mask as long, not %d and %d",
			maxRMWData, len(p.Data), len(p.Mask))
	case p.Reply:
		return p.checkReply()
	}
	return p.checkCommand()
}

func (p *Packet) checkReply() error {
	if p.Key != 0 || p.Address != 0 || len(p.ReplyPath) > 0 {
		return errors.New("a reply has no key, address or reply path")
	}
	return nil
}

func (p *Packet) checkCommand() error {
	switch {
	case p.Status != Success:
		return errors.New("only a reply has a status")
	case p.Address > maxAddress:
		return fmt.Errorf("address %#x does not fit in 40 bits", p.Address)
	case p.Verify && p.Operation == Read:
		return errors.New("a read cannot be verified")
	case len(p.ReplyPath) > 4*maxReplyWords:
		return fmt.Errorf("the reply path holds up to %d bytes, not %d", 4*maxReplyWords, len(p.ReplyPath))
	case len(p.ReplyPath) > 1 && p.ReplyPath[0] == 0:
		return errors.New("the reply path cannot start with 0, which the target takes for padding")
	}
	return nil
}

func (p *Packet) instruction() byte {
	bits := byte(max(p.ReplyWords, (len(p.ReplyPath)+3)/4))
	set := func(bit byte, on bool) {
		if on {
			bits |= bit
		}
	}
	set(bitCommand, !p.Reply)
	set(bitWrite, p.Operation == Write)
	set(bitVerify, p.Verify)
	set(bitAcknowledge, p.Reply || p.wantsReply())
	set(bitIncrement, p.Increment)
	set(codeRMW, p.Operation == ReadModifyWrite)
	return bits
}

func (p *Packet) encode() []byte {
	out := slices.Clone(p.Path)
	if p.Reply {
		out = p.appendReplyHeader(out)
	} else {
		out = p.appendCommandHeader(out)
	}
	out = append(out, CRC(out[len(p.Path):]))
	if !p.carriesData() {
		return out
	}
	start := len(out)
	out = append(append(out, p.Data...), p.Mask...)
	return append(out, CRC(out[start:]))
}

func (p *Packet) appendCommandHeader(out []byte) []byte {
	instruction := p.instruction()
	out = append(out, p.Target, protocolID, instruction, p.Key)
	out = append(out, make([]byte, 4*int(instruction&bitsReplyWords)-len(p.ReplyPath))...)
	out = append(append(out, p.ReplyPath...), p.Initiator)
	out = appendNumber(out, uint64(p.Transaction), 2)
	out = appendNumber(out, p.Address, 5)
	return appendNumber(out, uint64(p.Length+len(p.Data)+len(p.Mask)), 3)
}

func (p *Packet) appendReplyHeader(out []byte) []byte {
	out = append(out, p.Initiator, protocolID, p.instruction(), byte(p.Status), p.Target)
	out = appendNumber(out, uint64(p.Transaction), 2)
	if p.carriesData() {
		out = appendNumber(append(out, 0), uint64(len(p.Data)), 3)
	}
	return out
}

func appendNumber(out []byte, value uint64, size int) []byte {
	for i := size - 1; i >= 0; i-- {
		out = append(out, byte(value>>(8*i)))
	}
	return out
}
