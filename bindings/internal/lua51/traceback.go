package lua51

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A long traceback keeps only so many of its innermost and outermost calls.
const tracedHead, tracedTail = 12, 10

// Traceback is the calls that were active at one moment, innermost first.
type Traceback struct {
	Frames []Frame
	// Omitted counts the calls left out of the middle of a deep stack.
	Omitted int
}

// Frame is one active call.
type Frame struct {
	// Name is what the caller called the function, if that is known.
	Name string
	// InGo marks a function written in Go, which has none of the facts below.
	InGo  bool
	Chunk string
	// Line is the one that is running, and Defined the function's first, or 0 for a main chunk.
	Line, Defined int
	// TailCalled says that the call replaced its caller's.
	TailCalled bool
}

func (t *thread) traceback(skip int) *Traceback {
	var frames []*frame
	for f := range t.calls() {
		frames = append(frames, f)
	}
	frames = frames[min(max(skip, 0), len(frames)):]
	trace := &Traceback{Omitted: max(len(frames)-tracedHead-tracedTail, 0)}
	if trace.Omitted > 0 {
		frames = slices.Delete(frames, tracedHead, tracedHead+trace.Omitted)
	}
	trace.Frames = make([]Frame, len(frames))
	for i, f := range frames {
		trace.Frames[i] = t.vm.describe(f)
	}
	return trace
}

func (vm *VM) describe(f *frame) Frame {
	_, name := vm.callName(f)
	if f.fn.IsG {
		return Frame{Name: name, InGo: true}
	}
	proto := f.fn.Proto
	return Frame{Name: name, Chunk: proto.SourceName, Line: f.line(), Defined: proto.LineDefined, TailCalled: f.tailCalls > 0}
}

// String is the traceback as debug.traceback writes it.
func (t *Traceback) String() string {
	var b strings.Builder
	b.WriteString("stack traceback:")
	for i, f := range t.Frames {
		if i == tracedHead && t.Omitted > 0 {
			b.WriteString("\n\t...")
		}
		b.WriteString("\n\t" + f.String())
	}
	return b.String()
}

func (f Frame) String() string {
	where := "[Go]"
	if !f.InGo {
		where = f.Chunk + ":" + strconv.Itoa(f.Line)
	}
	switch {
	case f.Name != "":
		return where + ": in function '" + f.Name + "'"
	case f.InGo:
		return where + ": ?"
	case f.Defined == 0:
		return where + ": in main chunk"
	}
	text := fmt.Sprintf("%s: in function <%s:%d>", where, f.Chunk, f.Defined)
	if f.TailCalled {
		text += "\n\t(tail call): ?"
	}
	return text
}
