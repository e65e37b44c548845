package repl

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
)

// terminal is weft's prompt on a real pseudo-terminal.
type terminal struct {
	t       *testing.T
	tty     *os.File
	command *exec.Cmd
	output  chan string
	// skipped is what came before the text last awaited, and unread what came after it.
	skipped, unread string
}

func openPrompt(t *testing.T, history string) *terminal {
	t.Helper()
	command := exec.CommandContext(t.Context(), weftBinary(t))
	command.Env = append(os.Environ(), "WEFT_HISTORY="+history, "TERM=xterm")
	tty, err := pty.StartWithSize(command, &pty.Winsize{Rows: 40, Cols: 120})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = tty.Close() })
	term := &terminal{t: t, tty: tty, command: command, output: make(chan string, 1<<16)}
	go func() {
		defer close(term.output)
		for buffer := make([]byte, 4096); ; {
			n, err := tty.Read(buffer)
			if err != nil {
				return
			}
			term.output <- string(buffer[:n])
		}
	}()
	term.await(firstPrompt)
	return term
}

func (term *terminal) await(text string) {
	term.t.Helper()
	for patience := time.After(time.Minute); !strings.Contains(term.unread, text); {
		select {
		case more, open := <-term.output:
			if !open {
				term.t.Fatalf("the prompt ended before %q, after %q", text, term.unread)
			}
			term.unread += more
		case <-patience:
			term.t.Fatalf("no %q in %q", text, term.unread)
		}
	}
	term.skipped, term.unread, _ = strings.Cut(term.unread, text)
}

// press types keys, and then waits for each text in turn.
func (term *terminal) press(keys string, texts ...string) {
	term.t.Helper()
	if _, err := term.tty.WriteString(keys); err != nil {
		term.t.Fatal(err)
	}
	for _, text := range texts {
		term.await(text)
	}
}

func TestPromptOnATerminal(t *testing.T) {
	t.Parallel()
	history := filepath.Join(t.TempDir(), "history")
	term := openPrompt(t, history)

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
	term.press("local lost = 1\r", "a local lasts for one entry", firstPrompt)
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

	term.press("6 * 111\r", "666", firstPrompt)
	term.press("\x04")
	if err := term.command.Wait(); err != nil {
		t.Errorf("Ctrl-D: %v", err)
	}
	again := openPrompt(t, history)
	again.press("\x1b[A\r", "666", firstPrompt)
	again.press("os.exit(5)\r")
	if _ = again.command.Wait(); again.command.ProcessState.ExitCode() != 5 {
		t.Errorf("os.exit(5) gave %v", again.command.ProcessState)
	}
}
