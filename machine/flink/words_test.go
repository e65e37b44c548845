package flink

import (
	"encoding/binary"
	"slices"
	"testing"
)

func TestPacketLayout(t *testing.T) {
	got, err := Encode(Header{Type: LWR, Destination: 0xab, Source: 0xcd, User: 0x123}, "\x01\x02\x03\x04\xff\x00\x00\x00")
	want := []uint32{0x3abcd123, 0x50000002, 0x04030201, 0x000000ff, 0x6ebfd3df}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %08x, %v; want %08x", got, err, want)
	}
}

func TestEverySingleBitErrorIsAParityError(t *testing.T) {
	for _, word := range []uint32{0, 1, 0xffffffff, 0xaaaa5555} {
		if got, problem := joinLinkWords(LinkWords(word)); got != word || problem != "" {
			t.Errorf("%08x came back as %08x, %q", word, got, problem)
		}
		for bit := range 2 * linkWordBits {
			halves := LinkWords(word)
			halves[bit/linkWordBits] ^= 1 << (bit % linkWordBits)
			if _, problem := joinLinkWords(halves); problem != errParity {
				t.Errorf("bit %d of %08x: got %q", bit, word, problem)
			}
		}
	}
	if _, problem := joinLinkWords([2]uint32{}); problem != errParity {
		t.Errorf("a silent cable gives %q", problem)
	}
}

func FuzzFrame(f *testing.F) {
	f.Add([]byte("four"), uint32(0x10001), uint8(2))
	f.Add([]byte("\x00\x00\x10\x30\x01\x00\x00\x50datasum."), uint32(1), uint8(0))
	f.Fuzz(func(t *testing.T, data []byte, damage uint32, where uint8) {
		var raw []uint32
		for chunk := range slices.Chunk(data[:len(data)/wordBytes*wordBytes], wordBytes) {
			raw = append(raw, binary.LittleEndian.Uint32(chunk))
		}
		if len(raw) > 0 && flaw(raw) == "" && len(raw) > 1 && len(appendData(nil, raw)) != (len(raw)-framingWords)*wordBytes {
			t.Fatalf("%08x passed as a packet", raw)
		}
		words, err := Encode(Header{Type: GWR}, string(data))
		if err != nil {
			return
		}
		if flaw(words) != "" || !slices.Equal(appendData(nil, words), data) {
			t.Fatalf("%q did not survive", data)
		}
		if words[int(where)%len(words)] ^= damage; damage != 0 && flaw(words) == "" {
			t.Fatalf("damage %08x went unseen", damage)
		}
	})
}
