// Package lua51 makes gopher-lua behave as PUC Lua 5.1 does, deterministically, with files on an
// afero.Fs, and lets Lua code block anywhere on behalf of a simulated process.
//
// Load all source with [VM.Load] and make every protected call with [Fiber.Call]. The stock
// DoString, PCall and NewThread bring back the faults that this package removes.
package lua51

import (
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"strings"
	"sync/atomic"

	"github.com/spf13/afero"
	lua "github.com/yuin/gopher-lua"

	"weft/bindings/internal/lua51/codegen"
	"weft/bindings/internal/lua51/number"
)

// Config is everything outside itself that a script can reach. Any field may be left unset.
type Config struct {
	FS             afero.Fs
	Modules        fs.FS // searched by require after the script's folder
	Stdin          io.Reader
	Stdout, Stderr io.Writer         // print and io.write go to Stdout
	Random         func() *rand.Rand // the generator behind math.random
	Reseed         func(int64)       // called by math.randomseed
	Clock          func() float64    // simulated seconds, for os.clock and os.time
	// Afford may refuse the memory for a large allocation. Its error aborts the script.
	Afford func(bytes int) error
	// Note tells the user of something that is no error.
	Note func(format string, args ...any)
	// Locate is given the error of an interrupt while the code that it ends is still on the stack, to add to it.
	Locate func(error) error
	// Alone reports whether the running code is a node's in a live run, which must keep off the main script's files.
	Alone func() bool
	// LookupEnv stands for os.LookupEnv.
	LookupEnv func(name string) (string, bool)
	// Steps, if set, counts the steps of Lua code, which slows it.
	Steps *Steps
}

// VM is one Lua universe. Only Interrupt and ClearInterrupt may be called concurrently.
type VM struct {
	// L makes tables, functions and globals. Lua code runs on fibers, never on L.
	L *lua.LState

	config    Config
	scriptDir string
	operators codegen.Operators
	hidden    map[*lua.LFunction]bool // left out of tracebacks and error levels
	kept      map[string]keptLocal
	builtIn   map[string]bool // the files that came from Config.Modules
	borrowed  frame           // see thread.execute
	trapper   Trapper
	translate Translator
	listings  map[string]*Listing
	serials   serials
	files     fileTable
	unasked   int // bytes reserved since Config.Afford was last asked

	numbers      *[numberBlock]float64
	numbersLeft  uint
	smallNumbers [256]lua.LValue

	template *lua.LState // a thread that never runs
	current  *Fiber
	idle     [stackKinds][]*thread

	interrupt atomic.Pointer[error]
	lookups   lookups
}

// New returns a VM with the standard libraries open.
func New(config Config) *VM {
	vm := &VM{
		L:         lua.NewState(lua.Options{SkipOpenLibs: true, CallStackSize: 200, RegistrySize: 128, RegistryMaxSize: smallValues}),
		config:    config.withDefaults(),
		hidden:    map[*lua.LFunction]bool{},
		kept:      map[string]keptLocal{},
		builtIn:   map[string]bool{},
		borrowed:  borrowedFrame(),
		translate: func(any) (bool, error) { return false, nil },
	}
	vm.L.Options.MinimizeStackMemory = true // NewThread copies the options
	vm.template, _ = vm.L.NewThread()
	for i := range vm.smallNumbers {
		vm.smallNumbers[i] = vm.Number(float64(i))
	}
	vm.ClearInterrupt()
	vm.openOperators()
	vm.openLibraries()
	return vm
}

func (c Config) withDefaults() Config {
	if c.FS == nil {
		c.FS = afero.NewMemMapFs()
	}
	if c.Stdin == nil {
		c.Stdin = strings.NewReader("")
	}
	if c.Stdout == nil {
		c.Stdout = io.Discard
	}
	if c.Stderr == nil {
		c.Stderr = io.Discard
	}
	if c.Clock == nil {
		c.Clock = func() float64 { return 0 }
	}
	if c.Afford == nil {
		c.Afford = func(int) error { return nil }
	}
	if c.Note == nil {
		c.Note = func(string, ...any) {}
	}
	if c.Locate == nil {
		c.Locate = func(err error) error { return err }
	}
	if c.Alone == nil {
		c.Alone = func() bool { return false }
	}
	if c.LookupEnv == nil {
		c.LookupEnv = os.LookupEnv
	}
	source := rand.NewPCG(0, 0)
	if c.Random == nil {
		generator := rand.New(source)
		c.Random = func() *rand.Rand { return generator }
	}
	if c.Reseed == nil {
		c.Reseed = func(seed int64) { source.Seed(uint64(seed), 0) }
	}
	return c
}

// Close flushes and closes the files that scripts left open.
func (vm *VM) Close() error { return vm.files.closeAll() }

// Flush writes out what scripts have left in the buffers of their files.
func (vm *VM) Flush() {
	for _, f := range vm.files.writable {
		if !f.closed {
			_ = f.flush() // the buffer keeps the error for the script
		}
	}
}

// SetScriptDir names the folder in which require looks first, and other reads look second.
func (vm *VM) SetScriptDir(dir string) { vm.scriptDir = dir }

// Context records which fiber is running.
type Context struct{ fiber *Fiber }

// Save returns the context to restore after other fibers may have run.
func (vm *VM) Save() Context { return Context{vm.current} }

// Restore makes a saved context current again.
func (vm *VM) Restore(c Context) { vm.current = c.fiber }

// Interrupt makes whatever Lua code runs abort with err, until ClearInterrupt.
func (vm *VM) Interrupt(err error) { vm.interrupt.Store(&err) }

// FormatNumber prints a number as tostring does.
func FormatNumber(x float64) string { return number.Format(x) }

// ParseNumber reads a number as tonumber does.
func ParseNumber(text string) (float64, bool) { return number.Parse(text) }
