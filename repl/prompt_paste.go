package repl

import (
	"bufio"
	"bytes"
	"io"
)

const (
	// A terminal that has been asked to puts these two marks round what is pasted.
	askForMarks, noMoreMarks = "\x1b[?2004h", "\x1b[?2004l"
	pasteStart, pasteEnd     = "\x1b[200~", "\x1b[201~"
	// pastedTab gets a tab past the line editor, which would complete a name. Unicode promises that it is no character.
	pastedTab = '\ufdd0'
)

// keyboard is a terminal's input, in which it tells a tab that is pasted from one that is typed.
type keyboard struct {
	input *bufio.Reader
	keys  bytes.Buffer
}

func newKeyboard(input io.Reader) *keyboard { return &keyboard{input: bufio.NewReader(input)} }

func (k *keyboard) Read(p []byte) (int, error) {
	if k.keys.Len() == 0 {
		if err := k.takeBurst(); err != nil && k.keys.Len() == 0 {
			return 0, err
		}
	}
	return k.keys.Read(p)
}

// takeBurst reads what has come at once, and the whole of a marked paste, so that none of it is echoed while an entry runs.
// Only a tab at the very end of that can have been typed: nobody types faster than the keys are read.
func (k *keyboard) takeBurst() error {
	var burst []byte
	for marked := false; len(burst) == 0 || marked || k.input.Buffered() > 0; {
		key, err := k.input.ReadByte()
		if err != nil {
			return err
		}
		burst = append(burst, key)
		marked = bytes.HasSuffix(burst, []byte(pasteStart)) || marked && !bytes.HasSuffix(burst, []byte(pasteEnd))
	}
	pasted := bytes.TrimRight(burst, "\t")
	k.keys.Write(bytes.ReplaceAll(bytes.ReplaceAll(pasted, []byte("\t"), []byte(string(pastedTab))), []byte("\r\n"), []byte("\r")))
	k.keys.Write(burst[len(pasted):])
	return nil
}

// restoreTab is the line editor's listener.
func restoreTab(line []rune, cursor int, key rune) ([]rune, int, bool) {
	if key != pastedTab || cursor == 0 || line[cursor-1] != pastedTab {
		return nil, 0, false
	}
	line[cursor-1] = '\t'
	return line, cursor, true
}
