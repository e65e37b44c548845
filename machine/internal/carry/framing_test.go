package carry

import (
	"testing"

	"weft/machine/units"
)

func TestPacketsHaveTheirRealSizes(t *testing.T) {
	ib, roce, tcp := &Hardware{Kind: InfiniBand, MTU: 4096}, &Hardware{Kind: RoCE, MTU: 4096}, &Hardware{Kind: TCP, MTU: 1500}
	for what, sizes := range map[string][2]units.Size{
		"an InfiniBand packet":          {ib.Frame(4096, false) + ib.Gap(), 4122},
		"its acknowledgement":           {ib.AckFrame(0), 30},
		"a payload that needs padding":  {ib.Frame(5, false), 34},
		"an empty RoCE write":           {roce.Frame(0, true), 74 + 4}, // interfaces' counters leave out the frame check
		"its acknowledgement on RoCE":   {roce.AckFrame(0), 62 + 4},
		"a RoCE write of 64 KiB":        {roce.Wire(65536), 65536 + 16*82 + 16},
		"a write of one byte more":      {roce.Wire(65537), 65536 + 16*82 + 16 + 86},
		"a full TCP segment":            {tcp.Wire(1448), 1538},
		"an acknowledgement with SACKs": {tcp.AckFrame(3), 98},
	} {
		if sizes[0] != sizes[1] {
			t.Errorf("%s has %d bytes, not %d", what, sizes[0], sizes[1])
		}
	}
}
