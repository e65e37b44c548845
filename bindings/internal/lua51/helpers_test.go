package lua51

import (
	"context"
	"os/exec"
	"strings"
	"testing"
	"time"

	lua "github.com/yuin/gopher-lua"
)

func runOn(vm *VM, source string) ([]lua.LValue, error) {
	fn, err := vm.Load(source, "stdin")
	if err != nil {
		return nil, err
	}
	return vm.NewMainFiber().Call(fn)
}

// output runs a script and returns what it prints, with any error after it.
func output(config Config, source string) string {
	var out strings.Builder
	config.Stdout = &out
	vm := New(config)
	if _, err := runOn(vm, source); err != nil {
		out.WriteString("error: " + err.Error())
	}
	if err := vm.Close(); err != nil {
		out.WriteString("close: " + err.Error())
	}
	return out.String()
}

// reference runs a script on PUC Lua in an empty folder, or skips the test.
func reference(t *testing.T, source string) string {
	t.Helper()
	program, err := exec.LookPath("lua5.1")
	if err != nil {
		t.Skip("lua5.1 is not installed")
	}
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	command := exec.CommandContext(ctx, program, "-")
	command.Dir, command.Env, command.Stdin = t.TempDir(), []string{"TZ=UTC"}, strings.NewReader(source)
	var complaint strings.Builder
	command.Stderr = &complaint
	out, err := command.Output()
	if err != nil {
		t.Fatalf("lua5.1: %v\n%s", err, &complaint)
	}
	return string(out)
}
