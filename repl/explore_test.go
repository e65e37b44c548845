package repl

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/afero"

	"weft/scripts"
)

// runs is how many schedules to try: few, unless WEFT_LONG is set.
func runs(few, many string) string {
	if os.Getenv("WEFT_LONG") != "" {
		return many
	}
	return few
}

func TestPlantedBugs(t *testing.T) {
	const order, alt, arbitration, delay = " runs at ", " takes stop at ", " wins ", " longer, sent "
	bugs := map[string]struct{ symptom, decision string }{
		"early-release": {"already been freed", delay},
		"late-join":     {"deadlock", delay},
		"lost-wakeup":   {"driver waits for a message on interrupt", order},
		"philosophers":  {"wait cycle: philosopher1", order},
		"port-order":    {"swapped", arbitration},
		"retry":         {"5 requests were carried out", delay},
		"shutdown":      {"a job waiting", alt},
		"transient":     {"the LBTS is 10", delay},
	}
	paths, _ := fs.Glob(scripts.FS(), "bugs/*.lua") // the pattern is well formed
	if len(paths) != len(bugs) {
		t.Errorf("there are %d planted bugs, and this test knows %d", len(paths), len(bugs))
	}
	for name, want := range bugs {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			script, fsys := "bugs/"+name, afero.NewMemMapFs()
			if _, stderr, code := weft(fsys, "run", script); code != 0 {
				t.Fatalf("the ordinary run fails: %s", stderr)
			}
			report, _, code := weft(fsys, "explore", script, "--runs", "1000")
			found := regexp.MustCompile(`(?s)It takes [1-4] decisions?:\n(.*)\nReplay it with:.* --schedule (\S+)`).FindStringSubmatch(report)
			if code != exitFailure || found == nil || !strings.Contains(report, want.symptom) {
				t.Fatalf("exit %d\n%s", code, report)
			}
			for decision := range strings.Lines(found[1]) {
				if !strings.Contains(decision, want.decision) || !strings.Contains(decision, script+".lua:") {
					t.Errorf("wanted %q and a script line in %q", want.decision, decision)
				}
			}
			if _, stderr, code := weft(fsys, "run", script, "--schedule", found[2]); code == 0 || !strings.Contains(stderr, want.symptom) {
				t.Errorf("the replay gives exit %d\n%s", code, stderr)
			}
			if _, stderr, _ := weft(fsys, "run", script, "fixed=true", "--schedule", found[2]); !strings.Contains(stderr, "changed since") {
				t.Errorf("the replay on the corrected script says %q", stderr)
			}
			if report, stderr, code := weft(fsys, "explore", script, "fixed=true", "--runs", runs("60", "10000")); code != 0 {
				t.Errorf("the corrected script fails\n%s%s", report, stderr)
			}
		})
	}
}

func TestWeftsOwnProtocolsSurviveOtherSchedules(t *testing.T) {
	paths, err := filepath.Glob("../testdata/explore/*_test.lua")
	if err != nil || len(paths) == 0 {
		t.Fatalf("found %d files: %v", len(paths), err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			report, stderr, code := weft(afero.NewReadOnlyFs(afero.NewOsFs()), "explore", path, "--runs", runs("20", "5000"))
			if code != 0 || !strings.Contains(report, "schedules, each of about") {
				t.Errorf("exit %d\n%s%s", code, report, stderr)
			}
		})
	}
}

func TestASearchOfNothingSaysSo(t *testing.T) {
	fsys := afero.NewMemMapFs()
	if err := afero.WriteFile(fsys, "a.lua", []byte("test('first', function() end) sim.spawn('idle', error)"), 0o666); err != nil {
		t.Fatal(err)
	}
	for _, command := range []string{"explore", "run"} {
		if stdout, stderr, code := weft(fsys, command, "a.lua", "--test", "frist"); code != exitUsage || !strings.Contains(stderr, `no test that matches "frist"`) {
			t.Errorf("%s: exit %d\n%s%s", command, code, stdout, stderr)
		}
		if _, stderr, code := weft(fsys, command, "a.lua", "--test", "first"); code != 0 || !strings.Contains(stderr, "process idle never started") {
			t.Errorf("%s: exit %d\n%s", command, code, stderr)
		}
	}
}
