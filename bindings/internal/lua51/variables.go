package lua51

import (
	"cmp"
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

// Root is a value that a Snapshot starts from, besides the globals and the main script's locals.
type Root struct {
	Name  string
	Value lua.LValue
	// Owner, unless it is 0, is the only user of the root.
	Owner int
}

// Snapshot remembers the variables that a script's processes share, and the tables that those reach.
type Snapshot struct {
	table   *lua.LTable
	globals map[lua.LValue]lua.LValue
	inOrder cell // the globals again, which is quicker to compare
	cells   []*cell
	size    int
}

// A cell is one variable or one table, under the name of the nearest variable that leads to it.
type cell struct {
	name  string
	owner int
	// A variable has read, and one value in held. A table has its metatable there, and then its keys and values.
	read  func() lua.LValue
	table *lua.LTable
	held  []lua.LValue
}

// Snapshot takes one while the main fiber is inside a call into Go, and it is valid until that returns.
// It does not look into the tables in skip.
func (vm *VM) Snapshot(main *Fiber, roots []Root, skip map[*lua.LTable]bool) *Snapshot {
	s := &Snapshot{table: vm.L.G.Global, globals: map[lua.LValue]lua.LValue{}}
	s.inOrder = cell{table: s.table, held: []lua.LValue{s.table.Metatable}}
	w := walk{Snapshot: s, vm: vm, skip: skip, found: map[any]*cell{}}
	for f, t := range main.top.calls() {
		w.locals(f, t)
	}
	for key, value := Next(s.table, lua.LNil); !isNil(key); key, value = Next(s.table, key) {
		s.globals[key], s.inOrder.held = value, append(s.inOrder.held, key, value)
		w.reach(Root{Name: key.String(), Value: value})
	}
	for i, file := range []**lua.LUserData{&vm.files.input, &vm.files.output} {
		w.variable(file, Root{Name: "the default file of io." + [...]string{"input", "output"}[i]}, func() lua.LValue { return *file })
	}
	for _, root := range roots {
		w.reach(root)
	}
	for i := 0; i < len(w.queue); i++ {
		w.visit(w.queue[i])
	}
	s.size += len(s.globals) + len(roots)
	return s
}

// A walk goes breadth first, so that a table takes the name of a variable that holds it.
type walk struct {
	*Snapshot
	vm    *VM
	skip  map[*lua.LTable]bool
	found map[any]*cell
	queue []Root
}

func (w *walk) locals(f *frame, t *thread) {
	if f.fn.IsG {
		return
	}
	w.reach(Root{Value: f.fn})
	for n := 1; f.locals+n <= t.registers.top; n++ {
		name, ok := f.fn.LocalName(n, f.pc-1)
		if !ok {
			return
		}
		if register := f.locals + n - 1; !strings.HasPrefix(name, "(") { // those are a loop's own
			w.variable(&t.registers.values[register], Root{Name: name}, func() lua.LValue { return t.registers.values[register] })
		}
	}
}

// A container is a userdata's value that holds a Lua one.
type container interface{ Content() lua.LValue }

func (w *walk) reach(root Root) {
	switch value := root.Value.(type) {
	case *lua.LTable:
		if value != w.table && !w.skip[value] {
			w.queue = append(w.queue, root)
		}
	case *lua.LFunction:
		if !value.IsG {
			w.queue = append(w.queue, root)
		} else if len(value.Upvalues) > 0 {
			w.reach(Root{root.Name, value.Upvalues[0].Value(), root.Owner})
		}
	case *lua.LState:
		if co := w.vm.threadOf(value).coroutine; co != nil {
			w.variable(co, root, func() lua.LValue { return lua.LNumber(co.resumes) })
		}
	case *lua.LUserData:
		if holder, ok := value.Value.(container); ok {
			w.variable(value, root, holder.Content)
		}
	}
}

// claim returns the cell of an object, or nil if this way of reaching it changes nothing.
func (w *walk) claim(object any, by Root) *cell {
	c := w.found[object]
	switch {
	case c == nil:
		c = &cell{name: by.Name, owner: by.Owner}
		w.found[object], w.cells = c, append(w.cells, c)
	case c.owner == 0 || c.owner == by.Owner:
		return nil
	default:
		c.owner = 0
	}
	return c
}

func (w *walk) variable(object any, by Root, read func() lua.LValue) {
	if c := w.claim(object, by); c != nil {
		c.read, c.held = read, []lua.LValue{read()}
		w.size++
		w.reach(Root{c.name, c.held[0], c.owner})
	}
}

func (w *walk) visit(root Root) {
	if fn, ok := root.Value.(*lua.LFunction); ok {
		for i, upvalue := range fn.Upvalues[:min(len(fn.Upvalues), len(fn.Proto.DbgUpvalues))] {
			if upvalue != nil {
				w.variable(upvalue, Root{Name: fn.Proto.DbgUpvalues[i], Owner: root.Owner}, upvalue.Value)
			}
		}
		w.reach(Root{"the environment of a function", fn.Env, root.Owner})
		return
	}
	table := root.Value.(*lua.LTable)
	c := w.claim(table, root)
	if c == nil {
		return
	}
	c.table, c.held = table, append(slices.Grow(c.held[:0], 1+2*len(partsOf(table).array)), table.Metatable)
	for key, value := Next(table, lua.LNil); !isNil(key); key, value = Next(table, key) {
		c.held = append(c.held, key, value)
	}
	w.size += len(c.held)
	for _, value := range c.held {
		w.reach(Root{c.name, value, c.owner})
	}
}

// Size counts the values that it holds, which is what taking and comparing it cost.
func (s *Snapshot) Size() int { return s.size }

// Changed names the variables that no longer hold what they did, in alphabetical order.
// It leaves out those that only the given owner's roots can reach.
func (s *Snapshot) Changed(owner int) (names []string) {
	if s.inOrder.changed() {
		names = s.changedGlobals()
	}
	for _, c := range s.cells {
		if c.owner != owner && c.changed() {
			names = append(names, c.name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (s *Snapshot) changedGlobals() (names []string) {
	for key, value := range s.globals {
		if !same(value, Get(s.table, key)) {
			names = append(names, key.String())
		}
	}
	for key, _ := Next(s.table, lua.LNil); !isNil(key); key, _ = Next(s.table, key) {
		if s.globals[key] == nil {
			names = append(names, key.String())
		}
	}
	return names
}

func (c *cell) changed() bool {
	if c.table == nil {
		return !same(c.held[0], c.read())
	}
	rest := c.held[1:]
	for key, value := Next(c.table, lua.LNil); !isNil(key); key, value = Next(c.table, key) {
		if len(rest) == 0 || rest[0] != key || !same(rest[1], value) {
			return true
		}
		rest = rest[2:]
	}
	return len(rest) > 0 || !same(c.held[0], c.table.Metatable)
}

// same is ==, except that NaN is itself.
func same(a, b lua.LValue) bool {
	x, isNumber := a.(lua.LNumber)
	if y, both := b.(lua.LNumber); isNumber && both {
		return cmp.Compare(x, y) == 0
	}
	return cmp.Or(a, lua.LNil) == cmp.Or(b, lua.LNil)
}
