package factory

import (
	"os"
	"testing"

	"github.com/spf13/afero"

	"weft/lib/option"
	"weft/machine/fabric"
	"weft/machine/sim"
	"weft/machine/units"
)

// A message alone takes 201 us, and some link must carry two.
func TestAProfileSharesTheLinksOfARealFabricEvenly(t *testing.T) {
	wiring, err := os.ReadFile("../../../shared/reference/topologies/ibnetdiscover-topograph.out")
	if err != nil {
		t.Skip(err)
	}
	const profile = `{"format": "weft-loggp-profile", "version": 1, "segments": [{"from_bytes": 0, "latency_us": 1, "bandwidth_mb_per_s": 50000}]}`
	for routing, most := range map[string]units.Time{"adaptive": 402 * units.Microsecond, "deterministic": 802 * units.Microsecond} {
		f, _ := newFactory(t)
		must(0, afero.WriteFile(f.FS, "fabric.out", wiring, 0o666))
		must(0, afero.WriteFile(f.FS, "ndr.json", []byte(profile), 0o666))
		nodes, main := must(f.Load("fabric.out", option.New("profile", "ndr.json", "routing", routing, "window", "20MB"))).Nodes(), f.World.Main()
		for i, node := range nodes {
			must(0, node.Send(main, nodes[(i+len(nodes)/2)%len(nodes)], fabric.ScriptPort, fabric.Message{Pad: 10e6}, sim.Never))
		}
		for _, node := range nodes {
			_, _, err := node.Recv(main, fabric.ScriptPort, sim.Never)
			must(0, err)
		}
		if took := f.World.Now(); took < 400*units.Microsecond || took > most {
			t.Errorf("%s: it took %v, want 400 us to %v", routing, took, most)
		}
	}
}
