package record

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/spf13/afero"
)

// A library is one of Debian's two, with a launcher that keeps to this computer and suits few cores.
type library struct {
	name, mpirun string
	// shim is built once for all the tests, with warnings as errors.
	shim func() (string, error)
}

var (
	disk      = afero.NewOsFs()
	scratch   string
	libraries = []*library{
		{name: "mpich", mpirun: "env UCX_TLS=self,sm mpirun.mpich -iface lo"},
		{name: "openmpi", mpirun: "mpirun.openmpi --allow-run-as-root --oversubscribe --bind-to none --mca oob_tcp_if_include lo " +
			"--mca pml ob1 --mca btl self,vader --mca osc sm --mca mpi_yield_when_idle 1 --mca odls_base_sigkill_timeout 0"},
	}
	strict = []string{"-Wall", "-Wextra", "-Werror", "-pedantic"}
)

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "weft-record"); err != nil {
		panic(err)
	}
	for _, l := range libraries {
		l.shim = sync.OnceValues(func() (string, error) {
			workshop, err := makeWorkshop(disk, scratch)
			if err != nil {
				return "", err
			}
			return buildShim(disk, workshop, append([]string{"mpicc." + l.name}, strict...))
		})
	}
	code := m.Run()
	_ = os.RemoveAll(scratch)
	os.Exit(code)
}

func need(t testing.TB, programs ...string) {
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip(err)
		}
	}
}

func (l *library) need(t testing.TB) {
	if testing.Short() {
		t.Skip("it starts MPI jobs")
	}
	need(t, "gcc", "mpicc."+l.name, "mpirun."+l.name)
}

func withEachLibrary(t *testing.T, test func(*testing.T, *library)) {
	for _, l := range libraries {
		t.Run(l.name, func(t *testing.T) {
			l.need(t)
			test(t, l)
		})
	}
}

// testdata is absolute, since tests change the working folder.
var testdata, _ = filepath.Abs("testdata")

// compile builds a file of testdata, once for each compiler and flags.
func compile(t testing.TB, compiler, source string, flags ...string) string {
	t.Helper()
	program := filepath.Join(scratch, compiler+source+strings.Join(flags, "")+".exe")
	if _, err := os.Stat(program); err != nil {
		if output, err := exec.Command(compiler, slices.Concat([]string{"-o", program, filepath.Join(testdata, source)}, flags)...).CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
	}
	return program
}

func (l *library) ways(t testing.TB) string { return compile(t, "mpicc."+l.name, "ways.c", "-pthread") }

func (l *library) launch(ranks string, program ...string) []string {
	return slices.Concat(strings.Fields(l.mpirun), []string{"-np", ranks}, program)
}

// A run is a recorded command.
type run struct {
	Result
	folder, output string
}

// record runs a command under the library's shim, in a new working folder.
func (l *library) record(t *testing.T, command ...string) run {
	t.Helper()
	shim, err := l.shim()
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	var output bytes.Buffer
	job := Job{Command: append([]string{"timeout", "60"}, command...), Folder: t.TempDir(), FS: disk, Stdout: &output, Stderr: &output}
	result, err := job.runWith(shim, inspect(disk, job.Command))
	if err != nil {
		t.Fatal(err)
	}
	return run{result, job.Folder, output.String()}
}

func (r run) mustBeWhole(t *testing.T) run {
	t.Helper()
	if r.Code != 0 || r.Failure != nil {
		t.Fatalf("exit %d: %v\n%s", r.Code, r.Failure, r.output)
	}
	return r
}

// calls lists the fields of each line of a rank's file that begins with a time.
func (r run) calls(t *testing.T, rank string) [][]string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(r.folder, "rank-"+rank+".txt"))
	if err != nil {
		t.Fatal(err)
	}
	var calls [][]string
	for line := range strings.Lines(string(text)) {
		if line[0] >= '0' && line[0] <= '9' {
			calls = append(calls, strings.Fields(line))
		}
	}
	return calls
}

func expectText(t *testing.T, got any, parts ...string) {
	t.Helper()
	text := ""
	switch got := got.(type) {
	case error:
		text = got.Error()
	case []string:
		text = strings.Join(got, "\n")
	case string:
		text = got
	}
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from %q", part, text)
		}
	}
}
