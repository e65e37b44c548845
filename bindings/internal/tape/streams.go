package tape

import (
	"bytes"
	"io"
	"os"
)

// maxPrinted bounds the output that is kept of one entry.
const maxPrinted = 16 << 10

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

// Stdout puts the tape in front of the standard output.
func (t *Tape) Stdout(out io.Writer) io.Writer {
	if out == nil {
		out = io.Discard
	}
	return writerFunc(func(p []byte) (int, error) {
		if t.Mode != Muted {
			t.print(p)
		}
		return t.write("stdout", p, out.Write)
	})
}

// Stderr silences the standard error of a second run. Its text is not compared, since notes are given only once.
func (t *Tape) Stderr(out io.Writer) io.Writer {
	return writerFunc(func(p []byte) (int, error) {
		if out == nil || t.Silent() {
			return len(p), nil
		}
		return out.Write(p)
	})
}

// Silent reports whether the session must keep from the outside.
func (t *Tape) Silent() bool { return t.Mode == Playing || t.Mode == Muted }

func (t *Tape) print(p []byte) {
	t.printed = append(t.printed, p[:min(len(p), maxPrinted+1-len(t.printed))]...)
}

// TakePrinted returns the standard output since it was last called, unless that is too long.
func (t *Tape) TakePrinted() (text string, whole bool) {
	text, t.printed = string(t.printed), t.printed[:0]
	if len(text) > maxPrinted {
		return "", false
	}
	return text, true
}

type input struct {
	tape *Tape
	real io.Reader
}

// Stdin puts the tape in front of the standard input. What a withdrawn part of the run had read is read again.
func (t *Tape) Stdin(in io.Reader) io.Reader {
	if in == nil {
		in = bytes.NewReader(nil)
	}
	return input{t, in}
}

func (in input) Read(p []byte) (int, error) {
	t, s := in.tape, in.tape.reel.shared
	n, err := Ask(t, "stdin", func() (n int, err error) {
		if t.inputAt < len(s.input) {
			n = min(len(p), len(s.input)-t.inputAt)
		} else if n, err = in.real.Read(p); s.full {
			s.input, t.inputAt = append(s.input[:0], p[:n]...), 0
		} else {
			s.input = append(s.input, p[:n]...)
			t.grow(n)
		}
		t.inputAt += n
		return n, err
	})
	return copy(p, s.input[t.inputAt-n:t.inputAt]), err
}

// Input is what the run has read of the standard input.
func (t *Tape) Input() string { return string(t.reel.input[:t.inputAt]) }

// LookupEnv is os.LookupEnv.
func (t *Tape) LookupEnv(name string) (string, bool) {
	if t.Mode == Muted {
		return os.LookupEnv(name)
	}
	value, err := Ask(t, "getenv "+name, func() (string, error) {
		if value, set := os.LookupEnv(name); set {
			return value, nil
		}
		return "", os.ErrNotExist
	})
	return value, err == nil
}
