package pif

import (
	"bytes"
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
		f := NewField(serial, c.bits)
		if f.Len() != c.ratio*Processors || f.Bits() != c.bits {
			t.Fatalf("%+v: %d values of %d bits", c, f.Len(), f.Bits())
		}
		for position := range 8 * len(serial) {
			processor, significance := position/c.bits, c.bits-1-position%c.bits
			want := serial[position/8] >> (7 - position%8) & 1
			if got := f.planes[significance][processor/64] >> (63 - processor%64) & 1; byte(got) != want {
				t.Fatalf("%+v: processor %d, bit %d is %d", c, processor, significance, got)
			}
		}
		if !bytes.Equal(f.Serial(), serial) {
			t.Errorf("%+v: the serial form changed", c)
		}
	}
}
