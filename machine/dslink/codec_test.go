package dslink_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"weft/machine/dslink"
)

func parse(text string) []byte {
	bits := []byte(strings.ReplaceAll(text, " ", ""))
	for i := range bits {
		bits[i] &= 1
	}
	return bits
}

func ExampleEncode() {
	bits, _ := dslink.Encode([]dslink.Token{dslink.NUL})
	fmt.Printf("%d %d\n", bits, dslink.Strobe(bits))
	// Output: [0 1 1 1 0 1 0 0] [1 1 0 1 1 1 1 0]
}

func TestBitsWorkedByHand(t *testing.T) {
	got, err := dslink.Encode([]dslink.Token{0x01, dslink.EOP, dslink.EOM, dslink.FCT, 0xC0})
	want := parse("10 10000000  11 01  11 10  11 00  10 00000011")
	if err != nil || !bytes.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

func TestFaults(t *testing.T) {
	for text, want := range map[string]dslink.LinkError{
		"0000000000":       {Kind: "parity", Bit: 1},
		"0111 0111":        {Kind: "escape", Bit: 5},
		"0111 10 00000000": {Kind: "escape", Bit: 5},
		"0100 0111":        {Kind: "truncated", Bit: 5},
		"10 0000":          {Kind: "truncated", Bit: 1},
	} {
		var got *dslink.LinkError
		if _, err := dslink.Decode(parse(text)); !errors.As(err, &got) || *got != want {
			t.Errorf("%s: got %v, want %v", text, err, &want)
		}
	}
	if _, err := dslink.Recover(parse("011"), parse("111")); err == nil || err.Error() != "disconnect error at bit 3" {
		t.Errorf("a frame with no edge: %v", err)
	}
	if _, err := dslink.Recover(parse("1"), parse("1")); err == nil || err.Error() != "collision error at bit 1" {
		t.Errorf("a frame with two edges: %v", err)
	}
}

func TestRoundTripAndEveryFlippedBitIsSeen(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	tokens := make([]dslink.Token, 60)
	for i := range tokens {
		tokens[i] = dslink.Token(252 + random.IntN(8) - random.IntN(2)*random.IntN(252))
	}
	tokens = append(tokens, dslink.FCT) // its parity bit covers the last body
	bits, _ := dslink.Encode(tokens)
	recovered, err := dslink.Recover(bits, dslink.Strobe(bits))
	if got, _ := dslink.Decode(recovered); err != nil || !slices.Equal(got, tokens) {
		t.Fatalf("got %v, %v; want %v", got, err, tokens)
	}
	for i := range len(bits) - 2 {
		bits[i] ^= 1
		if _, err := dslink.Decode(bits); err == nil {
			t.Errorf("flipping bit %d went unseen", i+1)
		}
		bits[i] ^= 1
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(parse("0111 0100 10 10000000 1101"))
	f.Add(parse("0111 0"))
	f.Fuzz(func(t *testing.T, bits []byte) {
		for i := range bits {
			bits[i] &= 1
		}
		tokens, err := dslink.Decode(bits)
		again, _ := dslink.Encode(tokens)
		if !bytes.HasPrefix(bits, again) || (err == nil) != (len(again) == len(bits)) {
			t.Errorf("%v decodes to %v, %v, which encodes to %v", bits, tokens, err, again)
		}
	})
}
