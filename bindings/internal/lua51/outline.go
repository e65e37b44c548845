package lua51

import (
	"slices"

	lua "github.com/yuin/gopher-lua"

	"weft/bindings/internal/lua51/codegen"
)

// ReadsGlobal reports whether a loaded chunk, or a function in it, has code to read one of the globals.
// If the chunk can get at the table of globals, a field or a string of that name counts too, as in _G.name.
func ReadsGlobal(chunk *lua.LFunction, names ...string) bool {
	read, mentioned := map[string]bool{}, map[string]bool{}
	for pending := []*lua.FunctionProto{chunk.Proto}; len(pending) > 0; pending = pending[1:] {
		proto := pending[0]
		for _, word := range proto.Code {
			if codegen.Opcode(word) == lua.OP_GETGLOBAL {
				read[namesOf(proto)[codegen.Wide(word)]] = true
			}
		}
		for _, name := range namesOf(proto) {
			mentioned[name] = true
		}
		for _, constant := range proto.Constants {
			if text, ok := constant.(lua.LString); ok {
				mentioned[string(text)] = true
			}
		}
		pending = append(pending, proto.FunctionPrototypes...)
	}
	indirect := mentioned["_G"] || mentioned["getfenv"]
	return slices.ContainsFunc(names, func(name string) bool { return read[name] || indirect && mentioned[name] })
}

// AssignsGlobal reports whether a loaded chunk has code to set a global, outside its functions.
func AssignsGlobal(chunk *lua.LFunction, name string) bool {
	return slices.ContainsFunc(chunk.Proto.Code, func(word uint32) bool {
		return codegen.Opcode(word) == lua.OP_SETGLOBAL && namesOf(chunk.Proto)[codegen.Wide(word)] == name
	})
}

// DeclaresLocal reports whether source is valid and declares a local outside any block or function.
func DeclaresLocal(source string) bool { return len(topLocals(source)) > 0 }

// Parses reports whether source has the syntax of a chunk.
func Parses(source string) bool {
	_, _, err := parseSource(source, "")
	return err == nil
}

// MayReturn reports whether a loaded chunk has a return statement outside its functions.
func MayReturn(chunk *lua.LFunction) bool {
	code := chunk.Proto.Code
	return slices.ContainsFunc(code[:len(code)-1], func(word uint32) bool { return codegen.Opcode(word) == lua.OP_RETURN })
}
