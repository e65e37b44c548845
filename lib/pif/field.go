package pif

import (
	"encoding/binary"
	"slices"
)

// Processors is the number of one-bit processors in the CM200a.
const Processors = 8192

// Field is a parallel variable as the CM holds it: a plane for each bit of the value,
// lowest first, with one bit in every plane for each processor.
type Field struct {
	count  int
	planes [][]uint64 // processor 64i+j is bit 63-j of word i
}

// NewField spreads serial data over the processors. Value i takes bits i*bits to (i+1)*bits-1
// of serial, most significant first, which for whole bytes is the VMEbus's byte order.
// serial must hold a multiple of Processors values.
func NewField(serial []byte, bits int) *Field {
	f := &Field{count: 8 * len(serial) / bits, planes: make([][]uint64, bits)}
	words := f.count / 64
	memory := make([]uint64, bits*words)
	for i := range f.planes {
		f.planes[i] = memory[i*words : (i+1)*words]
	}
	f.eachBlock(func(word, first, width int) {
		var block [64]uint64
		for row := range block {
			block[row] = loadBits(serial, (64*word+row)*bits+first)
		}
		transpose(&block)
		for column := range width {
			f.planes[first+column][word] = block[column]
		}
	})
	slices.Reverse(f.planes) // the CM keeps the least significant byte, and bit, first
	return f
}

// Bits returns the length of each value.
func (f *Field) Bits() int { return len(f.planes) }

// Len returns the number of values: one for each real or virtual processor.
func (f *Field) Len() int { return f.count }

// Serial undoes NewField.
func (f *Field) Serial() []byte {
	bits := f.Bits()
	serial := make([]byte, f.size())
	f.eachBlock(func(word, first, width int) {
		var block [64]uint64
		for column := range width {
			block[column] = f.planes[bits-1-first-column][word]
		}
		transpose(&block)
		for row, value := range block {
			orBits(serial, (64*word+row)*bits+first, value)
		}
	})
	return serial
}

func (f *Field) size() int { return f.count / 8 * f.Bits() }

// eachBlock tiles the field with blocks of 64 processors by up to 64 bits.
func (f *Field) eachBlock(visit func(word, first, width int)) {
	for word := range f.count / 64 {
		for first := 0; first < f.Bits(); first += 64 {
			visit(word, first, min(64, f.Bits()-first))
		}
	}
}

// transpose mirrors a square of bits, by swapping ever smaller corners.
func transpose(block *[64]uint64) {
	mask := uint64(1)<<32 - 1
	for half := 32; half > 0; half >>= 1 {
		for row := 0; row < 64; row = (row + half + 1) &^ half {
			differ := (block[row] ^ block[row+half]>>half) & mask
			block[row] ^= differ
			block[row+half] ^= differ << half
		}
		mask ^= mask << (half >> 1)
	}
}

// loadBits returns the 64 bits from a bit position on, with zeros past the end.
func loadBits(data []byte, position int) uint64 {
	var window [9]byte
	copy(window[:], data[position/8:])
	shift := position % 8
	return binary.BigEndian.Uint64(window[:])<<shift | uint64(window[8])>>(8-shift)
}

// orBits is the reverse of loadBits, on data that are still zero there.
func orBits(data []byte, position int, value uint64) {
	var window [9]byte
	shift := position % 8
	binary.BigEndian.PutUint64(window[:], value>>shift)
	window[8] = byte(value << (8 - shift))
	data = data[position/8:]
	for i := range min(len(window), len(data)) {
		data[i] |= window[i]
	}
}
