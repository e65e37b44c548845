package repl

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// BenchmarkPrediction calibrates on this computer, records a program of two ranks, and compares the replay with
// runs that were not recorded. It needs two idle cores. docs/mpi/record.md gives its figures.
func BenchmarkPrediction(b *testing.B) {
	for _, library := range []struct{ name, mpirun string }{
		{"mpich", "env UCX_TLS=self,sm mpirun.mpich -iface lo -bind-to hwthread"},
		{"openmpi", "mpirun.openmpi --allow-run-as-root --use-hwthread-cpus --bind-to hwthread --mca oob_tcp_if_include lo --mca pml ob1 --mca btl self,vader"},
	} {
		b.Run(library.name, func(b *testing.B) {
			for _, tool := range []string{"mpicc.", "mpirun."} {
				if _, err := exec.LookPath(tool + library.name); err != nil {
					b.Skip(err)
				}
			}
			benchmarkPrediction(b, library.name, job(strings.Fields(library.mpirun)).with("-np", "2"))
		})
	}
}

func benchmarkPrediction(b *testing.B, library string, mpirun job) {
	const rounds, mostTries = 7, 30
	compile := func(name string) job {
		program := filepath.Join(b.TempDir(), name)
		job{"mpicc." + library, "-O3", "-o", program, workloadDir + name + ".c"}.run(b)
		return mpirun.with(program)
	}
	calibrate, relax, weft := compile("mpi_calibrate"), compile("mpi_relax"), job{weftBinary(b)}
	sizes := []struct {
		bytes, steps                 string
		ratios, distances, computing []float64
	}{{bytes: "256", steps: "400000"}, {bytes: "1048576", steps: "2000"}}
	// A shared host changes its speed from minute to minute, so each round calibrates afresh.
	for try := 0; try < mostTries && min(len(sizes[0].ratios), len(sizes[1].ratios)) < rounds; try++ {
		profile, measured := filepath.Join(b.TempDir(), "here.json"), calibrate.run(b)
		weft.with("calibrate", "--inside", scratchFile(b, "osu.out", measured.output), "--per-node", "2", "--library", library, "--out", profile).run(b)
		for i := range sizes {
			size := &sizes[i]
			if len(size.ratios) == rounds {
				continue
			}
			program, folder := relax.with(size.bytes, size.steps), b.TempDir()
			unrecorded := program.run(b)
			if distance, steady := distanceOf(b, measured, unrecorded, weft.with("record", "--out", folder, "--").with(program...).run(b)); steady {
				seconds, replay := unrecorded.number(b, `in (\S+) s`), weft.with("run", "-e", fmt.Sprintf(replayScript, profile, folder)).run(b)
				size.distances = append(size.distances, distance)
				size.ratios = append(size.ratios, replay.number(b, `time (\S+)`)/seconds)
				size.computing = append(size.computing, replay.number(b, `computing (\S+)`)/seconds)
			}
			_ = os.RemoveAll(folder) // it is large, and goes in the end anyway
		}
	}
	median := func(values []float64) float64 { return slices.Sorted(slices.Values(values))[rounds/2] }
	for _, size := range sizes {
		what := fmt.Sprintf("%s, %s bytes", library, size.bytes)
		if len(size.ratios) < rounds {
			b.Fatalf("%s: the cores stayed at one distance in only %d of %d rounds", what, len(size.ratios), mostTries)
		}
		atLeast(50, 100*(1-median(size.computing)), "%s: per cent of the run in MPI", what)
		atMost(15, 100*math.Abs(median(size.ratios)-1), "%s: per cent of error (predicted over real: %.2f, with the cores %.0f ns apart)", what, size.ratios, size.distances)
	}
}

// distanceOf is how far apart the cores were, by testdata/bench/mpi_distance.h, and whether that held at the start and the end of every run.
func distanceOf(b *testing.B, runs ...cost) (ns float64, steady bool) {
	var all []float64
	for _, run := range runs {
		all = append(all, run.number(b, `distance (\S+) then`), run.number(b, `then (\S+) ns`))
	}
	return all[0], slices.Max(all) < 2*slices.Min(all)
}

const replayScript = `
local run = mpi.replay { machine = machine.loggp { nodes = 1, profile = %q }, trace = %q, per_node = 2 }
print("time " .. run.time .. " computing " .. math.max(run.ranks[1].computing, run.ranks[2].computing))`
