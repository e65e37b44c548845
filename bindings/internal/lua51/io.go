package lua51

import (
	"bufio"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/afero/mem"
	lua "github.com/yuin/gopher-lua"
)

func (vm *VM) ioLibrary() *lua.LTable {
	files := &vm.files
	files.metatable = vm.fileMetatable()
	files.stdin = &file{name: "stdin", reader: bufio.NewReader(vm.config.Stdin), shared: true}
	files.input = vm.fileValue(files.stdin)
	files.output = vm.fileValue(&file{name: "stdout", writer: vm.config.Stdout})
	return vm.library([]entry{
		{"close", func(L *lua.LState) int {
			if L.GetTop() == 0 {
				L.Push(files.output)
			}
			return vm.closeFile(L)
		}},
		{"flush", func(L *lua.LState) int { return outcome(L, "", vm.defaultFile(L, files.output, "output").flush()) }},
		{"input", func(L *lua.LState) int { return vm.chooseDefault(L, &files.input, "r") }},
		{"lines", func(L *lua.LState) int {
			if L.Get(1) == lua.LNil {
				return vm.lines(L, vm.defaultFile(L, files.input, "input"), false)
			}
			return vm.lines(L, vm.mustOpen(L, os.O_RDONLY), true)
		}},
		{"open", vm.ioOpen},
		{"output", func(L *lua.LState) int { return vm.chooseDefault(L, &files.output, "w") }},
		{"popen", vm.refuseProgram},
		{"read", func(L *lua.LState) int { return vm.read(L, vm.defaultFile(L, files.input, "input"), 1) }},
		{"tmpfile", func(L *lua.LState) int {
			f := vm.temporary(L)
			f.afterClose = func() error { return vm.config.FS.RemoveAll(f.name) } // it may be gone already
			return push(L, vm.fileValue(f))
		}},
		{"type", vm.ioType},
		{"write", func(L *lua.LState) int { return vm.write(L, vm.defaultFile(L, files.output, "output"), 1) }},
	}, map[string]lua.LValue{
		"stdin": files.input, "stdout": files.output,
		"stderr": vm.fileValue(&file{name: "stderr", writer: vm.config.Stderr}),
	})
}

func (vm *VM) fileMetatable() *lua.LTable {
	methods := vm.library([]entry{
		{"__tostring", func(L *lua.LState) int {
			if f := asFile(L.Get(1)); f == nil || f.closed {
				return push(L, lua.LString("file (closed)"))
			}
			return push(L, lua.LString(fmt.Sprintf("file (0x%08x)", vm.serials.of(L.Get(1)))))
		}},
		{"close", vm.closeFile},
		{"flush", func(L *lua.LState) int { return outcome(L, "", vm.checkFile(L).flush()) }},
		{"lines", func(L *lua.LState) int { return vm.lines(L, vm.checkFile(L), false) }},
		{"read", func(L *lua.LState) int { return vm.read(L, vm.checkFile(L), 2) }},
		{"seek", vm.seek},
		{"setvbuf", func(L *lua.LState) int {
			f := vm.checkFile(L)
			f.unbuffered = vm.checkOption(L, 2, "", "full", "line", "no") > 0
			return outcome(L, "", f.flush())
		}},
		{"write", func(L *lua.LState) int { return vm.write(L, vm.checkFile(L), 2) }},
	})
	methods.RawSetString("__index", methods)
	return methods
}

func (vm *VM) checkOption(L *lua.LState, n int, fallback string, options ...string) int {
	option := vm.optString(L, n, fallback)
	i := slices.Index(options, option)
	if i < 0 {
		vm.badArgument(L, n, "invalid option '"+option+"'")
	}
	return i
}

func (vm *VM) fileValue(f *file) *lua.LUserData {
	value := vm.L.NewUserData()
	value.Value, value.Metatable = f, vm.files.metatable
	return value
}

func asFile(v lua.LValue) (f *file) {
	if data, ok := v.(*lua.LUserData); ok {
		f, _ = data.Value.(*file)
	}
	return f
}

func (vm *VM) checkFile(L *lua.LState) *file {
	f := asFile(L.Get(1))
	if f == nil {
		vm.wrongType(L, 1, "FILE*")
	} else if f.closed {
		vm.fail(L, "attempt to use a closed file")
	}
	return vm.usable(L, f)
}

func (vm *VM) usable(L *lua.LState, f *file) *file {
	if f.shared && vm.config.Alone() {
		vm.fail(L, "%s belongs to the main script, so in a live run a node cannot use it; open a file on the node, or pass the values through spmd", f.name)
	}
	return f
}

func (vm *VM) defaultFile(L *lua.LState, value *lua.LUserData, role string) *file {
	f := asFile(value)
	if f.closed {
		vm.fail(L, "standard %s file is closed", role)
	}
	return vm.usable(L, f)
}

func (vm *VM) chooseDefault(L *lua.LState, slot **lua.LUserData, mode string) int {
	if lua.LVCanConvToString(L.Get(1)) {
		flags, _ := openFlags(mode)
		*slot = vm.fileValue(vm.mustOpen(L, flags))
	} else if L.Get(1) != lua.LNil {
		vm.checkFile(L)
		*slot = L.ToUserData(1)
	}
	return push(L, *slot)
}

func (vm *VM) mustOpen(L *lua.LState, flags int) *file {
	name := vm.checkString(L, 1)
	f, err := vm.openFile(name, flags)
	if err != nil {
		vm.badArgument(L, 1, describeFileError(name, err))
	}
	return f
}

func (vm *VM) ioOpen(L *lua.LState) int {
	name := vm.checkString(L, 1)
	flags, ok := openFlags(vm.optString(L, 2, "r"))
	if !ok {
		return outcome(L, name, syscall.EINVAL)
	}
	f, err := vm.openFile(name, flags)
	if err != nil {
		return outcome(L, name, err)
	}
	return push(L, vm.fileValue(f))
}

func (vm *VM) ioType(L *lua.LState) int {
	switch f := asFile(vm.checkAny(L, 1)); {
	case f == nil:
		return push(L, lua.LNil)
	case f.closed:
		return push(L, lua.LString("closed file"))
	}
	return push(L, lua.LString("file"))
}

func (vm *VM) closeFile(L *lua.LState) int {
	f := vm.checkFile(L)
	if f.handle == nil {
		return push(L, lua.LNil, lua.LString("cannot close standard file"))
	}
	return outcome(L, "", f.close())
}

func (vm *VM) seek(L *lua.LState) int {
	f, whence := vm.checkFile(L), vm.checkOption(L, 2, "cur", "set", "cur", "end")
	offset := vm.optInt(L, 3, 0)
	if f.writer != nil && offset > maxString { // a file in memory would fill the gap on the next write
		if size, err := f.size(); err == nil && int64(offset) > size+maxString {
			return outcome(L, "", syscall.EFBIG)
		}
	}
	if _, inMemory := f.handle.(*mem.File); inMemory && f.writer != nil {
		size, _ := f.size() // it cannot fail in memory
		vm.Reserve(L, 2*max(offset-int(size), 0))
	}
	position, err := f.seek(int64(offset), whence)
	if err != nil {
		return outcome(L, "", err)
	}
	return push(L, lua.LNumber(position))
}

func (f *file) size() (int64, error) {
	if f.handle == nil {
		return 0, syscall.ESPIPE
	}
	info, err := f.handle.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

func (vm *VM) write(L *lua.LState, f *file, first int) int {
	for n := first; n <= L.GetTop(); n++ {
		if err := f.write(vm.checkString(L, n)); err != nil {
			if f.handle == nil && f.writer != nil { // where C would end the program with SIGPIPE
				vm.fail(L, "cannot write to %s", describeFileError(f.name, err))
			}
			return outcome(L, "", err)
		}
	}
	return outcome(L, "", nil)
}

func (f *file) prepareToRead() error {
	if f.reader == nil {
		return syscall.EBADF
	}
	return f.flush()
}

func (vm *VM) read(L *lua.LState, f *file, first int) int {
	if err := f.prepareToRead(); err != nil {
		return outcome(L, "", err)
	}
	if L.GetTop() < first {
		L.Push(lua.LString("*l"))
	}
	last := L.GetTop()
	for n := first; n <= last; n++ {
		value, err := vm.readOne(L, f, n)
		if err != nil {
			return outcome(L, "", err)
		}
		if L.Push(value); value == lua.LNil {
			break
		}
	}
	return L.GetTop() - last
}

func (vm *VM) readOne(L *lua.LState, f *file, n int) (lua.LValue, error) {
	if L.Get(n).Type() == lua.LTNumber {
		return vm.readBytes(L, f, vm.checkInt(L, n))
	}
	switch format := strings.TrimPrefix(vm.checkString(L, n), "*"); format[:min(1, len(format))] {
	case "l":
		return vm.readLine(L, f)
	case "n":
		return f.readNumber()
	case "a":
		return vm.readUpTo(L, f, math.MaxInt)
	}
	vm.badArgument(L, n, "invalid format")
	return nil, nil
}

func (vm *VM) lines(L *lua.LState, f *file, closeAtEnd bool) int {
	return push(L, vm.L.NewFunction(func(L *lua.LState) int {
		if f.closed {
			vm.fail(L, "file is already closed")
		}
		line, err := lua.LNil, vm.usable(L, f).prepareToRead()
		if err == nil {
			line, err = vm.readLine(L, f)
		}
		if err == nil && line == lua.LNil && closeAtEnd {
			err = f.close()
		}
		if err != nil {
			vm.fail(L, "%s", describeFileError(f.name, err))
		}
		if line == lua.LNil {
			return 0
		}
		return push(L, line)
	}))
}
