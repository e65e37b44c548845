// Package rmap is SpaceWire's Remote Memory Access Protocol (ECSS-E-ST-50-52C):
// its packets, a target with memory, and an initiator that matches replies to commands.
// Both ends are state machines over bytes, with no clock. Server and Client put them on SpaceWire nodes.
package rmap

import "fmt"

// Operation is what a command does to the target's memory.
type Operation uint8

// The three operations.
const (
	Read Operation = iota
	Write
	ReadModifyWrite
)

// Status is the outcome that a reply reports. As an error it is a fault that Decode found.
type Status uint8

// The status codes of the standard; 8 is not assigned.
const (
	Success             Status = 0
	GeneralError        Status = 1
	UnusedCommand       Status = 2
	InvalidKey          Status = 3
	InvalidDataCRC      Status = 4
	EarlyEOP            Status = 5
	TooMuchData         Status = 6
	EEP                 Status = 7
	VerifyBufferOverrun Status = 9
	NotAuthorised       Status = 10
	InvalidRMWLength    Status = 11
	InvalidTarget       Status = 12
)

func (s Status) Error() string {
	names := [...]string{
		Success: "success", GeneralError: "general error", UnusedCommand: "unused command",
		InvalidKey: "invalid key", InvalidDataCRC: "invalid data CRC", EarlyEOP: "early EOP",
		TooMuchData: "too much data", EEP: "EEP", VerifyBufferOverrun: "verify buffer overrun",
		NotAuthorised: "not authorised", InvalidRMWLength: "invalid RMW length",
		InvalidTarget: "invalid target",
	}
	if int(s) < len(names) && names[s] != "" {
		return names[s]
	}
	return fmt.Sprintf("unassigned status %d", uint8(s))
}

// Packet is a command or a reply. Fields that its kind does not carry are zero.
type Packet struct {
	Reply       bool
	Operation   Operation
	Verify      bool // check the data's CRC before writing; implied by ReadModifyWrite
	Acknowledge bool // a reply is wanted; implied by Read, ReadModifyWrite and Reply
	Increment   bool // step through memory; implied by ReadModifyWrite

	Path        []byte // SpaceWire address bytes before the header, outside the CRC
	Target      byte   // logical address
	Initiator   byte   // logical address
	Transaction uint16
	ReplyWords  int // size of the command's reply address field, 0 to 3 words; a command gets at least what ReplyPath needs

	Key       byte   // commands
	ReplyPath []byte // commands: the Path of the reply
	Address   uint64 // commands: 40 bits, the extended address being the top 8
	Length    int    // read commands: bytes wanted
	Status    Status // replies

	Data []byte // write and read-modify-write commands, and replies to the two that read
	Mask []byte // read-modify-write commands: as long as Data
}

const (
	protocolID = 0x01

	bitReserved    = 0x80
	bitCommand     = 0x40
	bitWrite       = 0x20
	bitVerify      = 0x10
	bitAcknowledge = 0x08
	bitIncrement   = 0x04
	bitsCode       = bitWrite | bitVerify | bitAcknowledge | bitIncrement
	bitsReplyWords = 0x03
	codeRMW        = bitVerify | bitAcknowledge | bitIncrement

	commandHeader    = 16 // without the reply address
	writeReplyHeader = 8
	readReplyHeader  = 12

	maxLength     = 1<<24 - 1
	maxAddress    = 1<<40 - 1
	maxReplyWords = 3
	maxRMWData    = 4
)

// carriesData reports whether a data field and its CRC follow the header.
func (p *Packet) carriesData() bool {
	if p.Reply {
		return p.Operation != Write
	}
	return p.Operation != Read
}

// wantsReply reports whether a command is to be answered.
func (p *Packet) wantsReply() bool { return p.Acknowledge || p.Operation != Write }

// CRC returns the protocol's 8-bit check of data: x^8 + x^2 + x + 1, lowest bit first.
// The CRC of data followed by its own CRC is zero.
func CRC(data []byte) byte {
	var crc byte
	for _, b := range data {
		crc ^= b
		for range 8 {
			crc = crc>>1 ^ (crc&1)*0xE0
		}
	}
	return crc
}
