package tm

import (
	"reflect"
	"strings"
	"testing"

	"weft/machine/fabric"
)

func TestOnlyAWholeMessageOfThisVersionIsRead(t *testing.T) {
	times, bound := Float64(), Bound[float64]{2.5, 300, true}
	links := []link[float64]{{channel: 7, subscribes: true}, {asOf: optional[float64]{1, true}, connection: optional[float64]{4, true}}}
	sent := &message[float64]{
		kind: kindUpdate, transaction: 1 << 30, trial: 2, step: stepWake,
		sum: tally[float64]{bound, -5, []entry[float64]{{bound, links}}}, results: []result[float64]{{9, bound}},
	}
	value, _ := encode(&times, sent)
	if got, err := decode(&times, value); err != nil || !reflect.DeepEqual(got, sent) {
		t.Fatalf("got %+v, %v; want %+v", got, err, sent)
	}
	whole := value.(fabric.Encoded)
	refusals := map[fabric.Encoded]string{whole + "\x00": "malformed", "\x02" + whole[1:]: "version 2", "\x01\x0c" + whole[2:]: "kind 6", "": "empty"}
	for size := 1; size < len(whole); size++ {
		refusals[whole[:size]] = "malformed"
	}
	for bytes, want := range refusals {
		if _, err := decode(&times, bytes); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want an error with %q", bytes, err, want)
		}
	}
}
