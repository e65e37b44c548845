package repl

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const stalledBehindAHeartbeat = `local fragments, beats = sim.chan("fragments"), 0
sim.spawn({ name = "heartbeat", daemon = true }, function()
  while true do sim.sleep(1 * us) beats = beats + 1 end
end)
sim.spawn("builder", function()
  local missing = { "rack3" }
  result { got = fragments:recv(), lacked = #missing }
end)
sim.run()
`

func TestLookingAtARunThatNeverEndsOnATerminal(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "stall.lua"), []byte(stalledBehindAHeartbeat), 0o666); err != nil {
		t.Fatal(err)
	}
	term := openTerminal(t, dir, "run", "stall.lua", "-i")
	term.await("only daemons (heartbeat) have run for a long while")
	term.await("builder waits for a message on fragments, since 0 s, at stall.lua:7")
	term.press("\x03", firstPrompt)
	term.press("fragm\t", "ents")
	term.press(":clo\t", "se")
	term.press("\x15") // clears the line
	for _, exchange := range [][2]string{
		{"beats > 1e6", "true"},
		{`local builder = sim.process("builder")`, ""},
		{"builder:locals().missing", `{ "rack3" }`},
		{"builder", `missing = { "rack3" }`},
		{"fragments", "builder waits for a message"},
		{`builder:eval("missing = {}") beats = 0 fragments:send("late") sim.run()`, "│ late │      0 │"},
		{"beats < 10", "true"},
	} {
		if got := term.enter(exchange[0]); !strings.Contains(got, exchange[1]) || exchange[1] == "" && got != "" {
			t.Errorf("%s gives %q, want %q", exchange[0], got, exchange[1])
		}
	}
}
