package pif

import (
	"encoding/binary"
	"fmt"
	"iter"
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

// newField spreads serial data over the processors. Value i takes bits i*bits to (i+1)*bits-1
// of serial, most significant first, which for whole bytes is the VMEbus's byte order.
// serial must hold a multiple of Processors values.
func newField(serial []byte, bits int) *Field {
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

// FieldOf makes a field of count values, a multiple of Processors. It calls fill for each
// in turn, to set every byte of the value, most significant first.
func FieldOf(count, bits int, fill func(i int, value []byte) error) (*Field, error) {
	if err := checkShape(count, bits); err != nil {
		return nil, err
	}
	serial, value := make([]byte, count/8*bits), make([]byte, (bits+7)/8)
	padding := 8*len(value) - bits
	for i := range count {
		err := fill(i, value)
		if err == nil && int(value[0])>>(8-padding) != 0 {
			err = fmt.Errorf("it does not fit in %d bits", bits)
		}
		if err != nil {
			return nil, fmt.Errorf("value %d: %w", i+1, err)
		}
		for done := 0; done < bits; done += 64 {
			orBits(serial, i*bits+done, loadBits(value, padding+done))
		}
	}
	return newField(serial, bits), nil
}

func checkShape(count, bits int) error {
	if count < Processors || count%Processors != 0 {
		return fmt.Errorf("a field has a value for each of the %d processors, or a multiple of that, not %d", Processors, count)
	}
	if bits < 1 {
		return fmt.Errorf("a field is at least 1 bit long, not %d", bits)
	}
	return nil
}

// Values yields each processor's value, most significant byte first. The bytes are valid until the next one.
func (f *Field) Values() iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		bits := f.bits()
		serial, value := f.serial(), make([]byte, (bits+7)/8)
		padding := 8*len(value) - bits
		for i := range f.count {
			clear(value)
			for done := 0; done < bits; done += 64 {
				orBits(value, padding+done, loadBits(serial, i*bits+done))
			}
			if !yield(i, value) {
				return
			}
		}
	}
}

func (f *Field) bits() int { return len(f.planes) }

// Len returns the number of values: one for each real or virtual processor.
func (f *Field) Len() int { return f.count }

// serial undoes newField.
func (f *Field) serial() []byte {
	bits := f.bits()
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

func (f *Field) size() int { return f.count / 8 * f.bits() }

// eachBlock tiles the field with blocks of 64 processors by up to 64 bits.
func (f *Field) eachBlock(visit func(word, first, width int)) {
	for word := range f.count / 64 {
		for first := 0; first < f.bits(); first += 64 {
			visit(word, first, min(64, f.bits()-first))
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
	window, shift := data[position/8:], position%8
	if len(window) < 9 {
		var padded [9]byte
		copy(padded[:], window)
		window = padded[:]
	}
	return binary.BigEndian.Uint64(window)<<shift | uint64(window[8])>>(8-shift)
}

// orBits is the reverse of loadBits, on data that are still zero there. It drops bits past the end.
func orBits(data []byte, position int, value uint64) {
	window, shift := data[position/8:], position%8
	if len(window) < 9 {
		for i := range window {
			window[i] |= byte(value >> shift >> (56 - 8*i))
		}
		return
	}
	binary.BigEndian.PutUint64(window, binary.BigEndian.Uint64(window)|value>>shift)
	window[8] |= byte(value << (8 - shift))
}
