package lua51

import (
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"weft/bindings/internal/lua51/number"
)

// entry is a library function.
type entry struct {
	name string
	fn   lua.LGFunction
}

// library makes a table whose keys are in alphabetical order.
func (vm *VM) library(entries []entry, constants ...map[string]lua.LValue) *lua.LTable {
	members := vm.members(entries)
	for _, more := range constants {
		maps.Copy(members, more)
	}
	return fill(vm.L.CreateTable(0, len(members)), members)
}

func (vm *VM) members(entries []entry) map[string]lua.LValue {
	members := make(map[string]lua.LValue, len(entries))
	for _, e := range entries {
		members[e.name] = vm.L.NewFunction(e.fn)
	}
	return members
}

func fill(t *lua.LTable, members map[string]lua.LValue) *lua.LTable {
	for _, name := range slices.Sorted(maps.Keys(members)) {
		t.RawSetString(name, members[name])
	}
	return t
}

func (vm *VM) openLibraries() {
	loaded := vm.L.CreateTable(0, 16)
	libraries := map[string]lua.LValue{
		"_G": vm.L.G.Global, "bit32": vm.bitLibrary(), "coroutine": vm.coroutineLibrary(), "debug": vm.debugLibrary(loaded),
		"io": vm.ioLibrary(), "math": vm.mathLibrary(), "os": vm.osLibrary(),
		"string": vm.stringLibrary(), "table": vm.tableLibrary(),
	}
	packages := vm.packageLibrary(loaded)
	libraries["package"] = packages
	fill(loaded, libraries)

	globals := vm.members(append(vm.baseFunctions(), vm.loadFunctions(packages, loaded)...))
	maps.Copy(globals, libraries)
	vm.addIterators(globals)
	globals["_VERSION"] = lua.LString("Lua 5.1")
	fill(vm.L.G.Global, globals)
}

func (vm *VM) baseFunctions() []entry {
	return []entry{
		{"assert", vm.assert},
		{"collectgarbage", vm.collectGarbage},
		{"error", vm.raiseValue},
		{"gcinfo", func(L *lua.LState) int { return push(L, lua.LNumber(0)) }},
		{"getfenv", vm.getfenv},
		{"getmetatable", func(L *lua.LState) int { return push(L, L.GetMetatable(vm.checkAny(L, 1))) }},
		{"newproxy", vm.newProxy},
		{"pcall", vm.pcall},
		{"print", vm.print},
		{"rawequal", func(L *lua.LState) int { return push(L, lua.LBool(vm.checkAny(L, 1) == vm.checkAny(L, 2))) }},
		{"rawget", func(L *lua.LState) int { return push(L, Get(vm.checkTable(L, 1), vm.checkAny(L, 2))) }},
		{"rawset", vm.rawSet},
		{"select", vm.selectValues},
		{"setfenv", vm.setfenv},
		{"setmetatable", vm.setMetatable},
		{"tonumber", vm.toNumber},
		{"tostring", func(L *lua.LState) int { return push(L, vm.toValue(L, vm.checkAny(L, 1))) }},
		{"type", vm.typeName()},
		{"unpack", vm.unpack},
		{"xpcall", vm.xpcall},
	}
}

func (vm *VM) typeName() lua.LGFunction {
	var names [lua.LTChannel + 1]lua.LValue // boxed once
	for kind := range names {
		names[kind] = lua.LString(lua.LValueType(kind).String())
	}
	return func(L *lua.LState) int { return push(L, names[vm.checkAny(L, 1).Type()]) }
}

func (vm *VM) addIterators(globals map[string]lua.LValue) {
	nextEntry := vm.L.NewFunction(func(L *lua.LState) int {
		key, value := Next(vm.checkTable(L, 1), L.Get(2))
		if key == lua.LNil {
			return push(L, key)
		}
		return push(L, key, value)
	})
	nextItem := vm.L.NewFunction(func(L *lua.LState) int {
		i := vm.checkInt(L, 2) + 1
		if v := At(vm.checkTable(L, 1), i); v != lua.LNil {
			return push(L, vm.computed(float64(i)), v)
		}
		return 0
	})
	globals["next"] = nextEntry
	globals["pairs"] = vm.L.NewFunction(func(L *lua.LState) int {
		t := vm.checkTable(L, 1)
		partsOf(t).compact()
		return push(L, nextEntry, t, lua.LNil)
	})
	globals["ipairs"] = vm.L.NewFunction(func(L *lua.LState) int {
		return push(L, nextItem, vm.checkTable(L, 1), lua.LNumber(0))
	})
}

func (vm *VM) assert(L *lua.LState) int {
	if lua.LVIsFalse(vm.checkAny(L, 1)) {
		vm.fail(L, "%s", vm.optString(L, 2, "assertion failed!"))
	}
	return L.GetTop()
}

// collectGarbage reports no figure, since Go's would differ from run to run.
func (vm *VM) collectGarbage(L *lua.LState) int {
	switch option := vm.optString(L, 1, "collect"); option {
	case "step":
		return push(L, lua.LTrue)
	case "collect", "count", "stop", "restart", "setpause", "setstepmul":
	default:
		vm.badArgument(L, 1, "invalid option '"+option+"'")
	}
	return push(L, lua.LNumber(0))
}

func (vm *VM) newProxy(L *lua.LState) int {
	proxy := L.NewUserData()
	if model, ok := L.Get(1).(*lua.LUserData); ok && model.Value == nil {
		proxy.Metatable = model.Metatable
	} else if L.Get(1) == lua.LTrue {
		proxy.Metatable = L.CreateTable(0, 1)
	} else if lua.LVAsBool(L.Get(1)) {
		vm.badArgument(L, 1, "boolean or proxy expected")
	}
	return push(L, proxy)
}

func (vm *VM) print(L *lua.LState) int {
	line := &builder{vm: vm, L: L}
	for i := 1; i <= L.GetTop(); i++ {
		if i > 1 {
			line.add("\t")
		}
		line.add(vm.printed(L, L.Get(i)))
	}
	line.add("\n")
	if _, err := io.WriteString(vm.config.Stdout, string(line.value())); err != nil {
		vm.fail(L, "cannot print: %v", err)
	}
	return 0
}

// printed converts a value with the global tostring, if a script has replaced that.
func (vm *VM) printed(L *lua.LState, v lua.LValue) string {
	convert, _ := (*vm.globalsSlot(L)).RawGetString("tostring").(*lua.LFunction)
	if convert == nil || convert.IsG {
		return vm.ToString(L, v)
	}
	text, ok := asString(call(L, convert, v))
	if !ok {
		vm.fail(L, "'tostring' must return a string to 'print'")
	}
	return text
}

func (vm *VM) rawSet(L *lua.LState) int {
	t := vm.checkTable(L, 1)
	vm.setEntry(L, t, vm.checkAny(L, 2), vm.checkAny(L, 3))
	return push(L, t)
}

func (vm *VM) selectValues(L *lua.LState) int {
	count := L.GetTop() - 1
	if s, ok := L.Get(1).(lua.LString); ok && strings.HasPrefix(string(s), "#") {
		return push(L, lua.LNumber(count))
	}
	n := vm.checkInt(L, 1)
	if n < 0 {
		n += count + 1
	}
	if n < 1 {
		vm.badArgument(L, 1, "index out of range")
	}
	return max(count-n+1, 0)
}

func (vm *VM) setMetatable(L *lua.LState) int {
	t, meta := vm.checkTable(L, 1), L.Get(2)
	if L.GetTop() < 2 || meta != lua.LNil && meta.Type() != lua.LTTable {
		vm.badArgument(L, 2, "nil or table expected")
	}
	if vm.metamethod(t, "__metatable") != lua.LNil {
		vm.fail(L, "cannot change a protected metatable")
	}
	t.Metatable = meta
	return push(L, t)
}

func (vm *VM) toNumber(L *lua.LState) int {
	base := vm.optInt(L, 2, 10)
	if base == 10 {
		if x, ok := asNumber(vm.checkAny(L, 1)); ok {
			return push(L, lua.LNumber(x))
		}
		return push(L, lua.LNil)
	}
	digits := strings.Trim(vm.checkString(L, 1), number.Space)
	if base < 2 || base > 36 {
		vm.badArgument(L, 2, "base out of range")
	}
	sign := 1.0
	if strings.HasPrefix(digits, "-") {
		sign = -1
	}
	if sign < 0 || strings.HasPrefix(digits, "+") {
		digits = digits[1:]
	}
	if base == 16 {
		digits = strings.TrimPrefix(strings.ToLower(digits), "0x")
	}
	n, err := strconv.ParseUint(digits, base, 64)
	if err != nil && n == 0 { // one that is too large gives the largest, as in C
		return push(L, lua.LNil)
	}
	return push(L, lua.LNumber(sign*float64(n)))
}

func (vm *VM) unpack(L *lua.LState) int {
	t := vm.checkTable(L, 1)
	first, last := vm.optInt(L, 2, 1), vm.optInt(L, 3, Len(t))
	count := max(last-first+1, 0)
	if count > maxResults {
		vm.fail(L, "too many results to unpack")
	}
	makeRoom(L, count)
	for i := first; i <= last; i++ {
		L.Push(At(t, i))
	}
	return count
}
