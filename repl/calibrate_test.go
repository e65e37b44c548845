package repl

import (
	"encoding/json"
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
