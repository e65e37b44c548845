package pif

import (
	"bytes"
	"math/big"
	"math/rand/v2"
	"testing"
)

func randomBytes(seed byte, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}

func TestEveryBitReachesItsProcessorAndPlane(t *testing.T) {
	for _, c := range []struct{ bits, ratio int }{{1, 1}, {7, 3}, {8, 1}, {13, 1}, {32, 2}, {63, 1}, {64, 1}, {65, 1}, {131, 1}} {
		serial := randomBytes(byte(c.bits), c.ratio*Processors/8*c.bits)
		f := newField(serial, c.bits)
		if f.Len() != c.ratio*Processors || f.bits() != c.bits {
			t.Fatalf("%+v: %d values of %d bits", c, f.Len(), f.bits())
		}
		for position := range 8 * len(serial) {
			processor, significance := position/c.bits, c.bits-1-position%c.bits
			want := serial[position/8] >> (7 - position%8) & 1
			if got := f.planes[significance][processor/64] >> (63 - processor%64) & 1; byte(got) != want {
				t.Fatalf("%+v: processor %d, bit %d is %d", c, processor, significance, got)
			}
		}
		if !bytes.Equal(f.serial(), serial) {
			t.Errorf("%+v: the serial form changed", c)
		}
	}
}

func TestValuesAreTheDigitsOfTheSerialStream(t *testing.T) {
	for _, bits := range []int{1, 5, 16, 53, 57, 64, 71, 129} {
		serial := randomBytes(byte(bits), Processors/8*bits)
		var values [][]byte
		for i, value := range newField(serial, bits).Values() {
			first, last := i*bits/8, ((i+1)*bits+7)/8
			want := new(big.Int).SetBytes(serial[first:last])
			want.Mod(want.Rsh(want, uint(8*last-(i+1)*bits)), new(big.Int).Lsh(big.NewInt(1), uint(bits)))
			if want.Cmp(new(big.Int).SetBytes(value)) != 0 {
				t.Fatalf("%d bits: value %d is %x, want %x", bits, i, value, want)
			}
			values = append(values, bytes.Clone(value))
		}
		again, err := FieldOf(Processors, bits, func(i int, value []byte) error { copy(value, values[i]); return nil })
		if err != nil || !bytes.Equal(again.serial(), serial) {
			t.Errorf("%d bits: the values make another stream (%v)", bits, err)
		}
	}
}
