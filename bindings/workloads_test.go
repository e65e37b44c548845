package bindings

import (
	"io"
	"os"
	"testing"

	"github.com/spf13/afero"
)

func runWorkload(t testing.TB, name string, arguments ...Argument) {
	t.Helper()
	text, err := os.ReadFile("../testdata/bench/" + name + ".lua")
	if err != nil {
		t.Fatal(err)
	}
	s := New(Config{FS: afero.NewMemMapFs(), Stdout: io.Discard, Stderr: io.Discard, Seed: 1, Arguments: arguments})
	if err := s.Run(Source{Name: name, Text: string(text)}); err != nil {
		t.Error(err)
	}
	if err := s.Close(); err != nil {
		t.Error(err)
	}
}

// BenchmarkWorkloads is for profiling. The comparison with peers is in package repl.
func BenchmarkWorkloads(b *testing.B) {
	for _, name := range []string{"pingpong", "hold", "mm1", "raw", "waiting"} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				runWorkload(b, name)
			}
		})
	}
}
