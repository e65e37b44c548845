package repl

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
)

// terminal is weft on a real pseudo-terminal.
type terminal struct {
	t       *testing.T
	tty     *os.File
	command *exec.Cmd
	output  chan string
	// skipped is what came before the text last awaited, and unread what came after it.
	skipped, unread string
}

// openTerminal starts weft in a folder, which also takes its history.
func openTerminal(t *testing.T, dir string, args ...string) *terminal {
	t.Helper()
	command := exec.CommandContext(t.Context(), weftBinary(t), args...)
	command.Dir, command.Env = dir, append(os.Environ(), "WEFT_HISTORY=history", "TERM=xterm")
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

// enter types a line, and returns what weft answers before its next prompt, with plain line ends.
func (term *terminal) enter(line string) string {
	term.t.Helper()
	term.press(line+"\r", "\n", firstPrompt)
	return strings.TrimSpace(strings.ReplaceAll(escapes.ReplaceAllString(term.skipped, ""), "\r", ""))
}

var escapes = regexp.MustCompile(`\x1b\[[?0-9;]*[A-Za-z]| \x08`)

// exitCode waits for weft to end.
func (term *terminal) exitCode() int {
	_ = term.command.Wait() // the code tells
	return term.command.ProcessState.ExitCode()
}
