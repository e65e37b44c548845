package vme

import (
	"fmt"

	"weft/machine/units"
)

// Modifier is the six-bit code beside a VMEbus address that picks its address space.
type Modifier uint8

// The non-privileged data codes of the three address spaces.
const (
	Extended Modifier = 0x09 // 32-bit addresses
	Short    Modifier = 0x29 // 16-bit addresses
	Standard Modifier = 0x39 // 24-bit addresses
)

// space folds the supervisory and program codes into the data code of their space, since
// the boards answer them alike. No board answers the rest, block transfers among them.
func (m Modifier) space() (space Modifier, addressMask uint32) {
	switch m {
	case 0x09, 0x0A, 0x0D, 0x0E:
		return Extended, 1<<32 - 1
	case 0x39, 0x3A, 0x3D, 0x3E:
		return Standard, 1<<24 - 1
	case 0x29, 0x2D:
		return Short, 1<<16 - 1
	}
	return m, 0
}

// Address is a place on the VMEbus.
type Address struct {
	Modifier Modifier
	Offset   uint32
}

// Plus returns the address n bytes further on.
func (a Address) Plus(n int) Address { return Address{a.Modifier, a.Offset + uint32(n)} }

func (a Address) String() string {
	return fmt.Sprintf("address 0x%08X with modifier 0x%02X", a.Offset, uint8(a.Modifier))
}

// storage is memory that is allocated only as far as it has been written.
type storage struct {
	size  int
	bytes []byte
}

func (s *storage) write(offset int, data []byte) {
	if missing := offset + len(data) - len(s.bytes); missing > 0 {
		s.bytes = append(s.bytes, make([]byte, missing)...)
	}
	copy(s.bytes[offset:], data)
}

func (s *storage) read(offset int, data []byte) {
	n := copy(data, s.bytes[min(offset, len(s.bytes)):])
	clear(data[n:])
}

// slave is a stretch of addresses that one memory answers.
type slave struct {
	storage
	start Address
	// access is the slave's share of a cycle.
	access units.Time
}

// find returns where an address lies in the slave's memory, if it does.
func (s *slave) find(a Address) (offset int, ok bool) {
	space, mask := a.Modifier.space()
	offset = int(a.Offset&mask) - int(s.start.Offset)
	return offset, space == s.start.Modifier && offset >= 0 && offset < s.size
}

// The sizes of the CM/VMEIO board's memory, of its bank of registers, and of a bus word.
const (
	BoardSize      = 8 << 20
	BoardRegisters = 18
	Word           = 4
)

// Board is memory and registers that the VMEbus reaches from one side and their owner from the other.
type Board struct {
	// Memory and Registers are where the two start on the bus.
	Memory, Registers Address
	bus               *Bus
}

func (s *System) newBoard(memory, registers uint32) *Board {
	b := &Board{Address{Extended, memory}, Address{Short, registers}, s.Bus}
	s.Bus.attach(b.Memory, BoardSize, s.config.BoardAccess)
	s.Bus.attach(b.Registers, BoardRegisters*Word, s.config.BoardAccess)
	return b
}

// Put writes from the owner's side, with no bus cycle. The bytes must lie on the board.
func (b *Board) Put(at Address, data []byte) {
	s, offset := b.bus.behind(at)
	s.write(offset, data)
}

// Get reads as Put writes.
func (b *Board) Get(at Address, data []byte) {
	s, offset := b.bus.behind(at)
	s.read(offset, data)
}
