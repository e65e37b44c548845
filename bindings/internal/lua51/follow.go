package lua51

import (
	"slices"

	lua "github.com/yuin/gopher-lua"
)

// Follow returns a function to call whenever a running entry has moved the run, with the scope of the new place.
// The entry's names then mean what they would in a new entry, so a loop that goes from stop to stop reads each
// stop's variables. The exceptions are the locals typed at the prompt and the globals that have a value,
// which such a loop may be using for itself.
func (vm *VM) Follow(entry *lua.LFunction) (moved func(*Scope)) {
	var globals []string
	for proto := range functionsOf(entry.Proto) {
		for _, name := range namesOf(proto) {
			if usesGlobal(proto, name) && !slices.Contains(globals, name) {
				globals = append(globals, name)
			}
		}
	}
	base, given := entry.Env, entry.Env
	return func(scope *Scope) {
		for i, name := range entry.Proto.DbgUpvalues {
			if kept := vm.kept[name]; kept.typed && kept.cell == entry.Upvalues[i] {
				continue
			}
			if v, found := vm.find(scope, name); found {
				entry.Upvalues[i] = v.share(true)
			} else if entry.Upvalues[i].IsClosed() { // its block has ended
				entry.Upvalues[i] = new(lua.Upvalue)
				entry.Upvalues[i].SetValue(base.RawGetString(name))
			}
		}
		if entry.Env == given { // and not what setfenv has made it
			given = vm.environment(base, globals, scope)
			entry.Env = given
		}
	}
}

// environment stands for base, except that those of the names which it lacks are the scope's variables.
func (vm *VM) environment(base *lua.LTable, names []string, scope *Scope) *lua.LTable {
	cells := map[lua.LValue]*lua.Upvalue{}
	for _, name := range names {
		if base.RawGetString(name) != lua.LNil {
			continue
		}
		if v, found := vm.find(scope, name); found {
			cells[lua.LString(name)] = v.share(true)
		}
	}
	if len(cells) == 0 {
		return base
	}
	env, meta := vm.L.NewTable(), vm.L.NewTable()
	meta.RawSetString("__index", vm.L.NewFunction(func(L *lua.LState) int {
		if cell := cells[L.Get(2)]; cell != nil {
			return push(L, cell.Value())
		}
		return push(L, vm.index(L, base, L.Get(2)))
	}))
	meta.RawSetString("__newindex", vm.L.NewFunction(func(L *lua.LState) int {
		if cell := cells[L.Get(2)]; cell != nil {
			cell.SetValue(L.Get(3))
		} else {
			vm.assign(L, base, L.Get(2), L.Get(3))
		}
		return 0
	}))
	env.Metatable = meta
	return env
}
