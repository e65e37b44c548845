package repl

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/chzyer/readline"

	"weft/lib/files"
)

const historyLines = 1000

// editor is the line editor on a terminal. It keeps the history file itself, since readline would bypass the file system.
type editor struct {
	app      *app
	sitting  *sitting
	terminal *readline.Instance
	history  string
	// marksPastes says that the terminal can be asked to.
	marksPastes bool
}

func (a *app) newEditor(s *sitting) (*editor, error) {
	e := &editor{app: a, sitting: s, history: a.Getenv("WEFT_HISTORY")}
	if home := cmp.Or(a.Getenv("HOME"), a.Getenv("USERPROFILE")); e.history == "" && home != "" {
		e.history = filepath.Join(home, ".weft_history")
	}
	e.marksPastes = isTerminal(a.Stdout) && a.Getenv("TERM") != "dumb"
	var err error
	e.terminal, err = readline.NewEx(&readline.Config{
		AutoComplete: e, HistoryLimit: historyLines, HistorySearchFold: true, Stdout: a.Stdout, Stderr: a.Stderr,
		Stdin: readline.NewCancelableStdin(newKeyboard(a.Stdin)), Listener: readline.FuncListener(restoreTab),
	})
	if err != nil {
		return nil, err
	}
	past, _ := files.ReadText(a.FS, e.history) // there is none at first
	for line := range strings.Lines(past) {
		_ = e.terminal.SaveHistory(strings.TrimSuffix(line, "\n")) // in memory, it cannot fail
	}
	return e, nil
}

func (e *editor) close() { _ = e.terminal.Close() }

func (e *editor) readLine(prompt string) (string, error) {
	if e.marksPastes {
		e.app.say(askForMarks)
		defer e.app.say(noMoreMarks)
	}
	e.terminal.SetPrompt(prompt)
	line, err := e.terminal.Readline()
	if errors.Is(err, readline.ErrInterrupt) {
		return "", errLineCancelled
	}
	if err == nil && strings.TrimSpace(line) != "" && e.history != "" {
		if err := e.remember(line); err != nil {
			e.app.warn("the history is not saved: %v", err)
			e.history = ""
		}
	}
	return line, err
}

func (e *editor) remember(line string) error {
	file, err := e.app.FS.OpenFile(e.history, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(line + "\n")
	return cmp.Or(err, file.Close())
}

// Do completes the name before the cursor. After white space a tab indents.
func (e *editor) Do(line []rune, cursor int) (endings [][]rune, typed int) {
	before := string(line[:cursor])
	if before == "" || strings.HasSuffix(before, " ") {
		return [][]rune{[]rune("  ")}, 0
	}
	names, typed := e.sitting.session.Complete(before)
	for _, name := range names {
		endings = append(endings, []rune(name[typed:]))
	}
	return endings, typed
}
