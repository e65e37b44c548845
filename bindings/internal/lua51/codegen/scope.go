package codegen

import (
	"slices"

	lua "github.com/yuin/gopher-lua"
)

type local struct {
	*lua.DbgLocalInfo
	used, captured bool
}

// scope is a block of statements.
type scope struct {
	parent *scope
	base   int // the locals that were active when it opened
	loop   bool
	breaks []int
	labels map[string]place
	gotos  []pendingGoto
}

// place is an instruction with the number of locals that are active there.
type place struct{ pc, locals int }

// pendingGoto is a CLOSE and a JMP that wait for their label.
type pendingGoto struct {
	place
	label string
	line  int
}

type variableKind string

const (
	isLocal   variableKind = "local"
	isUpvalue variableKind = "upvalue"
	isGlobal  variableKind = "global"
)

// declare names the registers just above the active locals.
func (f *function) declare(names ...string) {
	for _, name := range names {
		if len(f.locals) == maxLocals {
			f.fail("function has more than %d local variables", maxLocals)
		}
		info := &lua.DbgLocalInfo{Name: name, StartPc: len(f.code) - 1}
		f.declared = append(f.declared, info)
		f.locals = append(f.locals, &local{DbgLocalInfo: info})
	}
}

func (f *function) declareFresh(names ...string) {
	f.declare(names...)
	f.reserve(len(names))
}

// resolve finds a variable. The index is a register for a local and a slot for an upvalue.
func (f *function) resolve(name string) (kind variableKind, index int) {
	for i, l := range slices.Backward(f.locals) {
		if l.Name == name {
			l.used = true
			return isLocal, i
		}
	}
	if i := slices.Index(f.upvalues, name); i >= 0 {
		return isUpvalue, i
	}
	if !f.capture(name) {
		return isGlobal, 0
	}
	if len(f.upvalues) == maxUpvalues {
		f.fail("function has more than %d upvalues", maxUpvalues)
	}
	f.upvalues = append(f.upvalues, name)
	return isUpvalue, len(f.upvalues) - 1
}

// capture reports whether a name is a variable outside the function.
func (f *function) capture(name string) bool {
	if f.parent == nil {
		return f.outside.Declares != nil && f.outside.Declares(name)
	}
	kind, i := f.parent.resolve(name)
	if kind == isLocal {
		f.parent.locals[i].captured = true
	}
	return kind != isGlobal
}

// keep hands over the last locals to be declared, if they are the chunk's top-level ones.
func (f *function) keep(count int) {
	if f.outside.Keep != nil && f.parent == nil && f.scope.parent == nil {
		f.free = len(f.locals)
		base := f.pushOperator(f.outside.Keep)
		f.load(f.reserve(1), lua.LNumber(count))
		f.emit(lua.OP_CALL, base, 2, 1)
	}
}

func (f *function) open() *scope {
	f.scope = &scope{parent: f.scope, base: len(f.locals)}
	return f.scope
}

func (f *function) openLoop() *scope {
	loop := f.open()
	loop.loop = true
	return loop
}

func (f *function) capturedSince(base int) bool {
	return slices.ContainsFunc(f.locals[base:], func(l *local) bool { return l.captured })
}

// close ends the innermost scope, and gives closures their own copies of its locals.
func (f *function) close() {
	if f.capturedSince(f.scope.base) {
		f.emit(lua.OP_CLOSE, f.scope.base, 0, 0)
	}
	f.leave()
}

func (f *function) leave() {
	s := f.scope
	for _, l := range f.locals[s.base:] {
		l.EndPc = len(f.code)
	}
	f.locals, f.free, f.scope = f.locals[:s.base], s.base, s.parent
	for _, g := range s.gotos {
		if f.scope == nil {
			f.line = g.line
			f.fail("no visible label '%s' for goto", g.label)
		}
		g.locals = s.base
		f.route(g)
	}
}

func (f *function) breakLoop() {
	s := f.scope
	for s != nil && !s.loop {
		s = s.parent
	}
	if s == nil {
		f.fail("no loop to break")
	}
	// After a label, a closure further down may already have been made.
	if f.hasLabels || f.capturedSince(s.base) {
		f.emit(lua.OP_CLOSE, s.base, 0, 0)
	}
	s.breaks = append(s.breaks, f.jump())
}

func (f *function) gotoLabel(label string) {
	pc := f.emit(lua.OP_CLOSE, 0, 0, 0)
	f.jump()
	f.route(pendingGoto{place{pc, len(f.locals)}, label, f.line})
}

// route joins a goto to a label of the innermost scope, or leaves it waiting there.
func (f *function) route(g pendingGoto) {
	target, ok := f.scope.labels[g.label]
	if !ok {
		f.scope.gotos = append(f.scope.gotos, g)
		return
	}
	if target.locals > g.locals {
		f.line = g.line
		f.fail("goto %s jumps into the scope of local '%s'", g.label, f.locals[g.locals].Name)
	}
	f.code[g.pc] = encode(lua.OP_CLOSE, target.locals, 0)
	f.aim(target.pc, g.pc+1)
}

// label defines a label. One that ends its block lies outside the scope of the block's locals.
func (f *function) label(name string, last bool) {
	s := f.scope
	if _, taken := s.labels[name]; taken {
		f.fail("label '%s' already defined", name)
	}
	here := place{len(f.code), len(f.locals)}
	if last {
		here.locals = s.base
	}
	if s.labels == nil {
		s.labels = map[string]place{}
	}
	s.labels[name], f.hasLabels = here, true
	waiting := s.gotos
	s.gotos = nil
	for _, g := range waiting {
		f.route(g)
	}
}
