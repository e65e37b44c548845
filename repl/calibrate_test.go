package repl

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/afero"
)

func calibrationFiles(t *testing.T) afero.Fs {
	t.Helper()
	fsys := afero.NewMemMapFs()
	for name, text := range map[string]string{
		"times.csv": "bytes,latency_us\n0,2\n1000,3\n2000,4\n8000,10\n", "short.csv": "bytes,latency_us\n0,2\n", "old.json": "kept",
	} {
		if err := afero.WriteFile(fsys, name, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return fsys
}

func TestCalibratedProfileRunsInAScript(t *testing.T) {
	fsys := calibrationFiles(t)
	stdout, stderr, code := weft(fsys, "calibrate", "times.csv", "--out", "mine.json", "--format", "json")
	var rows []struct{ Measured, Simulated float64 }
	if err := json.Unmarshal([]byte(stdout), &rows); err != nil || code != 0 || len(rows) != 4 || !strings.Contains(stderr, "cannot determine") {
		t.Fatalf("exit %d, %v\n%s%s", code, err, stdout, stderr)
	}
	stdout, stderr, _ = weft(fsys, "run", "loggp/ping-pong", "profile=mine.json", "size=5000", "--format", "csv")
	if !strings.Contains(stdout, "mine.json,5000,7,") {
		t.Errorf("want 7 us for 5000 bytes, got\n%s%s", stdout, stderr)
	}
}

func TestFailedCalibrationChangesNoFile(t *testing.T) {
	for _, c := range []struct {
		line, says string
		code       int
	}{
		{"short.csv --out old.json", "3 message sizes", exitFailure},
		{"times.csv missing.out --out old.json", "missing.out", exitFailure},
		{"times.csv old.json --out ./old.json", "overwrite", exitUsage},
		{"times.csv --segments 0 --out old.json", "--segments", exitUsage},
	} {
		fsys := calibrationFiles(t)
		_, stderr, code := weft(fsys, append([]string{"calibrate"}, strings.Fields(c.line)...)...)
		if old, _ := afero.ReadFile(fsys, "old.json"); code != c.code || !strings.Contains(stderr, c.says) || string(old) != "kept" {
			t.Errorf("%s: exit %d, %q, and old.json holds %q", c.line, code, stderr, old)
		}
	}
}

type comparedRow struct {
	Test                string
	Bytes, Nodes, Ranks int
	Measured, Simulated float64
}

func TestTheCommandLineSaysWhereCollectivesRan(t *testing.T) {
	const osu = "# OSU MPI Broadcast Latency Test v7.4\n# Size Avg Latency(us)\n8 5.00\n"
	for line, want := range map[string]string{
		"times.csv osu.out --nodes 3 --per-node 2":                   "bcast 3x6",
		"times.csv osu.out@5 osu.out --nodes 3 --per-node 1":         "bcast 3x3, bcast 5x5",
		"times.csv odd@7 --nodes 2 --per-node 2":                     "bcast 2x4",
		"times.csv imb.out --per-node 4":                             "bcast 1x2, bcast 2x8",
		"times.csv imb.out@4":                                        "bcast 1x2, bcast 4x8",
		"times.csv osu.out --inside os*.out --per-node 3":            "bcast 1x3",
		"--inside times.csv osu.out@2 --per-node 2":                  "bcast 2x4",
		"times.csv osu.out --per-node 2":                             "osu_bcast is passed over, since it does not say how many nodes",
		"times.csv imb.out":                                          "IMB Bcast is passed over, since it does not say how many ranks shared a node",
		"times.csv imb.out@4 --per-node 4":                           "its 8 ranks are not 4 nodes of 4",
		"times.csv --inside imb.out --per-node 4":                    "did not run within one node of 4",
		"times.csv osu.out@60000 --per-node 4000":                    "1048576 ranks at most",
		"--inside osu.out --per-node 4":                              "a fit needs a ping-pong or a stream",
		"times.csv --inside osu.out imb.out odd@7@3":                 "bcast 1x2, bcast 1x8, bcast 3x24",
		"--inside osu.out times.csv imb.out --per-node 4":            "bcast 1x2, bcast 1x4, bcast 2x8",
		"times.csv --inside osu.out":                                 "warning: osu.out: osu_bcast is passed over",
		"times.csv --per-node 0":                                     "exit 2",
		"times.csv --library lam":                                    "exit 2",
		"times.csv --up-to 5us":                                      "exit 2",
		"times.csv --inside osu.out --per-node 2 --out osu.out":      "would overwrite",
		"times.csv --nodes 2":                                        "no effect",
		"times.csv osu.out@2 --per-node 1 --up-to 4 --library mpich": "not predicted",
	} {
		fsys := calibrationFiles(t)
		imb := "# Benchmarking Bcast\n# #processes = N\n#bytes #repetitions t_min[usec] t_max[usec] t_avg[usec]\n8 1000 4.00 6.00 5.00\n"
		for name, text := range map[string]string{"osu.out": osu, "odd@7": osu, "imb.out": strings.Replace(imb, "N", "2", 1) + strings.Replace(imb, "N", "8", 1)} {
			_ = afero.WriteFile(fsys, name, []byte(text), 0o644) // it is in memory
		}
		stdout, stderr, code := weft(fsys, append([]string{"calibrate", "--format=json"}, strings.Fields(line)...)...)
		var rows []comparedRow
		_ = json.Unmarshal([]byte(stdout), &rows) // there are none after an error
		var runs []string
		for _, row := range rows {
			if row.Test == "bcast" {
				runs = append(runs, fmt.Sprintf("bcast %dx%d", row.Nodes, row.Ranks))
			}
		}
		if got := strings.Join(runs, ", "); got != want && (got != "" || !strings.Contains(fmt.Sprintf("exit %d: %s", code, stderr), want)) {
			t.Errorf("%s: got %q and exit %d: %s", line, got, code, stderr)
		}
	}
}

// Ping-pongs do not say how many cores a node has, so they must not make its ranks take turns.
func TestRanksGetTheCoresThatTheFilesLeaveOpen(t *testing.T) {
	const script = `mpi.run({machine = machine.loggp{nodes = 2, profile = "p.json", %s}, per_node = 8}, function(comm) comm:compute(1) end) print(sim.now())`
	for _, c := range []struct{ flag, option, seconds, note string }{
		{"--segments=5", "", "1", "it is given 8"}, {"--per-node=4", "", "2", "take turns"}, {"--segments=5", "cores = 2", "4", "take turns"},
	} {
		fsys := calibrationFiles(t)
		_ = afero.WriteFile(fsys, "node.csv", []byte("bytes,latency_us\n0,1\n1000,2\n2000,3\n"), 0o644) // it is in memory
		weft(fsys, "calibrate", "times.csv", "--inside", "node.csv", "--out", "p.json", c.flag)
		stdout, stderr, _ := weft(fsys, "run", "-e", fmt.Sprintf(script, c.option))
		if strings.TrimSpace(stdout) != c.seconds || !strings.Contains(stderr, c.note) {
			t.Errorf("%+v: got %s%s", c, stdout, stderr)
		}
	}
}

func TestAProfileOfOneNodeSaysSoOnSeveral(t *testing.T) {
	fsys := calibrationFiles(t)
	weft(fsys, "calibrate", "--inside", "times.csv", "--out", "p.json")
	for nodes, noted := range map[string]bool{"1": false, "2": true} {
		if _, stderr, _ := weft(fsys, "run", "-e", `machine.loggp{profile = "p.json", nodes = `+nodes+`}`); strings.Contains(stderr, "within one node") != noted {
			t.Errorf("on %s nodes: %q", nodes, stderr)
		}
	}
}
