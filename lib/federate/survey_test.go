package federate

import (
	"strings"
	"testing"

	"weft/lib/internal/rig"
	"weft/machine/fabric"
)

func stalledRecords() (waiting, holding fabric.Encoded) {
	places := []place{{"sea", 1}, {"air", 2}}
	return recordCodec.Encode(&[]record{{Name: "sea", Places: places, Joined: true, Leads: true, Asking: true, Promise: recordedInstant{Time: 6}, Bound: recordedInstant{Time: 1}}}),
		recordCodec.Encode(&[]record{{Name: "air", State: "is idle", Joined: true, Leads: true, Promise: recordedInstant{Time: 1}}})
}

func TestAProgramThatGivesNoRecordIsNotPassedOver(t *testing.T) {
	m := rig.Cluster(t, 1, 3, 0)
	waiting, holding := stalledRecords()
	for want, second := range map[string]fabric.Encoded{`"air" on node2 holds the bound at 1: it is idle`: holding, `"air" on node2 may hold the bound at 1: it does not answer`: ""} {
		if hold, _ := newScene(m, []fabric.Encoded{waiting, second, ""}).holder("sea"); !strings.HasPrefix(hold.Why, want) {
			t.Errorf("got %q, want %q", hold.Why, want)
		}
	}
}

func FuzzRecords(f *testing.F) {
	waiting, holding := stalledRecords()
	f.Add(string(waiting), string(holding))
	m := rig.Cluster(f, 1, 2, 0)
	f.Fuzz(func(_ *testing.T, a, b string) {
		s := newScene(m, []fabric.Encoded{fabric.Encoded(a), fabric.Encoded(b)})
		s.status()
		s.holder("sea")
	})
}
