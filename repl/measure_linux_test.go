package repl

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

const workloadDir = "../testdata/bench/"

// job is a command line. That of a peer which is not installed is nil.
type job []string

func (j job) with(args ...string) job {
	if j == nil {
		return nil
	}
	return slices.Concat(j, args)
}

func script(b *testing.B, name string, args ...string) job {
	return job{weftBinary(b), "run", "--format", "csv", workloadDir + name + ".lua"}.with(args...)
}

// cost is what a job took, in seconds and resident bytes. It is zero for a nil job.
type cost struct {
	cpu, wall, memory float64
	output            string
}

// measure runs the jobs in turn, five times over, and returns the cheapest run of each, since a busy host only adds time.
func measure(b *testing.B, jobs ...job) []cost { return measureRounds(b, 5, jobs...) }

func measureRounds(b *testing.B, rounds int, jobs ...job) []cost {
	defer useOneCore(b)()
	runs := make([][]cost, len(jobs))
	for range rounds {
		for i, j := range jobs {
			runs[i] = append(runs[i], j.run(b))
		}
	}
	cheapest := make([]cost, len(jobs))
	for i := range runs {
		cheapest[i] = slices.MinFunc(runs[i], func(x, y cost) int { return cmp.Compare(x.cpu, y.cpu) })
	}
	return cheapest
}

// useOneCore confines this goroutine, and so the programs that it starts, until the result is called.
func useOneCore(b *testing.B) (restore func()) {
	runtime.LockOSThread()
	var allowed, one unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		b.Fatal(err)
	}
	for core := 0; one.Count() == 0; core++ {
		if allowed.IsSet(core) {
			one.Set(core)
		}
	}
	if err := unix.SchedSetaffinity(0, &one); err != nil {
		b.Fatal(err)
	}
	return func() {
		_ = unix.SchedSetaffinity(0, &allowed) // it was allowed a moment ago
		runtime.UnlockOSThread()
	}
}

func (j job) run(b *testing.B) cost {
	if j == nil {
		return cost{}
	}
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(b.Context(), j[0], j[1:]...)
	command.Stdout, command.Stderr = &stdout, &stderr
	began := time.Now()
	err := command.Run()
	state := command.ProcessState
	// BookSim exits with 255 when it succeeds.
	if err != nil && (filepath.Base(j[0]) != "booksim" || state.ExitCode() != 255) {
		b.Fatalf("%s: %v\n%s", j, err, &stderr)
	}
	return cost{
		cpu: (state.UserTime() + state.SystemTime()).Seconds(), wall: time.Since(began).Seconds(),
		memory: 1024 * float64(state.SysUsage().(*syscall.Rusage).Maxrss), output: stdout.String(),
	}
}

// number finds the last figure that the pattern's group matches in the job's output.
func (c cost) number(b *testing.B, pattern string) float64 {
	matches := regexp.MustCompile(pattern).FindAllStringSubmatch(c.output, -1)
	if matches == nil {
		b.Fatalf("no %s in:\n%s", pattern, c.output)
	}
	n, err := strconv.ParseFloat(matches[len(matches)-1][1], 64)
	if err != nil {
		b.Fatal(err)
	}
	return n
}

// result is the one cell that a script printed.
func (c cost) result(b *testing.B) float64 { return c.number(b, `\n([\d.e+]+)`) }

func atLeast(target, got float64, format string, args ...any) {
	verdict(got >= target, got, fmt.Sprintf("at least %g", target), fmt.Sprintf(format, args...))
}

func atMost(target, got float64, format string, args ...any) {
	verdict(got <= target, got, fmt.Sprintf("at most %g", target), fmt.Sprintf(format, args...))
}

func verdict(met bool, got float64, target, what string) {
	fmt.Printf("%8.2f  %-13s %-6s  %s\n", got, target, map[bool]string{true: "met", false: "MISSED"}[met], what)
}

func skipPeer(name, why string) job {
	fmt.Printf("skipped %s: %s\n", name, why)
	return nil
}

// findPython returns the first Python that can run the code, and what that printed.
func findPython(b *testing.B, code string) (python, output string) {
	for _, python := range []string{os.Getenv("WEFT_PYTHON"), "python3", "python"} {
		if printed, err := exec.CommandContext(b.Context(), python, "-c", code).Output(); err == nil {
			return python, string(printed)
		}
	}
	return "", ""
}

func findSimPy(b *testing.B) job {
	python, version := findPython(b, "import simpy, sys; print(simpy.__version__, 'on Python', sys.version.split()[0])")
	if python == "" {
		return skipPeer("SimPy", "neither WEFT_PYTHON nor a Python on PATH can import it")
	}
	fmt.Printf("SimPy %s", version)
	return job{python, workloadDir + "peer_simpy.py"}
}

// compilePeer builds the workloads for a C++ library, if its header is installed.
func compilePeer(b *testing.B, name, header string) job {
	return compilePeerFrom(b, name, header, "peer_"+strings.ToLower(name)+".cpp")
}

func compilePeerFrom(b *testing.B, name, header, source string) job {
	library := strings.ToLower(name)
	if exec.CommandContext(b.Context(), "g++", "-std=c++17", "-E", "-xc++", "-include", header, os.DevNull).Run() != nil {
		return skipPeer(name, "needs g++ and lib"+library+"-dev")
	}
	program := filepath.Join(b.TempDir(), library)
	job{"g++", "-O2", "-std=c++17", "-o", program, workloadDir + source, "-l" + library}.run(b)
	return job{program}
}

func compileGo(b *testing.B, args ...string) job {
	program := filepath.Join(b.TempDir(), "program")
	job{"go", "build", "-o", program}.with(args...).run(b)
	return job{program}
}

func scratchFile(b *testing.B, name, text string) string {
	path := filepath.Join(b.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		b.Fatal(err)
	}
	return path
}
