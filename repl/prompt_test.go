package repl

import (
	"strings"
	"testing"
)

func TestPromptOnATerminal(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	term := openTerminal(t, dir)
	term.await(firstPrompt)

	term.press("function double(x)\r", morePrompt)
	term.press("\treturn 2 * x\r", morePrompt)
	term.press("end\r", "\n", firstPrompt)
	term.press("dou\t", "double")
	term.press("(21)\r", "42\r\n", firstPrompt)
	term.press("y = sim.sleep_\t", "sleep_until")
	term.press("\x03", firstPrompt)
	term.press("mailbox = sim.chan('box'); return mailbox\r", "chan: box", firstPrompt)
	term.press("mailbox:rec\t", "recv")
	term.press("{ timeout = '1us' }\r", "nil\t\"timeout\"", firstPrompt)
	term.press("help(sim.sleep)\r", "using no processor", firstPrompt)
	term.press("{ { load = 0.25 }, { load = 0.5 } }\r", "│ 0.25 │", firstPrompt)
	term.press("help\r", "RTI-Kit", firstPrompt)
	term.press("local kept = 123\r", "\n", firstPrompt)
	term.press("kep\t", "kept")
	term.press(" * 2\r", "246", firstPrompt)
	term.press("exit\r", "Ctrl-D", firstPrompt)
	term.press("sim.sleap(1)\r", `did you mean "sleep"?`+"\r\n")
	term.press("double()\r", "arithmetic")
	if strings.Contains(term.skipped, "traceback") {
		t.Errorf("an error in the line just typed has a traceback: %q", term.skipped)
	}
	term.await("prompt:2: in function")
	term.await(firstPrompt)

	term.press("do print('spin' .. 'ning') while true do end end\r", "spinning")
	term.press("\x03", "interrupted", firstPrompt)
	term.press("n = 0 sim.spawn('clock', function() while true do sim.sleep(1 * us) n = n + 1 end end)\r", "\n", firstPrompt)
	term.press("print('run' .. 'ning') sim.run()\r", "running")
	term.press("\x03", "interrupted", firstPrompt)
	term.press("sim.processes()\r", "clock", firstPrompt)
	term.press("before = n sim.run(1 * ms) return 'went on: ' .. tostring(n > before)\r", "went on: true", firstPrompt)

	if got := term.enter("6 * 111"); got != "666" {
		t.Errorf("6 * 111 gave %q", got)
	}
	term.press("\x04")
	if err := term.command.Wait(); err != nil {
		t.Errorf("Ctrl-D: %v", err)
	}
	again := openTerminal(t, dir)
	again.await(firstPrompt)
	again.press("\x1b[A\r", "666", firstPrompt)
	again.press("os.exit(5)\r")
	if code := again.exitCode(); code != 5 {
		t.Errorf("os.exit(5) gave %d", code)
	}
}
