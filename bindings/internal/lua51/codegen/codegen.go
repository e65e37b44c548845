// Package codegen turns the syntax tree from gopher-lua's parser into code for its virtual machine.
//
// It stands in for lua.Compile, which miscompiles multiple assignments, jumps to jumps, long table
// constructors, and closures beside break or goto. It also routes the operators that the virtual
// machine gets wrong to Go functions, and records the names that error messages need.
package codegen

import (
	"fmt"
	"math"

	lua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/ast"
)

// Operators are the functions that generated code calls in place of faulty instructions.
type Operators struct {
	Concat    *lua.LFunction // (...) joins its arguments
	Mod, Pow  *lua.LFunction // (a, b)
	Len       *lua.LFunction // (a)
	ForBounds *lua.LFunction // (first, limit, step) returns them as numbers
}

// Outside joins a chunk to variables that outlive it. Either field may be nil.
type Outside struct {
	// Declares picks the names that are upvalues of the main function, where they would be globals.
	Declares func(name string) bool
	// Keep is called after each declaration of top-level locals, with their number.
	Keep *lua.LFunction
}

// Error is a mistake in the source that the grammar lets through.
type Error struct {
	Line    int
	Message string
}

func (e *Error) Error() string { return e.Message }

const (
	maxLocals    = 200
	maxRegisters = 250
	maxUpvalues  = 255
	maxNesting   = 5000
	maxGlobals   = 10000 // distinct names in one function; see nameTable

	constantBit = 1 << 8 // marks an operand as a constant rather than a register
	maxOperand  = constantBit - 1
	maxWide     = 1<<18 - 1
	jumpBias    = maxWide >> 1
)

// Compile generates the main function of a chunk. Messages call it source, and Origin gives back origin.
// The error is an *Error.
//
// The DbgCalls of each prototype describe, in order, the operands of every instruction that can
// fail, as in "global 'x'"; an operand with no name has an empty description.
func Compile(chunk []ast.Stmt, source, origin string, operators *Operators, outside Outside) (proto *lua.FunctionProto, err error) {
	defer func() {
		switch failure := recover().(type) {
		case nil:
		case *Error:
			err = failure
		default:
			panic(failure)
		}
	}()
	main := &function{unit: &unit{source: source, origin: origin, operators: operators, outside: outside}}
	return main.compile(&ast.FunctionExpr{ParList: &ast.ParList{HasVargs: true}, Stmts: chunk}, false), nil
}

// Origin is what debug.getinfo calls a function's source. A prototype has no field for it, so it
// follows the descriptions of the operands.
func Origin(p *lua.FunctionProto) string { return p.DbgCalls[len(p.DbgCalls)-1].Name }

// unit is what the functions of one chunk share.
type unit struct {
	source, origin string
	operators      *Operators
	outside        Outside
	nesting        int
}

// function is a function being generated. Its locals fill the lowest registers, and temporaries
// are stacked above them.
type function struct {
	*unit
	parent *function
	line   int

	code      []uint32
	lines     []int
	constants pool[any, lua.LValue]
	names     pool[string, string]
	children  []*lua.FunctionProto
	operands  []lua.DbgCall
	declared  []*lua.DbgLocalInfo

	scope      *scope
	locals     []*local
	upvalues   []string
	free, peak int

	variadic, usesDots, hasLabels bool
}

// pool numbers distinct values in order of first use.
type pool[K comparable, V any] struct {
	index  map[K]int
	values []V
}

func (p *pool[K, V]) add(key K, value V) int {
	i, ok := p.index[key]
	if !ok {
		if p.index == nil {
			p.index = map[K]int{}
		}
		i = len(p.values)
		p.index[key] = i
		p.values = append(p.values, value)
	}
	return i
}

func (f *function) compile(e *ast.FunctionExpr, method bool) *lua.FunctionProto {
	f.line, f.variadic = e.Line(), e.ParList.HasVargs
	f.open()
	if method {
		f.declareFresh("self")
	}
	f.declareFresh(e.ParList.Names...)
	parameters := len(f.locals)
	var arg *local // Lua 5.1 still offers the extra arguments as a table of this name
	if f.variadic && f.parent != nil {
		f.declareFresh("arg")
		arg = f.locals[parameters]
	}
	f.statements(e.Stmts, true)
	f.line = max(f.line, e.LastLine())
	f.emit(lua.OP_RETURN, 0, 1, 0)
	f.leave()

	p := nameTable(f.names.values, f.source)
	p.LineDefined, p.LastLineDefined = e.Line(), e.LastLine()
	p.NumParameters, p.NumUpvalues = uint8(parameters), uint8(len(f.upvalues))
	p.NumUsedRegisters = uint8(f.peak + 2) // a tail call drops the last register, and every variadic call sets one
	p.Code, p.Constants, p.FunctionPrototypes = f.code, f.constants.values, f.children
	p.DbgSourcePositions, p.DbgLocals, p.DbgCalls, p.DbgUpvalues = f.lines, f.declared, f.operands, f.upvalues
	p.DbgCalls = append(p.DbgCalls, lua.DbgCall{Name: f.origin, Pc: len(f.code)})
	p.IsVarArg = 0
	if f.variadic {
		p.IsVarArg = lua.VarArgIsVarArg
	}
	if arg != nil && arg.used && !f.usesDots {
		p.IsVarArg |= lua.VarArgNeedsArg
	}
	return p
}

// nameTable returns a prototype whose private table of global and field names holds the given
// names in order. Only lua.Compile can fill that table, in time quadratic in its length.
func nameTable(names []string, source string) *lua.FunctionProto {
	calls := make([]ast.Stmt, len(names))
	for i, name := range names {
		calls[i] = &ast.FuncCallStmt{Expr: &ast.FuncCallExpr{Func: &ast.IdentExpr{Value: name}}}
	}
	proto, err := lua.Compile(calls, source)
	if err != nil {
		panic(&Error{Message: err.Error()})
	}
	return proto
}

func (f *function) fail(format string, args ...any) {
	panic(&Error{Line: f.line, Message: fmt.Sprintf(format, args...)})
}

// descend guards the recursion over the tree. The caller defers f.ascend.
func (f *function) descend(node ast.PositionHolder) {
	f.line = node.Line()
	if f.nesting++; f.nesting > maxNesting {
		f.fail("chunk has too many syntax levels")
	}
}

func (f *function) ascend() { f.nesting-- }

// Opcode extracts the operation from an instruction.
func Opcode(instruction uint32) int { return int(instruction >> 26) }

// Target extracts the register that an instruction calls or writes.
func Target(instruction uint32) int { return int(instruction >> 18 & 0xff) }

// First and Second extract an instruction's two narrow operands.
func First(instruction uint32) int  { return int(instruction & 0x1ff) }
func Second(instruction uint32) int { return int(instruction >> 9 & 0x1ff) }

// Constant reports whether a narrow operand is a constant rather than a register, and which.
func Constant(operand int) (int, bool) { return operand & maxOperand, operand > maxOperand }

// Wide extracts an instruction's one wide operand.
func Wide(instruction uint32) int { return int(instruction & maxWide) }

// Distance extracts how far an instruction jumps.
func Distance(instruction uint32) int { return Wide(instruction) - jumpBias }

// AsCall turns a tail call into an ordinary one, whose results the next instruction returns.
func AsCall(instruction uint32) uint32 {
	return encode(lua.OP_CALL, Target(instruction), Wide(instruction))
}

func encode(op, a, wide int) uint32 { return uint32(op<<26 | a<<18 | wide) }

func (f *function) emitWord(word uint32) int {
	f.code = append(f.code, word)
	f.lines = append(f.lines, f.line)
	return len(f.code) - 1
}

func (f *function) emit(op, a, b, c int) int { return f.emitWord(encode(op, a, c<<9|b)) }

func (f *function) emitWide(op, a, wide int) {
	if wide > maxWide {
		f.fail("function has too many constants")
	}
	f.emitWord(encode(op, a, wide))
}

func (f *function) jump() int { return f.emit(lua.OP_JMP, 0, 0, 0) }

// aim points jumps at an instruction.
func (f *function) aim(target int, jumps ...int) {
	for _, pc := range jumps {
		distance := target - (pc + 1)
		if distance > jumpBias || distance < -jumpBias {
			f.fail("control structure too long")
		}
		f.code[pc] |= uint32(distance + jumpBias)
	}
}

// land points jumps at the next instruction.
func (f *function) land(jumps ...int) { f.aim(len(f.code), jumps...) }

// reserve takes n registers and returns the first.
func (f *function) reserve(n int) int {
	f.free += n
	if f.free > maxRegisters {
		f.fail("function or expression too complex")
	}
	f.peak = max(f.peak, f.free)
	return f.free - n
}

func (f *function) constant(v lua.LValue) int {
	if x, ok := v.(lua.LNumber); ok {
		return f.constants.add(math.Float64bits(float64(x)), v) // keeps -0 apart from 0
	}
	return f.constants.add(v, v)
}

func (f *function) load(register int, v lua.LValue) {
	f.emitWide(lua.OP_LOADK, register, f.constant(v))
}

func (f *function) globalName(name string) int {
	if len(f.names.values) > maxGlobals {
		f.fail("function uses more than %d global names", maxGlobals)
	}
	return f.names.add(name, name)
}

// fieldName returns the operand for a field's name, if the table of names has room for it.
func (f *function) fieldName(name string) (operand int, ok bool) {
	i, known := f.names.index[name]
	if !known {
		if len(f.names.values) > maxOperand {
			return 0, false
		}
		i = f.names.add(name, name)
	}
	return i | constantBit, i <= maxOperand
}

// describe records the names of the last instruction's operands.
func (f *function) describe(operands ...ast.Expr) {
	for _, e := range operands {
		switch e := e.(type) {
		case *ast.IdentExpr:
			kind, _ := f.resolve(e.Value)
			f.describeAs(string(kind) + " '" + e.Value + "'")
		case *ast.AttrGetExpr:
			name := "?"
			if key, ok := e.Key.(*ast.StringExpr); ok {
				name = key.Value
			}
			f.describeAs("field '" + name + "'")
		default:
			f.describeAs("")
		}
	}
}

func (f *function) describeAs(text string) {
	f.operands = append(f.operands, lua.DbgCall{Name: text, Pc: len(f.code) - 1})
}
