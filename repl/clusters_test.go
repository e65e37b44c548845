package repl

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/spf13/afero"
)

var decimal = regexp.MustCompile(`\d[\d.]*(e[-+]\d+)?`)

// nearlyEqual compares two texts, whose numbers may differ by rounding in another processor's arithmetic.
func nearlyEqual(a, b string) bool {
	if decimal.ReplaceAllString(a, "0") != decimal.ReplaceAllString(b, "0") {
		return false
	}
	others := decimal.FindAllString(b, -1)
	for i, text := range decimal.FindAllString(a, -1) {
		x, _ := strconv.ParseFloat(text, 64)
		if y, _ := strconv.ParseFloat(others[i], 64); math.Abs(x-y) > 0.02*x {
			return false
		}
	}
	return true
}

type measuredCluster struct{ name, folder, fitted, predicted string }

func measuredClusters() []measuredCluster {
	return []measuredCluster{
		{"abci", "abci", "pt2pt* --inside *-intra-*mpi-cpu",
			"allreduce-job02*cpu@2 allreduce-job04*cpu@4 bcast-job02*@2 bcast-job04*@4 --up-to=64KiB"},
		{"alaska", "alaska-ib", "osu_latency* osu_b* osu_mbw* --per-node=32 --library=openmpi", "osu_all* --nodes=2 --up-to=64KiB"},
		{"archer2", "archer2", "*PingPong_2nodes* --inside=*_1nodes* --per-node=128 --library=cray --interfaces=2", "IMB_All*_[24]nodes* --up-to=1KiB"},
	}
}

// calibrate expands patterns as a shell would, and returns the rows of the comparison.
func (c measuredCluster) calibrate(t *testing.T, fsys afero.Fs, line string) (rows []comparedRow) {
	t.Helper()
	arguments := []string{"calibrate", "--format=json", "--out=" + c.name + ".json"}
	for _, word := range strings.Fields(line) {
		pattern, _, _ := strings.Cut(word, "@")
		matches, _ := afero.Glob(fsys, pattern)
		if word[0] == '-' || len(matches) == 0 {
			matches = []string{pattern}
		}
		for _, match := range matches {
			arguments = append(arguments, match+word[len(pattern):])
		}
	}
	stdout, stderr, code := weft(fsys, arguments...)
	if err := json.Unmarshal([]byte(stdout), &rows); err != nil || code != 0 {
		t.Fatalf("exit %d, %v\n%s", code, err, stderr)
	}
	return rows
}

// The embedded profile is the fit to point-to-point and single-node results, whether or not other runs are compared with it.
// And weft validate cites those runs' figures, and predicts them as weft calibrate does.
func TestTheMeasuredClusters(t *testing.T) {
	for _, c := range measuredClusters() {
		t.Run(c.name, func(t *testing.T) {
			folder := "../../shared/reference/collectives/" + c.folder
			if _, err := os.Stat(folder); err != nil || testing.Short() {
				t.Skip("the public benchmark outputs are kept outside the project, in ../shared, and take seconds to fit")
			}
			fsys := afero.NewCopyOnWriteFs(afero.NewReadOnlyFs(afero.NewBasePathFs(afero.NewOsFs(), folder)), afero.NewMemMapFs())
			embedded := "../machine/loggp/clusters/" + c.name + ".json"
			if *update {
				c.calibrate(t, fsys, c.fitted)
				fitted, _ := afero.ReadFile(fsys, c.name+".json")
				if err := os.WriteFile(embedded, fitted, 0o644); err != nil {
					t.Fatal(err)
				}
				return
			}
			rows := c.calibrate(t, fsys, c.predicted+" "+c.fitted)
			fitted, _ := afero.ReadFile(fsys, c.name+".json")
			if kept, _ := os.ReadFile(embedded); !nearlyEqual(string(kept), string(fitted)) {
				t.Fatalf("%s is not what the fit gives now; -update rewrites it:\n%s", embedded, fitted)
			}
			c.checkFigures(t, rows)
		})
	}
}

func (c measuredCluster) checkFigures(t *testing.T, rows []comparedRow) {
	t.Helper()
	byName := map[string]comparedRow{}
	for _, row := range rows {
		byName[fmt.Sprintf("mpi/%s/%s/%dB/%d-nodes", c.name, row.Test, row.Bytes, row.Nodes)] = row
	}
	var figures []struct {
		Name, Role       string
		Published, Model float64
		OK               bool
	}
	stdout, stderr, code := weft(afero.NewMemMapFs(), "validate", "mpi/"+c.name, "--format=json")
	if err := json.Unmarshal([]byte(stdout), &figures); err != nil || code != 0 {
		t.Fatalf("exit %d, %v\n%s", code, err, stderr)
	}
	compared := 0
	for _, f := range figures {
		if row, ok := byName[f.Name]; ok {
			if compared++; math.Abs(row.Measured/f.Published-1) > 1e-9 || math.Abs(row.Simulated/f.Model-1) > 0.03 {
				t.Errorf("%s: validate has %v and %v, and calibrate %v and %v", f.Name, f.Published, f.Model, row.Measured, row.Simulated)
			}
		}
		if f.OK && f.Role == "known_gap" {
			t.Errorf("%s is no longer a gap", f.Name)
		}
	}
	if compared < len(figures)/2 {
		t.Errorf("only %d of the %d figures are among the measurements", compared, len(figures))
	}
}
