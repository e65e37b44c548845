package repl

import (
	"strings"
	"testing"

	"github.com/spf13/afero"
)

func TestLaunchRefusesBadUsage(t *testing.T) {
	for words, want := range map[string]string{
		"":                       "name a program",
		"-n":                     `-n takes a number of processes, from 1 up, not ""`,
		"-n 0 go":                `not "0"`,
		"-np two go":             `not "two"`,
		"-n 2":                   "a program is missing",
		"go :":                   "a program is missing",
		"go : : go":              "a program is missing",
		"-n 2 -n=3 go":           "-n is given twice",
		"--seed 3 lbts/phold":    "unknown flag --seed; a program's own flags go after its name",
		"-n 3000 go : -n2000 go": "from 1 to 4096 processes",
		"go : absent.lua":        "there is no file absent.lua",
		"go : ./absent":          "cannot run ./absent",
		"lbts/phlod":             "lbts/phold",
	} {
		if _, stderr, code := weft(afero.NewMemMapFs(), strings.Fields("launch "+words)...); code != exitUsage || !strings.Contains(stderr, want) {
			t.Errorf("launch %s: exit %d, %s", words, code, stderr)
		}
	}
}

func TestLaunchExitsAsItsScriptsDo(t *testing.T) {
	t.Parallel()
	p := newSweepPlace(t, "here")
	p.write("stuck.lua", `machine.job { nodes = 2 }:spmd(function(node) node:recv() end)`)
	p.expect("weft launch -n 2 stuck.lua", exitDeadlock, "stuck.lua:1")
	p.expect("weft launch -n 2 lbts/phold nodes=2 lookahead=0.5 until_time=1 work=1us --format csv", 0, "lookahead,events")
	p.expect("weft launch -n 2 yes | head -1", 0, "cannot write the output")
	p.expect("weft launch sh -c 'kill -s PIPE $$'", exitFailure, "killed by signal 13")
	p.expect("weft launch stuck.lua : sh -c 'exit 9'", 9, "node 2 (sh, pid", "before it joined")
}
