package repl

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"regexp"
	"strings"

	"weft/bindings"
	"weft/lib/table"
	"weft/machine/text"
)

const (
	firstPrompt = "weft> "
	morePrompt  = "  ... "
)

var errLineCancelled = errors.New("line cancelled")

var leaving = regexp.MustCompile(`^\s*(exit|quit)\s*$`)

// lineReader returns io.EOF at the end of input, and errLineCancelled at Ctrl-C.
type lineReader func(prompt string) (string, error)

func (a *app) promptOrPipe() (err error) {
	if !isTerminal(a.Stdin) {
		source, err := readScript("stdin", a.Stdin)
		if err != nil {
			return err
		}
		return a.run(source, nil, runOptions{seed: defaultSeed, format: table.Text, limits: defaultLimits()})
	}
	config := a.sessionConfig(defaultLimits())
	config.Prompt = true
	s := &sitting{session: bindings.New(config)}
	defer func() { err = cmp.Or(err, s.session.Close()) }()
	a.say("weft %s. Type help() for the reference, Ctrl-D to leave.\n", version())
	return a.prompt(s, defaultLimits())
}

// prompt reads and evaluates until the input ends or the user calls os.exit.
func (a *app) prompt(s *sitting, l limits) error {
	read := plainLines(a.shareStdin())
	if isTerminal(a.Stdin) {
		editor, err := a.newEditor(s)
		if err != nil {
			return err
		}
		defer editor.close()
		read = editor.readLine
	}
	for pending := ""; ; {
		prompt := firstPrompt
		if pending != "" {
			prompt = morePrompt
		}
		line, err := read(prompt)
		switch {
		case errors.Is(err, errLineCancelled):
			pending = ""
			continue
		case errors.Is(err, io.EOF) && pending != "":
			return errors.New("the input ended in the middle of a statement")
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
		entry := pending + line
		pending = ""
		switch err := a.enter(s, l, entry); {
		case errors.Is(err, bindings.ErrIncomplete):
			pending = entry + "\n"
		case is[*bindings.Exit](err):
			return err
		case errors.Is(err, bindings.ErrPaused):
		case err != nil:
			a.warn("%s", bindings.Describe(err))
		case leaving.MatchString(entry):
			a.warn("note: Ctrl-D or os.exit() leaves the prompt")
		}
	}
}

// enter evaluates an entry. What follows a rewind in it goes to the session that comes of that.
func (a *app) enter(s *sitting, l limits, entry string) error {
	for _, code := range bindings.SplitEntry(entry) {
		err := a.evaluate(s.session, l, code)
		if request, ok := errors.AsType[*bindings.Rewind](err); ok {
			err = a.rewind(s, l, request)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (a *app) evaluate(session *bindings.Session, l limits, code string) (err error) {
	if strings.TrimSpace(code) == "help" {
		code = "help()"
	}
	session.ClearInterrupt()
	earlier := len(session.Results().Rows)
	var shown string
	l.patient = true
	a.guard(session, l, func() { shown, err = session.Eval(code) })
	if shown != "" {
		a.say("%s\n", shown)
	}
	a.say("%s", rowsAfter(session.Results(), earlier))
	return err
}

// rowsAfter leaves out the first rows, and the columns that only they have. The session keeps them all, for plots.
func rowsAfter(all *table.Table, first int) *table.Table {
	rest := &table.Table{}
	for _, row := range all.Rows[first:] {
		var cells []table.Cell
		for column, value := range row {
			if value != nil {
				cells = append(cells, table.Cell{Column: all.Columns[column], Value: value})
			}
		}
		rest.Add(cells...)
	}
	return rest
}

// plainLines reads input that is no terminal, where readline would drop tabs.
func plainLines(input io.Reader) lineReader {
	reader := bufio.NewReader(text.SourceReader(input))
	return func(string) (string, error) {
		line, err := reader.ReadString('\n')
		if line != "" {
			err = nil
		}
		return strings.TrimRight(line, "\r\n"), err
	}
}

// shareStdin makes input that is no terminal come a line at a time, as a terminal's does, so that a script
// which reads a line takes none of the entries behind it.
func (a *app) shareStdin() io.Reader {
	if _, shared := a.Stdin.(lineByLine); !shared && a.Stdin != nil && !isTerminal(a.Stdin) {
		a.Stdin = lineByLine{bufio.NewReader(a.Stdin)}
	}
	return a.Stdin
}

type lineByLine struct{ input *bufio.Reader }

func (l lineByLine) Read(p []byte) (int, error) {
	if _, err := l.input.Peek(1); err != nil {
		return 0, err
	}
	ready, _ := l.input.Peek(l.input.Buffered())
	if end := bytes.IndexByte(ready, '\n'); end >= 0 {
		p = p[:min(len(p), end+1)]
	}
	return l.input.Read(p)
}
