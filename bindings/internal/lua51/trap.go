package lua51

import (
	"iter"
	"slices"
	"strings"
	"weak"

	lua "github.com/yuin/gopher-lua"

	"weft/bindings/internal/lua51/codegen"
	"weft/machine/text"
)

// A trap stands in for the instruction with which a line begins, so code with none runs at its full speed.
// It is a NOP, which is never generated, and its operand says where the instruction now is: past the function's end.
const (
	trapWord  = uint32(lua.OP_NOP) << 26
	trapPlace = 1<<26 - 1
)

// A Trapper hears of the files that are loaded, and of the traps in them.
type Trapper interface {
	Loaded(file *Listing)
	// Trapped is called before the line runs, on the fiber that has reached it. It may block. An error aborts that fiber.
	Trapped(file *Listing, line int) error
}

// Listing is a file of Lua that has been loaded.
type Listing struct {
	// Name is what messages call it.
	Name   string
	source string
	chunk  *lua.FunctionProto
	// older has the functions of its earlier loads, which closures may still run.
	older []weak.Pointer[lua.FunctionProto]
}

// SetTrapper must come before any file is loaded.
func (vm *VM) SetTrapper(trapper Trapper) { vm.trapper, vm.listings = trapper, map[string]*Listing{} }

func (vm *VM) list(chunk *lua.FunctionProto, source string) {
	if vm.trapper == nil {
		return
	}
	l := vm.listings[chunk.SourceName]
	if l == nil {
		l = &Listing{Name: chunk.SourceName}
		vm.listings[l.Name] = l
	}
	for proto := range functionsOf(l.chunk) {
		if len(l.older) == cap(l.older) {
			l.older = slices.DeleteFunc(l.older, func(p weak.Pointer[lua.FunctionProto]) bool { return p.Value() == nil })
			l.older = slices.Grow(l.older, len(l.older))
		}
		l.older = append(l.older, weak.Make(proto))
	}
	l.source, l.chunk = source, chunk
	vm.trapper.Loaded(l)
}

func functionsOf(chunk *lua.FunctionProto) iter.Seq[*lua.FunctionProto] {
	return func(yield func(*lua.FunctionProto) bool) {
		for pending := []*lua.FunctionProto{chunk}; chunk != nil && len(pending) > 0 && yield(pending[0]); pending = pending[1:] {
			pending = append(pending, pending[0].FunctionPrototypes...)
		}
	}
}

// Text is a line of the file, without the space round it.
func (l *Listing) Text(line int) string {
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text.Source(l.source)), "\n")
	if line > len(lines) {
		return ""
	}
	return strings.TrimSpace(lines[line-1])
}

// Lines lists the lines that have code, in order.
func (l *Listing) Lines() (lines []int) {
	for proto := range functionsOf(l.chunk) {
		for _, pc := range lineStarts(proto) {
			lines = append(lines, proto.DbgSourcePositions[pc])
		}
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}

// Declares reports whether a name is a variable at any of the places where a line begins. A line has
// several if it holds a whole loop or function.
func (l *Listing) Declares(line int, name string) bool {
	for proto := range functionsOf(l.chunk) {
		for _, pc := range lineStarts(proto) {
			active := func(extent *lua.DbgLocalInfo) bool { return extent.Name == name && (&frame{pc: pc + 1}).within(extent) }
			if proto.DbgSourcePositions[pc] == line && (slices.Contains(proto.DbgUpvalues, name) || slices.ContainsFunc(proto.DbgLocals, active)) {
				return true
			}
		}
	}
	return false
}

// SetTraps makes these lines, and no others, go to the Trapper.
func (l *Listing) SetTraps(lines []int) {
	for proto := range functionsOf(l.chunk) {
		setTraps(proto, lines)
	}
	for _, older := range l.older {
		if proto := older.Value(); proto != nil {
			setTraps(proto, lines)
		}
	}
}

func setTraps(proto *lua.FunctionProto, lines []int) {
	for pc := range proto.DbgSourcePositions {
		proto.Code[pc] = instructionAt(proto, pc)
	}
	proto.Code = proto.Code[:len(proto.DbgSourcePositions)]
	for _, pc := range lineStarts(proto) {
		if slices.Contains(lines, proto.DbgSourcePositions[pc]) {
			proto.Code = append(proto.Code, proto.Code[pc])
			proto.Code[pc] = trapWord | uint32(len(proto.Code)-1)
		}
	}
	findPairs(proto)
}

// instructionAt sees through a trap.
func instructionAt(proto *lua.FunctionProto, pc int) uint32 {
	word := proto.Code[pc]
	if word&^trapPlace == trapWord {
		return proto.Code[word&trapPlace]
	}
	return word
}

// lineStarts lists, in order, the first instruction of each line that can be reached, and the start of each loop's turn.
func lineStarts(proto *lua.FunctionProto) (starts []int) {
	lines := proto.DbgSourcePositions
	seen, jumpedTo := map[int]bool{}, map[int]bool{}
	for pc, flows := 0, true; pc < len(lines); pc++ {
		word := instructionAt(proto, pc)
		op := codegen.Opcode(word)
		// Every function ends with a RETURN, even after one of the script's own. A file's belongs to no line.
		dead := pc == len(lines)-1 && (proto.LineDefined == 0 || !flows && !jumpedTo[pc])
		// The line "while true do" has only the jump that ends a turn, so a trap there would miss the first.
		closing := op == lua.OP_JMP && codegen.Distance(word) < 0 && lines[pc+1+codegen.Distance(word)] > lines[pc]
		if !dead && !closing && !seen[lines[pc]] {
			seen[lines[pc]], starts = true, append(starts, pc)
		}
		switch flows = op != lua.OP_RETURN; op {
		case lua.OP_CLOSURE: // its upvalues follow, and are not run
			pc += int(proto.FunctionPrototypes[codegen.Wide(word)].NumUpvalues)
		case lua.OP_SETLIST:
			if codegen.Second(word) == 0 {
				pc++
			}
		case lua.OP_JMP, lua.OP_FORLOOP:
			target := pc + 1 + codegen.Distance(word)
			if jumpedTo[target] = true; target < pc && lines[target] == lines[pc] {
				starts = append(starts, target)
			}
		}
	}
	slices.Sort(starts)
	return slices.Compact(starts)
}

// spring tells the Trapper. It then lifts the trap for one fetch, so that the dispatch loop needs no second way in.
func (t *thread) spring(f *frame) {
	if !t.fiber.inHook {
		err := t.vm.trapper.Trapped(t.vm.listings[f.fn.Proto.SourceName], f.line())
		if t.vm.current = t.fiber; err != nil {
			t.vm.Abort(t.L, err)
		}
	}
	if t.tracer == nil {
		t.tracer = &tracer{}
	}
	f.pc--
	code := f.fn.Proto.Code
	t.tracer.lifted, t.tracer.trap, code[f.pc] = true, code[f.pc], instructionAt(f.fn.Proto, f.pc)
}

// MarkCall returns a test of whether the fiber is still in the call into Go that it is in now, if it is in one.
func (f *Fiber) MarkCall() (still func() bool) {
	var marked *frame
	if f.top != nil && innermost(f.top.L) != nil && innermost(f.top.L).fn.IsG {
		marked = innermost(f.top.L)
		marked.pc = 1 // a Go function has no use for it, and the next call to have this frame clears it
	}
	return func() bool {
		return marked != nil && f.top != nil && innermost(f.top.L) == marked && marked.fn.IsG && marked.pc == 1
	}
}
