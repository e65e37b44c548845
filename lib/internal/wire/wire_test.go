package wire

import (
	"math"
	"reflect"
	"strings"
	"testing"

	"weft/machine/fabric"
)

type sample struct {
	_     struct{} `cbor:",toarray"`
	Name  string
	Time  float64
	Ranks []int
}

func TestAMessageComesBackWhole(t *testing.T) {
	codec := NewCodec[sample]("samples", 1)
	sent := &sample{Name: "caf\xe9", Time: math.Inf(1), Ranks: make([]int, 200_000)}
	if got, err := codec.Decode(codec.Encode(sent)); err != nil || !reflect.DeepEqual(got, sent) {
		t.Errorf("the message changed on the way, or was refused: %v", err)
	}
}

func TestWhatCannotBeReadIsNamed(t *testing.T) {
	codec := NewCodec[sample]("samples", 1)
	whole := codec.Encode(&sample{Name: "a"})
	for want, value := range map[string]any{
		"is empty":        nil,
		"is in version 2": NewCodec[sample]("samples", 2).Encode(&sample{}),
		"is malformed":    whole[:len(whole)-1],
		"of samples":      fabric.Encoded("\x01\x9b\x7f\xff\xff\xff\xff\xff\xff\xff"),
	} {
		if _, err := codec.Decode(value); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
