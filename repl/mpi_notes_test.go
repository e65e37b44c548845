package repl

import (
	"strings"
	"testing"

	"github.com/spf13/afero"
)

func TestMPINotesWhatItCannotUse(t *testing.T) {
	const modern, old = `machine.loggp{nodes = 2, latency = us, bandwidth = 10 * GB}`, `machine.direct{}`
	for _, c := range []struct{ machine, body, note string }{
		{old, `comm:allreduce{1, 2}`, "assumed to run at 5 GB/s"},
		{old, `comm:reduce_scatter(blob(100))`, "assumed to run at 5 GB/s"},
		{old, `comm:allreduce(1) comm:scan(1) comm:dup() comm:bcast(blob(100)) comm:allreduce({1, 2}, "sum", {rate = MB})`, ""},
		{modern, `comm:allreduce(blob(MB))`, ""},
		{modern, `comm:bcast(comm.rank)`, "only the root's value is used"},
		{modern, `comm:iscatterv{"a", comm.rank}:wait()`, "only the root's value is used"},
		{modern, `comm:scatter(comm.rank == 1 and {1, 2} or 7)`, "only the root's value is used"},
		{modern, `comm:bcast "same" comm:scatter{1, 2} comm:bcast(0 / 0) comm:scatter(blob(8))
			for _, empty in ipairs{false, 0, "", {}, {0, 0}} do comm:bcast(comm.rank == 1 and "a" or empty) end`, ""},
		{modern, `if comm.rank == 1 then return comm:send(2, blob(MB)) end
			local helper = sim.spawn(function() comm:recv() end) sim.sleep(50 * us) helper:kill() sim.sleep(ms)`,
			"rank 2 never waited for the 1000000 B that it has asked rank 1 for"},
		{modern, `sim.spawn({name = "helper", daemon = true}, function() comm:recv() end) sim.sleep(us)`,
			"calls that will never return: helper waits for a message from any rank"},
	} {
		fsys := afero.NewMemMapFs()
		if err := afero.WriteFile(fsys, "a.lua", []byte("mpi.run({machine = "+c.machine+"}, function(comm) "+c.body+" end)"), 0o666); err != nil {
			t.Fatal(err)
		}
		if _, stderr, code := weft(fsys, "run", "a.lua"); code != 0 || !strings.Contains(stderr, c.note) || c.note == "" && stderr != "" {
			t.Errorf("%s: exit %d, and no note or %q was wanted:\n%s", c.body, code, c.note, stderr)
		}
	}
}
