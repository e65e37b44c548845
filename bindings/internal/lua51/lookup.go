package lua51

import (
	lua "github.com/yuin/gopher-lua"

	"weft/bindings/internal/lua51/codegen"
)

// lookups remembers the last global or Go function found under each name, and where metatables send
// a search, since hashing the names again would take a fifth of a process's time.
//
// Whatever replaces a named entry in a table that a script has seen must call forget.
type lookups struct {
	byName [256]lookup
	heirs  [8]heir
	misses uint // in heirs, whose oldest entry each one replaces
}

// heir is a metatable and its __index, or nil if that is no table.
type heir struct{ meta, table *lua.LTable }

type lookup struct {
	owner *lua.LTable
	value lua.LValue
	// turn counts the names that have had this place, so that a site need not compare its own with the last.
	turn uint64
	name string
}

// site is a name of a global or a field in one function.
type site struct {
	slot *lookup
	turn uint64 // the slot's, when it last had this name
	heir *heir  // where it last found a handle's metatable
	name string
}

// sites has one for each of a function's names. A prototype has no field for it, so it follows the constants.
type sites struct {
	list []site
	// paired has, at its place in the code, the site of an instruction that can run as a part of the one before.
	paired []*site
}

func (*sites) String() string       { return "sites" }
func (*sites) Type() lua.LValueType { return lua.LTUserData }

// addSites readies a compiled chunk to run.
func (l *lookups) addSites(chunk *lua.FunctionProto) {
	for proto := range functionsOf(chunk) {
		list := make([]site, len(namesOf(proto)))
		for i, name := range namesOf(proto) {
			list[i] = site{slot: l.place(name), heir: &l.heirs[0], name: name}
		}
		proto.Constants = append(proto.Constants, &sites{list: list, paired: make([]*site, len(proto.Code))})
		findPairs(proto)
	}
}

// findPairs looks for a field of a global, as in sim.sleep, or a method of an upvalue, as in ch:send. A trap parts a pair.
func findPairs(proto *lua.FunctionProto) {
	s := sitesOf(proto)
	for pc := 1; pc < len(s.paired); pc++ {
		load, word := proto.Code[pc-1], proto.Code[pc]
		_, named := codegen.Constant(codegen.Second(word))
		inPlace := codegen.First(word) == codegen.Target(load) && codegen.Target(word) == codegen.Target(load)
		s.paired[pc] = nil
		switch [2]int{codegen.Opcode(load), codegen.Opcode(word)} {
		case [2]int{lua.OP_GETGLOBAL, lua.OP_GETTABLEKS}, [2]int{lua.OP_GETUPVAL, lua.OP_SELF}:
			if named && inPlace {
				s.paired[pc] = s.named(codegen.Second(word))
			}
		}
	}
}

func sitesOf(proto *lua.FunctionProto) *sites {
	return proto.Constants[len(proto.Constants)-1].(*sites)
}

// named is the site of an operand that names a field.
func (s *sites) named(operand int) *site {
	i, _ := codegen.Constant(operand)
	return &s.list[i]
}

func (l *lookups) place(name string) *lookup {
	if name == "" {
		return &l.byName[0]
	}
	return &l.byName[name[0]*29+name[len(name)-1]*5+name[len(name)/2]+uint8(len(name))<<4]
}

// knows reports whether the site's slot has its entry of owner.
func (s *site) knows(owner *lua.LTable) bool { return s.slot.owner == owner && s.slot.turn == s.turn }

// knowsField reports whether owner is a table, and the site's slot has its entry.
func (s *site) knowsField(owner lua.LValue) bool {
	table, ok := owner.(*lua.LTable)
	return ok && s.knows(table)
}

// knowsMethod reports whether owner is a handle, and the site's slot has its method.
func (s *site) knowsMethod(owner lua.LValue) bool {
	handle, ok := owner.(*lua.LUserData)
	if !ok {
		return false
	}
	meta, ok := handle.Metatable.(*lua.LTable)
	return ok && meta == s.heir.meta && s.heir.table != nil && s.knows(s.heir.table)
}

func (s *site) remember(owner *lua.LTable, value lua.LValue) {
	e := s.slot
	if e.name != s.name || e.turn == 0 {
		e.name = s.name
		e.turn++
	}
	e.owner, e.value, s.turn = owner, value, e.turn
}

// learnGlobal reports false if env itself has no such entry.
func (s *site) learnGlobal(env *lua.LTable) bool {
	value := partsOf(env).byString[s.name]
	if value != nil {
		s.remember(env, value)
	}
	return value != nil
}

// field finds a field of a table or a method of a handle, also in the tables that they inherit from.
// It returns Go's nil if that takes more.
func (l *lookups) field(owner lua.LValue, s *site) lua.LValue {
	table, ok := owner.(*lua.LTable)
	if !ok {
		handle, ok := owner.(*lua.LUserData)
		if !ok {
			return nil
		}
		found := l.heirOf(handle.Metatable)
		if found == nil || found.table == nil {
			return nil
		}
		s.heir, table = found, found.table
	}
	if s.knows(table) {
		return s.slot.value
	}
	return l.search(table, s)
}

func (l *lookups) search(table *lua.LTable, s *site) lua.LValue {
	const longestChain = 4
	for range longestChain {
		if value := partsOf(table).byString[s.name]; value != nil {
			if fn, ok := value.(*lua.LFunction); ok && fn.IsG {
				s.remember(table, value)
			}
			return value
		}
		if isNil(table.Metatable) {
			return lua.LNil
		}
		found := l.heirOf(table.Metatable)
		if found == nil || found.table == nil {
			break
		}
		table = found.table
	}
	return nil
}

// heirOf returns nil if there is no metatable.
func (l *lookups) heirOf(metatable lua.LValue) *heir {
	meta, ok := metatable.(*lua.LTable)
	if !ok {
		return nil
	}
	for i := range l.heirs {
		if e := &l.heirs[i]; e.meta == meta {
			return e
		}
	}
	e := &l.heirs[l.misses%uint(len(l.heirs))]
	l.misses++
	e.meta = meta
	e.table, _ = partsOf(meta).byString["__index"].(*lua.LTable)
	return e
}

// replace gives a new value to a field that a table has. If it reports false, the caller must make the assignment.
func (l *lookups) replace(owner lua.LValue, s *site, value lua.LValue) (done bool) {
	table, ok := owner.(*lua.LTable)
	if !ok || isNil(value) || s.name == "__index" || partsOf(table).byString[s.name] == nil {
		l.forget(s.name)
		return false
	}
	if partsOf(table).byString[s.name] = value; s.slot.owner == table {
		s.slot.clear()
	}
	return true
}

func (e *lookup) clear() { e.owner, e.value = nil, nil }

// forget drops what is known of a name, in any table.
func (l *lookups) forget(name string) {
	if e := l.place(name); e.owner != nil {
		e.clear()
	}
	if name == "__index" {
		clear(l.heirs[:])
	}
}

// ForgetLookups lets go of the values that the interpreter remembers, which could keep an old world alive.
func (vm *VM) ForgetLookups() {
	for i := range vm.lookups.byName {
		vm.lookups.byName[i].clear()
	}
	clear(vm.lookups.heirs[:])
}
