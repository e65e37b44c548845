package mxn

import (
	"encoding/binary"
	"unsafe"
)

// This file is all the unsafe code in lib. "The unsafe layer" in docs/architecture.md gives what it gains.

// bytes is the cells' own memory, which spares encoding them one by one. It assumes that they hold
// no pointers or padding, and that whoever receives them has the same byte order.
// TestCellsCrossTheWireBitForBit guards the first; objectOf checks the second.
func (c cells[T]) bytes() []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(c))), len(c)*c.width())
}

func bigEndian() bool { return binary.NativeEndian.Uint16([]byte{0, 1}) == 1 }

// freeze makes a string of the cells without a copy. It assumes that nothing writes to them
// again, which TestAPayloadNeverChanges guards.
func (c cells[T]) freeze() string {
	bytes := c.bytes()
	return unsafe.String(unsafe.SliceData(bytes), len(bytes))
}
