package fluid

import (
	"testing"

	"weft/machine/internal/carry"
	"weft/machine/topology"
	"weft/machine/units"
)

// The queues of an audit stand until the next one, whatever has become of the connections that made them.
func TestReusingAConnectionLeavesTheLastAuditAlone(t *testing.T) {
	e := bareTree(t, 8, 4, 1, topology.Deterministic)
	e.shoot(0, 4, 1e7)
	for from := 5; from < 8; from++ {
		e.shoot(from, 4, 1e7)
	}
	e.world.Main().Sleep(100 * units.Microsecond)
	e.auditor.catchUp()
	culprit := e.busy[0]
	uplink, input := &e.lanes[culprit.route.Parts[1].Hop], culprit.route.Parts[0].Hop
	// The flow has a quarter of its receiver's link, and a buffer of 64 KiB drains at that rate.
	const want = 65536 / (25e9 / 4)
	if got := e.auditor.queueAhead(culprit, uplink, input); got != want {
		t.Fatalf("a packet would wait %g s, want %g", got, want)
	}
	culprit.handle.Stop()
	if e.shoot(1, 5, 1e7); e.busy[len(e.busy)-1] != culprit {
		t.Fatal("the connection was not used again")
	}
	if got := e.auditor.queueAhead(culprit, uplink, input); got != want {
		t.Errorf("once the connection is another's, a packet would wait %g s, want %g", got, want)
	}
}

func TestAHandleRemembersWhatOutlastsItsConnection(t *testing.T) {
	e := bareTree(t, 8, 4, 1, topology.Deterministic)
	h := e.Open(0, 4, 0, 0, 0).(*handle)
	send := func() {
		h.Send(&carry.Message{Size: 1e6, Listener: deaf{}})
		e.world.Main().Sleep(units.Millisecond)
	}
	if send(); !h.release() || h.memory != nil || h.Progress() != (carry.Progress{Delivered: 1e6}) {
		t.Fatalf("after a sound message it has %+v and %+v", h.Progress(), h.memory)
	}
	e.linkOf(e.spare[0].route.Parts[0].Hop).SetNoise(1e-6)
	for range 2 {
		send()
		before := h.Progress()
		if !h.release() || h.Progress() != before || before.Retransmissions != e.congestion.Retransmissions || before.Retransmissions == 0 {
			t.Fatalf("it had %+v, and has %+v, of %d retransmissions", before, h.Progress(), e.congestion.Retransmissions)
		}
	}
	if got := h.Progress().Delivered; got != 3e6 {
		t.Errorf("it has delivered %d bytes", got)
	}
}

type deaf struct{}

func (deaf) Arrived(*carry.Message)      {}
func (deaf) Acknowledged(*carry.Message) {}
