package sweep

import (
	"bytes"
	"errors"
	"math"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/spf13/afero"
)

// TestMain lets the test binary be its own worker. The job's Dir names a file for each run to read.
func TestMain(m *testing.M) {
	if os.Args[len(os.Args)-1] != "worker" {
		os.Exit(m.Run())
	}
	_ = Serve(afero.NewOsFs(), os.Stdin, os.Stdout, func(job Job, run Run, fsys afero.Fs) Record {
		text, _ := afero.ReadFile(fsys, job.Dir)
		return Record{Outcome: OK, Columns: []string{"x", "text", "odd"}, Rows: []row{{math.Sqrt(float64(run.Seed)), string(text), math.NaN()}}}
	})
}

type fixture struct {
	t       *testing.T
	dir     string
	job     Job
	grid    Grid
	workers Workers
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	build, err := Build()
	if err != nil {
		t.Fatal(err)
	}
	x := &fixture{
		t: t, dir: t.TempDir(), job: Job{Script: "a.lua", Dir: filepath.Join(t.TempDir(), "input"), Text: []byte("--"), Version: "1.0", Build: build},
		grid:    Grid{Axes: []Axis{{"n", "number", []string{"1", "2"}}}, FirstSeed: 1, Seeds: 3},
		workers: Workers{Command: []string{os.Args[0], "worker"}, Jobs: 1},
	}
	x.writeInput("first")
	return x
}

func (x *fixture) writeInput(text string) {
	if err := os.WriteFile(x.job.Dir, []byte(text), 0o666); err != nil {
		x.t.Fatal(err)
	}
}

// sweep runs to the end, and returns results.csv.
func (x *fixture) sweep(fsys afero.Fs) (string, error) {
	f, err := Open(fsys, x.dir, x.job, x.grid)
	if err != nil {
		return "", err
	}
	defer func() { _ = f.Close() }()
	if err := f.Run(x.t.Context(), x.workers); err != nil {
		return "", err
	}
	if err := f.Save(f.Results()); err != nil {
		return "", err
	}
	text, err := afero.ReadFile(fsys, f.path(resultsFile))
	return string(text), err
}

func (x *fixture) mustSweep() string {
	x.t.Helper()
	results, err := x.sweep(afero.NewOsFs())
	if err != nil {
		x.t.Fatal(err)
	}
	return results
}

func (x *fixture) mustRefuse(cause string) {
	x.t.Helper()
	if _, err := x.sweep(afero.NewOsFs()); !errors.As(err, new(*Refusal)) || !strings.Contains(err.Error(), cause) {
		x.t.Errorf("got %v, want a refusal with %q", err, cause)
	}
}

func (x *fixture) journalLines() (lines int) {
	names, _ := filepath.Glob(filepath.Join(x.dir, journalDir, "*"))
	for _, name := range names {
		data, _ := os.ReadFile(name)
		lines += bytes.Count(data, []byte("\n"))
	}
	return lines
}

// smallDisk takes only so many bytes, and keeps the start of the write that does not fit.
type smallDisk struct {
	afero.Fs
	free int
}

type smallFile struct {
	afero.File
	disk *smallDisk
}

func (d *smallDisk) OpenFile(name string, flags int, mode os.FileMode) (afero.File, error) {
	file, err := d.Fs.OpenFile(name, flags, mode)
	return smallFile{file, d}, err
}

func (f smallFile) Write(p []byte) (int, error) {
	n, err := f.File.Write(p[:min(len(p), f.disk.free)])
	if f.disk.free -= n; n < len(p) {
		err = syscall.ENOSPC
	}
	return n, err
}

func TestResumeAfterTheDiskFillsAtAnyPoint(t *testing.T) {
	x := newFixture(t)
	want := x.mustSweep()
	step := 293
	if os.Getenv("WEFT_LONG") != "" {
		step = 3
	}
	for free := 0; ; free += step {
		x.dir = t.TempDir()
		_, err := x.sweep(&smallDisk{afero.NewOsFs(), free})
		if err != nil && !errors.Is(err, syscall.ENOSPC) {
			t.Fatalf("with %d bytes: %v", free, err)
		}
		if got := x.mustSweep(); got != want || x.journalLines() != x.grid.Size() {
			t.Fatalf("with %d bytes: %d runs were done, and gave\n%swant\n%s", free, x.journalLines(), got, want)
		}
		if err == nil {
			break
		}
	}
}

func TestAJournalCutAtAnyByteKeepsItsWholeLines(t *testing.T) {
	x := newFixture(t)
	x.mustSweep()
	name := journalPath(x.dir, 1, 0, 0)
	whole, _ := os.ReadFile(name)
	fsys := afero.NewCopyOnWriteFs(afero.NewOsFs(), afero.NewMemMapFs())
	for size := range len(whole) + 1 {
		_ = afero.WriteFile(fsys, name, whole[:size], 0o666)
		f, err := Read(fsys, x.dir)
		if want := x.grid.Size() - bytes.Count(whole[:size], []byte("\n")); err != nil || f.Pending() != want {
			t.Fatalf("at %d bytes: %d pending, want %d (%v)", size, f.Pending(), want, err)
		}
	}
}

func TestASweepGrowsButNeverShrinks(t *testing.T) {
	x := newFixture(t)
	x.mustSweep()
	x.grid.Seeds, x.grid.Axes[0].Values = 4, []string{"0", "1", "2"}
	grown := x.mustSweep()
	if x.journalLines() != 12 {
		t.Errorf("%d runs were done, want 12", x.journalLines())
	}
	if x.dir = t.TempDir(); x.mustSweep() != grown {
		t.Error("a grown sweep differs from a fresh one")
	}
	x.grid.Seeds = 3
	x.mustRefuse("has seeds 1 to 4")
	x.grid = Grid{FirstSeed: 1, Seeds: 4}
	x.mustRefuse("has n=0")
}

func TestChangesAreNoticed(t *testing.T) {
	x := newFixture(t)
	want, original := x.mustSweep(), x.job
	x.job.Text = []byte("-- ")
	x.mustRefuse("a.lua has changed")
	x.job = original
	x.job.MaxTime = "1s"
	x.mustRefuse("--max-time")
	x.job = original
	x.writeInput("other")
	x.mustRefuse("input has changed")
	x.writeInput("first")
	if x.job.Build = "another"; x.mustSweep() != want {
		t.Error("another build does not show a finished sweep")
	}
	x.grid.Seeds++
	x.mustRefuse("another build")
	x.dir = t.TempDir()
	x.mustRefuse("executable was replaced")
}

func TestAnInputEditedDuringTheSweepIsNeverMixedIn(t *testing.T) {
	x := newFixture(t)
	x.workers.Progress = func(done int) {
		if done == 2 {
			x.writeInput("other")
		}
	}
	x.mustRefuse("input has changed")
	x.workers.Progress = nil
	x.writeInput("first")
	if got := x.mustSweep(); strings.Count(got, "first") != 6 || x.journalLines() != 6 {
		t.Errorf("%d runs gave\n%s", x.journalLines(), got)
	}
}

func TestATaskThatReadAnotherInputIsLeftOut(t *testing.T) {
	x := newFixture(t)
	x.mustSweep()
	x.grid.Seeds++
	x.writeInput("other")
	work := filepath.Join(x.dir, slurmDir, "2.json")
	fsys := afero.NewOsFs()
	err := errors.Join(writeJSON(fsys, work, submission{2, x.job, x.grid, 1, []int{3, 7}}), RunTask(t.Context(), fsys, work, 0, x.workers))
	if err != nil || x.journalLines() != 8 {
		t.Fatal(err, x.journalLines())
	}
	x.writeInput("first")
	if got := x.mustSweep(); strings.Count(got, "first") != 8 {
		t.Errorf("got\n%s", got)
	}
}

func TestAFolderIsNotShared(t *testing.T) {
	x := newFixture(t)
	first, err := Open(afero.NewOsFs(), x.dir, x.job, x.grid)
	if err != nil {
		t.Fatal(err)
	}
	x.mustRefuse("another sweep is using")
	_ = first.Close()
	x.mustSweep()

	_ = os.WriteFile(filepath.Join(x.dir, manifestFile), []byte(`{"format": 3, "seeds": "many"}`), 0o666)
	x.mustRefuse("use a later release")
	_ = os.Remove(filepath.Join(x.dir, manifestFile))
	x.mustRefuse("is not a sweep's folder")
}
