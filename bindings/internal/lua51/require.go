package lua51

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/afero"
	lua "github.com/yuin/gopher-lua"

	"weft/bindings/internal/lua51/codegen"
)

func (vm *VM) loadFunctions(packages, loaded *lua.LTable) []entry {
	loading := map[string]*thread{}
	return []entry{
		{"dofile", vm.doFile},
		{"load", vm.loadPieces},
		{"loadfile", func(L *lua.LState) int {
			fn, err := vm.loadFile(L, vm.Files(), vm.optString(L, 1, ""))
			return loadOutcome(L, fn, err)
		}},
		{"loadstring", vm.loadString},
		{"module", func(L *lua.LState) int { return vm.module(L, loaded) }},
		{"require", func(L *lua.LState) int { return vm.require(L, packages, loaded, loading) }},
	}
}

func loadOutcome(L *lua.LState, fn *lua.LFunction, err error) int {
	if err != nil {
		return push(L, lua.LNil, lua.LString(err.Error()))
	}
	return push(L, fn)
}

func (vm *VM) loadString(L *lua.LState) int {
	source := vm.checkString(L, 1)
	fn, err := vm.loadText(L, source, vm.optString(L, 2, source))
	return loadOutcome(L, fn, err)
}

func (vm *VM) loadPieces(L *lua.LState) int {
	reader, name := vm.checkFunction(L, 1), vm.optString(L, 2, "=(load)")
	source := &builder{vm: vm, L: L}
	for {
		vm.poll(L)
		results, err := vm.threadOf(L).fiber.Call(reader)
		if failed, ok := errors.AsType[*Error](err); ok {
			return push(L, lua.LNil, failed.Value)
		} else if err != nil {
			vm.Abort(L, err)
		}
		if len(results) == 0 || results[0] == lua.LNil || results[0] == lua.LString("") {
			fn, err := vm.loadText(L, string(source.value()), name)
			return loadOutcome(L, fn, err)
		}
		text, ok := asString(results[0])
		if !ok {
			return push(L, lua.LNil, lua.LString("reader function must return a string"))
		}
		source.add(text)
	}
}

// fileError is a file of source that could not be read.
type fileError struct {
	name  string
	cause error
}

func (e *fileError) Error() string { return "cannot open " + describeFileError(e.name, e.cause) }
func (e *fileError) Unwrap() error { return e.cause }

// loadFile compiles a file, or with no name the standard input.
func (vm *VM) loadFile(L *lua.LState, fsys afero.Fs, name string) (*lua.LFunction, error) {
	f, origin := vm.files.stdin, "=stdin"
	if name != "" {
		origin = "@" + name
		var err error
		if f, err = vm.openIn(fsys, name, os.O_RDONLY); err != nil {
			return nil, &fileError{name, err}
		}
		defer func() { _ = f.close() }() // nothing was written
	}
	source, err := vm.readUpTo(L, f, math.MaxInt)
	if err != nil {
		return nil, &fileError{f.name, err}
	}
	vm.Reserve(L, (ReadingCost-1)*len(source))
	return vm.loadProgram(L, string(source), origin, codegen.Outside{})
}

func (vm *VM) doFile(L *lua.LState) int {
	fn, err := vm.loadFile(L, vm.Files(), vm.optString(L, 1, ""))
	if err != nil {
		vm.Raise(L, err)
	}
	L.SetTop(0)
	L.Push(fn)
	L.Call(0, lua.MultRet)
	return L.GetTop()
}

func (vm *VM) packageLibrary(loaded *lua.LTable) *lua.LTable {
	loaders := vm.L.CreateTable(2, 0)
	packages := vm.library([]entry{{"loadlib", refuseLibrary}, {"seeall", vm.seeAll}}, map[string]lua.LValue{
		"config": lua.LString(string(filepath.Separator) + "\n;\n?\n!\n-"), "cpath": lua.LString(""),
		"loaded": loaded, "loaders": loaders, "path": lua.LString(vm.searchPath()), "preload": vm.L.CreateTable(0, 1),
	})
	loaders.Append(vm.L.NewFunction(func(L *lua.LState) int {
		name := vm.checkString(L, 1)
		if loader := L.GetField(packages.RawGetString("preload"), name); loader != lua.LNil {
			return push(L, loader)
		}
		return push(L, lua.LString("\n\tno field package.preload['"+name+"']"))
	}))
	loaders.Append(vm.L.NewFunction(func(L *lua.LState) int { return vm.searchFiles(L, packages) }))
	return packages
}

func refuseLibrary(L *lua.LState) int {
	return push(L, lua.LNil, lua.LString("weft cannot load C libraries"), lua.LString("absent"))
}

// searchPath is LUA_PATH, in which ";;" stands for the default.
func (vm *VM) searchPath() string {
	const standard = "./?.lua;./?/init.lua"
	if path, set := vm.config.LookupEnv("LUA_PATH"); set {
		return strings.ReplaceAll(path, ";;", ";"+standard+";")
	}
	return standard
}

// searchFiles looks beside the script, then among the embedded modules, then along package.path.
func (vm *VM) searchFiles(L *lua.LState, packages *lua.LTable) int {
	name := vm.checkString(L, 1)
	relative := strings.ReplaceAll(name, ".", "/")
	templates, ok := asString(packages.RawGetString("path"))
	if !ok {
		vm.fail(L, "'package.path' must be a string")
	}
	var tried strings.Builder
	found := func(path string, fn *lua.LFunction, err error) bool {
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.EISDIR) {
			tried.WriteString("\n\tno file '" + path + "'")
			return false
		}
		if err != nil {
			vm.fail(L, "error loading module '%s' from file '%s':\n\t%v", name, path, err)
		}
		L.Push(fn)
		return true
	}
	in := func(fsys afero.Fs, path string) bool {
		fn, err := vm.loadFile(L, fsys, path)
		return found(path, fn, err)
	}
	beside := filepath.Join(vm.scriptDir, relative)
	if vm.scriptDir != "" && (in(vm.config.FS, beside+".lua") || in(vm.config.FS, filepath.Join(beside, "init.lua"))) {
		return 1
	}
	if vm.config.Modules != nil {
		if source, err := fs.ReadFile(vm.config.Modules, relative+".lua"); err == nil {
			fn, err := vm.Load(string(source), relative+".lua")
			vm.builtIn[relative+".lua"] = found(relative+".lua", fn, err)
			return 1
		}
	}
	for template := range strings.SplitSeq(templates, ";") {
		if template != "" && in(vm.Files(), strings.ReplaceAll(template, "?", relative)) {
			return 1
		}
	}
	return push(L, lua.LString(tried.String()))
}

func (vm *VM) require(L *lua.LState, packages, loaded *lua.LTable, loading map[string]*thread) int {
	name := vm.checkString(L, 1)
	if module := loaded.RawGetString(name); lua.LVAsBool(module) {
		return push(L, module)
	}
	if other := loading[name]; other != nil && other.fiber == vm.threadOf(L).fiber {
		vm.fail(L, "loop loading module '%s'", name)
	} else if other != nil {
		vm.fail(L, "module '%s' is still being loaded by another process", name)
	}
	loader := vm.findLoader(L, packages, name)
	loading[name] = vm.threadOf(L)
	defer delete(loading, name) // after an error, the prompt can try the mended file
	if module := call(L, loader, lua.LString(name)); module != lua.LNil {
		loaded.RawSetString(name, module)
	} else if loaded.RawGetString(name) == lua.LNil {
		loaded.RawSetString(name, lua.LTrue)
	}
	vm.lookups.forget(name)
	return push(L, loaded.RawGetString(name))
}

func (vm *VM) findLoader(L *lua.LState, packages *lua.LTable, name string) lua.LValue {
	loaders, ok := packages.RawGetString("loaders").(*lua.LTable)
	if !ok {
		vm.fail(L, "'package.loaders' must be a table")
	}
	var tried strings.Builder
	for i := 1; At(loaders, i) != lua.LNil; i++ {
		answer := call(L, At(loaders, i), lua.LString(name))
		if answer.Type() == lua.LTFunction {
			return answer
		}
		tried.WriteString(lua.LVAsString(answer))
	}
	vm.fail(L, "module '%s' not found:%s", name, tried.String())
	return nil
}

func (vm *VM) module(L *lua.LState, loaded *lua.LTable) int {
	name := vm.checkString(L, 1)
	module, ok := loaded.RawGetString(name).(*lua.LTable)
	if !ok {
		module = vm.L.G.Global
		for part := range strings.SplitSeq(name, ".") {
			if module.RawGetString(part) == lua.LNil {
				module.RawSetString(part, L.CreateTable(0, 8))
			}
			if module, ok = module.RawGetString(part).(*lua.LTable); !ok {
				vm.fail(L, "name conflict for module '%s'", name)
			}
		}
		loaded.RawSetString(name, module)
	}
	if module.RawGetString("_NAME") == lua.LNil {
		prefix := name[:strings.LastIndex(name, ".")+1]
		fill(module, map[string]lua.LValue{"_M": module, "_NAME": lua.LString(name), "_PACKAGE": lua.LString(prefix)})
	}
	vm.ForgetLookups()
	caller, _ := vm.threadOf(L).level(1)
	if caller == nil || caller.fn.IsG {
		vm.fail(L, "'module' not called from a Lua function")
		return 0
	}
	caller.fn.Env = module
	for i := 2; i <= L.GetTop(); i++ {
		call(L, L.Get(i), module)
	}
	return 0
}

func (vm *VM) seeAll(L *lua.LState) int {
	module := vm.checkTable(L, 1)
	if module.Metatable == lua.LNil {
		module.Metatable = L.CreateTable(0, 1)
	}
	L.SetField(module.Metatable, "__index", vm.L.G.Global)
	vm.lookups.forget("__index")
	return 0
}
