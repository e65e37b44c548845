package lua51

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"runtime"
	"runtime/debug"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

// The one gopher-lua that unsafe.go describes. docs/lua.md says how to move to another.
const (
	gopherPath    = "github.com/yuin/gopher-lua"
	gopherVersion = "v1.1.2"
	gopherSum     = "h1:yF/FjE3hD65tBbt0VXLE13HWS9h34fdzJmrWRXwobGA="
)

// Another module's go.mod can choose another gopher-lua, with which weft could give wrong answers.
func init() { //nolint:gochecknoinits // no caller can skip it or recover from it
	build, _ := debug.ReadBuildInfo()
	if err := checkGopherLua(linkedModule(build, gopherSourceFile())); err != nil {
		panic(fmt.Sprintf("weft needs %s %s, unmodified, but %v.\n"+
			"Put this line in the program's go.mod, and refresh any vendor folder:\n"+
			"replace %[1]s => %[1]s %[2]s", gopherPath, gopherVersion, err))
	}
}

// checkGopherLua takes what is known of the linked module: it may lack a checksum, or be nil.
func checkGopherLua(linked *debug.Module) (err error) {
	if err := checkVersion(linked); err != nil {
		return err
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("checking this program's copy ended in a panic: %v", cause)
		}
	}()
	if err := checkLayouts(mirrors()); err != nil {
		return err
	}
	if linked != nil && linked.Sum == gopherSum {
		return nil
	}
	return checkInstructions()
}

// linkedModule is the module that stands for gopher-lua in this program, or nil if nothing says.
// A test binary lists no modules, but a source file in the module cache has the version in its path.
func linkedModule(build *debug.BuildInfo, sourceFile string) *debug.Module {
	if build != nil {
		for _, module := range build.Deps {
			switch {
			case module.Path != gopherPath:
			case module.Replace != nil:
				return module.Replace
			default:
				return module
			}
		}
	}
	if found := regexp.MustCompile(`/gopher-lua@(v[^/]+)/[^/]+$`).FindStringSubmatch(sourceFile); found != nil {
		return &debug.Module{Path: gopherPath, Version: found[1]}
	}
	return nil
}

func gopherSourceFile() (file string) {
	entry := reflect.ValueOf(lua.NewState).Pointer()
	if fn := runtime.FuncForPC(entry); fn != nil {
		file, _ = fn.FileLine(entry)
	}
	return file
}

func checkVersion(linked *debug.Module) error {
	switch {
	case linked == nil:
	case linked.Version == "" || linked.Version == "(devel)":
		return fmt.Errorf("this program was built with a local copy (%s), which has no version to check", linked.Path)
	case linked.Path != gopherPath || linked.Version != gopherVersion:
		return fmt.Errorf("this program was built with %s %s", linked.Path, linked.Version)
	case linked.Sum != "" && linked.Sum != gopherSum:
		return fmt.Errorf("this program's copy has the checksum %s", linked.Sum)
	}
	return nil
}

// mirror pairs a structure of unsafe.go with the private one that it stands for.
type mirror struct {
	ours, theirs reflect.Type
	fields       string // their name for each of our named fields
}

func mirrors() []mirror {
	L := lua.NewState(lua.Options{SkipOpenLibs: true, MinimizeStackMemory: true, RegistrySize: 128})
	defer L.Close()
	state := reflect.ValueOf(L).Elem()
	return []mirror{
		{reflect.TypeFor[stateParts](), state.Type(), "reg stack currentFrame hasErrorFunc mainLoop ctx"},
		{reflect.TypeFor[frame](), state.FieldByName("currentFrame").Type().Elem(), "Idx Fn Parent Pc Base LocalBase ReturnBase NArgs NRet TailCall"},
		{reflect.TypeFor[registers](), state.FieldByName("reg").Type().Elem(), "array top growBy maxSize handler"},
		{reflect.TypeFor[callStack](), state.FieldByName("stack").Elem().Type().Elem(), "segments segIdx segSp"},
		{reflect.TypeFor[tableParts](), reflect.TypeFor[lua.LTable](), "array dict strdict keys k2i"},
		{reflect.TypeFor[protoParts](), reflect.TypeFor[lua.FunctionProto](), "stringConstants"},
	}
}

func checkLayouts(mirrors []mirror) error {
	for _, m := range mirrors {
		if m.ours.Size() != m.theirs.Size() {
			return fmt.Errorf("%v has another size in this program's copy", m.theirs)
		}
		names := strings.Fields(m.fields)
		for field := range m.ours.Fields() {
			if field.Name == "_" {
				continue
			}
			if twin, found := m.theirs.FieldByName(names[0]); !found || twin.Offset != field.Offset || twin.Type.Size() != field.Type.Size() {
				return fmt.Errorf("%v.%s has moved or changed in this program's copy", m.theirs, names[0])
			}
			names = names[1:]
		}
	}
	return nil
}

// selfTest runs every instruction that interpret hands to gopher-lua, and parks. It returns its results
// unjudged, since a comparison may be what is wrong.
const (
	selfTest = `
local out, park = {}, ...
local function put(...) for i = 1, select("#", ...) do out[#out + 1] = tostring((select(i, ...))) end end
local one, two, a, b, none = 1, 2, "a", "b"
put(one < two, two < two, two < one, one <= two, two <= two, two <= one, a < b, b <= a, one == two, a == "a", a < a, a <= a)
put(not one, not none, -two, none or a, one and b, none)
local object = setmetatable({}, {
	__add = function() return "+" end, __sub = function() return "-" end,
	__mul = function() return "*" end, __div = function() return "/" end,
	__index = function(_, key) return function() return key end end,
})
put(object + 1, object - 1, object * 1, object / 1, object.field(), object:method())
local function reverse(x, ...) if ... then return reverse(...), x end return x end
local function tail(...) return reverse(...) end
local list = { 7, 8, tail(1, 2) }
list.name, global = a, b
put(list.name, global, absent, unpack(list))
local closures = {}
for i = 3, 1, -2 do closures[#closures + 1] = function() return i end end
for _, closure in ipairs(closures) do put(closure()) end
put(coroutine.wrap(function(x) coroutine.yield(x, b) end)(a))
put(one, (function() return park(a) end)())
return table.concat(out, " ")`

	selfTestResults = "true false false true true false true false false true false true " +
		"false true -2 a b nil + - * / field method a b nil 7 8 2 1 3 1 a b 1 true"
)

// checkInstructions is for a copy that no checksum vouches for, such as a vendored one.
func checkInstructions() error {
	for _, run := range &instructions {
		if run == nil {
			return errors.New("this program's copy lacks the table of instructions")
		}
	}
	switch results, err := runSelfTest(New(Config{})); {
	case err != nil:
		return fmt.Errorf("this program's copy fails a self-test: %w", err)
	case len(results) != 1 || results[0] != lua.LString(selfTestResults):
		return errors.New("this program's copy gives wrong results in a self-test")
	}
	return nil
}

func runSelfTest(vm *VM) ([]lua.LValue, error) {
	chunk, err := vm.Load(selfTest, "self-test")
	if err != nil {
		return nil, err
	}
	var sleeper *lua.LState
	park := vm.L.NewFunction(func(L *lua.LState) int {
		if sleeper = L; !CanPark(L) {
			vm.fail(L, "cannot park")
		}
		return Parked
	})
	results, parked, err := vm.NewFiber().Start(chunk, park)
	if parked {
		results, _, err = Continue(sleeper, nil, func() int { return push(sleeper, lua.LTrue) })
	}
	return results, err
}
