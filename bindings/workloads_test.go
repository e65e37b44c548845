package bindings

import (
	"io"
	"os"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/spf13/afero"
)

func runWorkload(t testing.TB, name string, arguments ...Argument) {
	t.Helper()
	text, err := os.ReadFile("../testdata/bench/" + name + ".lua")
	if err != nil {
		t.Fatal(err)
	}
	s := New(Config{FS: afero.NewMemMapFs(), Modules: os.DirFS("../scripts"), Stdout: io.Discard, Stderr: io.Discard, Seed: 1, Arguments: arguments})
	if err := s.Run(Source{Name: name, Text: string(text)}); err != nil {
		t.Error(err)
	}
	if err := s.Close(); err != nil {
		t.Error(err)
	}
}

// The difference between two sizes leaves out the cost of starting.
func TestWorkloadsAllocateLittle(t *testing.T) {
	for _, w := range []struct {
		name           string
		n              int
		objects, bytes uint64 // at most, for each hundred of n
	}{
		{"pingpong", 10000, 15, 3000},
		{"mm1", 20000, 30, 7500},
		{"hold", 100, 3000, 600_000},
		{"waiting", 1000, 3600, 550_000},
	} {
		var after [3]runtime.MemStats
		for i := range after {
			if i > 0 {
				runWorkload(t, w.name, Argument{Name: "n", Value: strconv.Itoa(i * w.n)})
			}
			runtime.ReadMemStats(&after[i])
		}
		each := func(start, once, twice uint64) uint64 {
			return (max(twice-once, once-start) - (once - start)) * 100 / uint64(w.n)
		}
		objects, bytes := each(after[0].Mallocs, after[1].Mallocs, after[2].Mallocs), each(after[0].TotalAlloc, after[1].TotalAlloc, after[2].TotalAlloc)
		t.Logf("%s: %d objects and %d bytes for each hundred", w.name, objects, bytes)
		if objects > w.objects || bytes > w.bytes {
			t.Errorf("%s may allocate %d objects and %d bytes", w.name, w.objects, w.bytes)
		}
	}
}

func TestWorkloadsTakeTheFewestEvents(t *testing.T) {
	for name, events := range map[string]string{"pingpong": "2 * n + 2", "hold": "101 * n", "mm1": "2.25 * n"} {
		text, err := os.ReadFile("../testdata/bench/" + name + ".lua")
		if err != nil {
			t.Fatal(err)
		}
		size := Argument{Name: "n", Value: map[string]string{"pingpong": "1000", "hold": "300", "mm1": "20000"}[name]}
		if _, _, err := runMetered(t, string(text)+"assert(sim.events() <= "+events+", sim.events())", size); err != nil {
			t.Errorf("%s may take %s events: %v", name, events, err)
		}
	}
}

// BenchmarkWorkloads is for profiling, and .ci/profile optimises releases for it. The comparison with peers is in package repl.
func BenchmarkWorkloads(b *testing.B) {
	for _, command := range []string{
		"pingpong", "hold", "mm1", "raw", "level2", "roce nodes=250", "builder nodes=40", "builder detail=fluid", "permutations rounds=30",
		"traces", "traces kind=dissemination ranks=4096",
	} {
		words := strings.Fields(command)
		var arguments []Argument
		for _, word := range words[1:] {
			name, value, _ := strings.Cut(word, "=")
			arguments = append(arguments, Argument{Name: name, Value: value})
		}
		b.Run(command, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				runWorkload(b, words[0], arguments...)
			}
		})
	}
}
