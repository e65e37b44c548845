package launch

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/term"
)

const (
	// maxLine is how much of a line is held back for its end.
	maxLine = 16 << 20
	// When the job has ended, a pipe that something still holds open is read for only so long, and so much.
	drainTime  = 2 * time.Second
	drainBytes = 4 << 20
)

// output copies the processes' streams to the launcher's, in whole lines.
type output struct {
	stdout, stderr sink
	shared         bool
	fail           func(error)
	mu             sync.Mutex // one for both, which may be the same file
	pipes          []*os.File
	copies         sync.WaitGroup
	ending         atomic.Bool
}

type sink struct {
	io.Writer
	// unfinished is the pipe whose last line had no end.
	unfinished *os.File
}

func newOutput(s Streams, fail func(error)) *output {
	return &output{stdout: sink{Writer: s.Stdout}, stderr: sink{Writer: s.Stderr}, shared: s.Shared, fail: fail}
}

// attach gives the command its streams, and returns the ends that the caller closes once it has started.
func (o *output) attach(command *exec.Cmd) (ends []*os.File, err error) {
	for to, stream := range map[*sink]*io.Writer{&o.stdout: &command.Stdout, &o.stderr: &command.Stderr} {
		if file, ok := to.Writer.(*os.File); ok && o.shared || to.Writer == nil {
			if ok {
				*stream = file
			}
			continue
		}
		pipe, end, err := os.Pipe()
		if err != nil {
			return ends, err
		}
		ends, o.pipes = append(ends, end), append(o.pipes, pipe)
		*stream = end
		o.copies.Go(func() { o.copy(pipe, to) })
	}
	return ends, nil
}

func (o *output) copy(pipe *os.File, to *sink) {
	defer func() { _ = pipe.Close() }()
	var held []byte
	for late := 0; late < drainBytes; {
		ending := o.ending.Load()
		if ending {
			_ = pipe.SetReadDeadline(time.Now().Add(drainTime))
		}
		held = slices.Grow(held, 16<<10)
		fresh := held[len(held):cap(held)]
		n, err := pipe.Read(fresh)
		whole := 0
		if last := bytes.LastIndexByte(fresh[:n], '\n'); last >= 0 {
			whole = len(held) + last + 1
		}
		if held = held[:len(held)+n]; len(held) > maxLine {
			whole = len(held)
		}
		if whole > 0 {
			o.write(pipe, to, held[:whole])
			held = held[:copy(held, held[whole:])]
		}
		if err != nil {
			break
		}
		if ending {
			late += n
		}
	}
	if len(held) > 0 {
		o.write(pipe, to, held)
	}
}

func (o *output) write(from *os.File, to *sink, text []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if to.unfinished != nil && to.unfinished != from {
		text = append([]byte{'\n'}, text...)
	}
	if to.unfinished = nil; text[len(text)-1] != '\n' {
		to.unfinished = from
	}
	if _, err := to.Write(text); err != nil && to == &o.stdout {
		o.fail(fmt.Errorf("cannot write the output: %w", err))
	}
}

// finish returns when all that the processes wrote has been passed on.
func (o *output) finish() {
	o.ending.Store(true)
	for _, pipe := range o.pipes {
		_ = pipe.SetReadDeadline(time.Now().Add(drainTime))
	}
	o.copies.Wait()
	if o.stderr.unfinished != nil {
		_, _ = io.WriteString(o.stderr, "\n") // the launcher's own words may follow
	}
}

// attachInput gives the command the launcher's input, and returns the end, if any, to close once it has started.
// A terminal is copied, since only the launcher is in its foreground.
func attachInput(command *exec.Cmd, stdin io.Reader) (*os.File, error) {
	if file, ok := stdin.(*os.File); ok {
		if !term.IsTerminal(int(file.Fd())) {
			command.Stdin = file
			return nil, nil
		}
		stdin = terminalReader(file)
	}
	end, pipe, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	command.Stdin = end
	go func() {
		_, _ = io.Copy(pipe, stdin) // the process need not read it all
		_ = pipe.Close()
	}()
	return end, nil
}
