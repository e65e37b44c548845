package codegen

import (
	"slices"

	lua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/ast"
)

// statements generates a list; endsScope is false when an until condition follows it.
func (f *function) statements(list []ast.Stmt, endsScope bool) {
	trailingLabels := len(list)
	for endsScope && trailingLabels > 0 && is[*ast.LabelStmt](list[trailingLabels-1]) {
		trailingLabels--
	}
	for i, s := range list {
		f.statement(s, i >= trailingLabels)
		f.free = len(f.locals)
	}
}

func is[T any](node any) bool {
	_, ok := node.(T)
	return ok
}

func (f *function) block(list []ast.Stmt) {
	f.open()
	f.statements(list, true)
	f.close()
}

func (f *function) statement(s ast.Stmt, last bool) {
	f.descend(s)
	defer f.ascend()
	switch s := s.(type) {
	case *ast.AssignStmt:
		f.assign(s.Lhs, s.Rhs)
	case *ast.LocalAssignStmt:
		f.localAssign(s)
		f.keep(len(s.Names))
	case *ast.FuncCallStmt:
		f.multiple(s.Expr, 0)
	case *ast.FuncDefStmt:
		f.define(s)
	case *ast.DoBlockStmt:
		f.block(s.Stmts)
	case *ast.IfStmt:
		f.ifChain(s)
	case *ast.WhileStmt:
		f.whileLoop(s)
	case *ast.RepeatStmt:
		f.repeatLoop(s)
	case *ast.NumberForStmt:
		f.numericFor(s)
	case *ast.GenericForStmt:
		f.genericFor(s)
	case *ast.ReturnStmt:
		f.returnValues(s.Exprs)
	case *ast.BreakStmt:
		f.breakLoop()
	case *ast.GotoStmt:
		f.gotoLabel(s.Label)
	case *ast.LabelStmt:
		f.label(s.Name, last)
	}
}

func (f *function) localAssign(s *ast.LocalAssignStmt) {
	if s.LastLine() != 0 { // the parser's only sign of "local function", which can call itself
		f.declareFresh(s.Names...)
		f.into(f.free-1, s.Exprs[0])
		return
	}
	f.adjusted(s.Exprs, len(s.Names))
	f.declare(s.Names...)
}

// destination is the left side of an assignment, with its table and key already evaluated.
type destination struct {
	ast.Expr
	table, key int
	named      bool
}

func (f *function) assign(left, right []ast.Expr) {
	if len(left) == 1 && len(right) == 1 {
		f.assignOne(left[0], right[0])
		return
	}
	// A local that this statement sets must be copied before it serves as a table or a key.
	assigned := func(e ast.Expr) bool {
		register, ok := f.localRegister(e)
		return ok && slices.ContainsFunc(left, func(other ast.Expr) bool {
			r, ok := f.localRegister(other)
			return ok && r == register
		})
	}
	if len(left) > maxRegisters {
		f.fail("too many variables in assignment")
	}
	destinations := make([]destination, len(left))
	for i, e := range left {
		if field, ok := e.(*ast.AttrGetExpr); ok && (assigned(field.Object) || assigned(field.Key)) {
			destinations[i] = destination{Expr: e, table: f.push(field.Object), key: f.push(field.Key)}
		} else {
			destinations[i] = f.destination(e)
		}
	}
	first := f.free
	f.adjusted(right, len(left))
	for i, d := range slices.Backward(destinations) {
		f.store(d, first+i)
	}
}

func (f *function) assignOne(left, right ast.Expr) {
	if register, ok := f.localRegister(left); ok {
		f.into(register, right)
		return
	}
	d := f.destination(left)
	if is[*ast.AttrGetExpr](left) {
		f.store(d, f.operand(right))
	} else {
		f.store(d, f.register(right))
	}
}

func (f *function) destination(e ast.Expr) destination {
	d := destination{Expr: e}
	if field, ok := e.(*ast.AttrGetExpr); ok {
		d.table = f.register(field.Object)
		d.key, d.named = f.key(field.Key)
	}
	return d
}

// store assigns a value, which may be a constant operand only if the destination is a field.
func (f *function) store(d destination, value int) {
	f.line = lineOf(d.Expr)
	switch e := d.Expr.(type) {
	case *ast.AttrGetExpr:
		f.setField(d, value)
		f.describe(e.Object)
	case *ast.IdentExpr:
		switch kind, i := f.resolve(e.Value); kind {
		case isLocal:
			f.emit(lua.OP_MOVE, i, value, 0)
		case isUpvalue:
			f.emit(lua.OP_SETUPVAL, value, i, 0)
		case isGlobal:
			f.emitWide(lua.OP_SETGLOBAL, value, f.globalName(e.Value))
		}
	}
}

func (f *function) setField(d destination, value int) {
	if d.named {
		f.emit(lua.OP_SETTABLEKS, d.table, d.key, value)
	} else {
		f.emit(lua.OP_SETTABLE, d.table, d.key, value)
	}
}

func (f *function) define(s *ast.FuncDefStmt) {
	if s.Name.Func != nil {
		f.assignOne(s.Name.Func, s.Func)
		return
	}
	key := &ast.StringExpr{Value: s.Name.Method}
	key.SetLine(s.Line())
	d := f.destination(&ast.AttrGetExpr{Object: s.Name.Receiver, Key: key})
	value := f.reserve(1)
	f.closure(value, s.Func, true)
	f.store(d, value)
}

func (f *function) ifChain(s *ast.IfStmt) {
	var exits []int
	for {
		skips := f.branch(s.Condition, false)
		f.block(s.Then)
		if len(s.Else) > 0 {
			exits = append(exits, f.jump())
		}
		f.land(skips...)
		if len(s.Else) != 1 || !is[*ast.IfStmt](s.Else[0]) {
			break
		}
		s = s.Else[0].(*ast.IfStmt)
	}
	f.block(s.Else)
	f.land(exits...)
}

func (f *function) whileLoop(s *ast.WhileStmt) {
	start := len(f.code)
	exits := f.branch(s.Condition, false)
	loop := f.openLoop()
	f.statements(s.Stmts, true)
	f.close()
	f.line = s.Line()
	f.aim(start, f.jump())
	f.land(append(exits, loop.breaks...)...)
}

func (f *function) repeatLoop(s *ast.RepeatStmt) {
	start := len(f.code)
	loop := f.openLoop()
	f.statements(s.Stmts, false)
	again := f.branch(s.Condition, false)
	if f.capturedSince(loop.base) {
		done := f.jump()
		f.land(again...)
		f.emit(lua.OP_CLOSE, loop.base, 0, 0)
		again = []int{f.jump()}
		f.land(done)
	}
	f.aim(start, again...)
	f.close()
	f.land(loop.breaks...)
}

func (f *function) numericFor(s *ast.NumberForStmt) {
	bounds := []ast.Expr{s.Init, s.Limit, s.Step}
	if s.Step == nil {
		bounds[2] = &ast.NumberExpr{Value: "1"}
		bounds[2].SetLine(s.Line())
	}
	loop := f.openLoop()
	if slices.ContainsFunc(bounds, func(e ast.Expr) bool { return !is[lua.LNumber](f.literal(e)) }) {
		f.pushOperator(f.operators.ForBounds)
		f.adjusted(bounds, 3)
		f.line = s.Line()
		f.emit(lua.OP_CALL, loop.base, 4, 4)
		f.free = loop.base + 3
	} else {
		f.adjusted(bounds, 3)
	}
	f.declare("(for index)", "(for limit)", "(for step)")
	f.line = s.Line()
	prepare := f.emit(lua.OP_FORPREP, loop.base, 0, 0)
	f.forBody(s, s.Stmts, s.Name)
	f.land(prepare)
	f.aim(prepare+1, f.emit(lua.OP_FORLOOP, loop.base, 0, 0))
	f.leave()
	f.land(loop.breaks...)
}

func (f *function) genericFor(s *ast.GenericForStmt) {
	loop := f.openLoop()
	f.adjusted(s.Exprs, 3)
	f.declare("(for generator)", "(for state)", "(for control)")
	prepare := f.jump()
	f.forBody(s, s.Stmts, s.Names...)
	f.land(prepare)
	f.emit(lua.OP_TFORLOOP, loop.base, 0, len(s.Names))
	f.aim(prepare+1, f.jump())
	f.leave()
	f.land(loop.breaks...)
}

func (f *function) forBody(loop ast.Stmt, body []ast.Stmt, variables ...string) {
	f.open()
	f.declareFresh(variables...)
	f.statements(body, true)
	f.close()
	f.line = loop.Line()
}

func (f *function) returnValues(list []ast.Expr) {
	if len(list) == 1 && !expands(list[0]) {
		f.emit(lua.OP_RETURN, f.register(list[0]), 2, 0)
		return
	}
	first := f.free
	count := f.spread(list)
	if len(list) == 1 && is[*ast.FuncCallExpr](list[0]) {
		call := &f.code[len(f.code)-1]
		*call = encode(lua.OP_TAILCALL, Target(*call), int(*call&maxWide))
	}
	f.emit(lua.OP_RETURN, first, count+1, 0)
}
