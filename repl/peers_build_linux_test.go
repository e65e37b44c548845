package repl

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// useReleaseBuild replaces the tests' weft with one that is optimised by a fresh profile, as .ci/release builds it, and has the
// Go programs that b compiles use that profile too. WEFT_PGO names a profile to use instead, or is "off".
// It returns the plain build, or nil if that is the one measured.
func useReleaseBuild(b *testing.B) job {
	profile := os.Getenv("WEFT_PGO")
	switch profile {
	case "off":
		fmt.Println("weft is built without a profile")
		return nil
	case "":
		profile = filepath.Join(b.TempDir(), "weft.pgo")
		job{"../.ci/profile", profile}.run(b)
	}
	plain := compileGo(b, "..")
	b.Setenv("GOFLAGS", fmt.Sprintf("%s '-pgo=%s'", os.Getenv("GOFLAGS"), profile))
	job{"go", "build", "-o", weftBinary(b), ".."}.run(b)
	fmt.Println("weft is built with a profile, as a release is")
	return plain
}

// benchmarkProfile shows what the profile gains, and that it changes no result.
func benchmarkProfile(b *testing.B, plain job) {
	if plain == nil {
		return
	}
	for _, name := range []string{"pingpong", "mm1", "hold", "raw", "level2", "roce"} {
		released := script(b, name)
		c := measure(b, released, plain.with(released[1:]...))
		if c[0].output != c[1].output {
			b.Fatalf("%s gives\n%s\nwith the profile, and without it\n%s", name, c[0].output, c[1].output)
		}
		fmt.Printf("%8.2f  %s from a plain build, times the CPU of a release (%.3f s, %.3f s)\n", c[1].cpu/c[0].cpu, name, c[1].cpu, c[0].cpu)
	}
}
