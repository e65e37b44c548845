package ctest

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

const programs = "internal/ctest/testdata/"

func TestTheHeaderHasTheManualsNames(t *testing.T) {
	need(t, "c++ --version")
	dir := compile(t, programs+"manual.c", shared)
	succeeds(t, dir, "./program && c++ -std=c++11 -x c++"+strict+`"$ROOT/bindings/c/`+programs+`manual.c" `+shared+" && ./a.out")
}

func TestLBTSRoundsWithTheManualsCalls(t *testing.T) {
	need(t)
	var want strings.Builder
	for round, bound := range []int{20, 150, 220, 350, 420, 550, 650, 750, 820, 950, 1020, 1150} {
		fmt.Fprintf(&want, "round %d: LBTS %d\n", round, bound)
	}
	withEachLibrary(t, func(t *testing.T, library string) {
		stdout, stderr, code := shell(t, compile(t, "examples/lbts.c", library), "weft launch -n 4 ./program")
		if stdout != want.String() || stderr != "" || code != 0 {
			t.Errorf("exit %d, and\n%s%s", code, stdout, stderr)
		}
	})
}

func TestTheRestOfTheKitAcrossTwoPrograms(t *testing.T) {
	need(t)
	got := succeeds(t, compile(t, programs+"kit.c", shared), "weft launch -n 1 ./program : -n 2 ./program again")
	if got != strings.Repeat("checked\n", 3) {
		t.Error(got)
	}
}

func TestMistakesAndSignalsDoNotEndTheProcess(t *testing.T) {
	need(t)
	withEachLibrary(t, func(t *testing.T, library string) {
		stdout, stderr, code := shell(t, compile(t, programs+"alone.c", library), "./program")
		if stdout != "survived\n" || code != 0 || !strings.Contains(stderr, "weft: TM_Out: TM_UsingTM was not called") {
			t.Errorf("exit %d, and\n%s%s", code, stdout, stderr)
		}
	})
}

func TestTheOthersHearHowAProcessEnded(t *testing.T) {
	need(t)
	dir := compile(t, programs+"ending.c", shared)
	for how, want := range map[string]string{
		"killed":     `^code 7: .*node 2 \(program, pid \d+`,
		"unfinished": `^code 7: .*node 2 \(program, pid \d+`,
		"abort":      `^code 7: .*node 2 .*the mesh is tangled`,
		"status":     `^code 7: .*node 2 .*status 7`,
		"early":      `(?s)^code 8: .*barrier 1 \(no word yet from node2\)`,
		"handler":    `^$`,
	} {
		stdout, stderr, code := shell(t, dir, "weft launch -n 2 ./program "+how)
		if !regexp.MustCompile(want).MatchString(stdout) || (code == 0) != (how == "handler") || how == "early" && code != 3 {
			t.Errorf("%s: exit %d, and\n%s%s", how, code, stdout, stderr)
		}
	}
}

func TestAProgramThatCouldNotJoinDoesNotReportSuccess(t *testing.T) {
	need(t)
	alone := "WEFT_JOB_DIR=$PWD/jobs WEFT_JOB=lonely WEFT_NODES=2 WEFT_NODE=1 WEFT_JOIN_TIMEOUT=100ms ./program"
	if _, stderr, code := shell(t, compile(t, programs+"heedless.c", shared), alone); code != 1 || !strings.Contains(stderr, "did not join") {
		t.Errorf("exit %d, and\n%s", code, stderr)
	}
}

func TestAProgramMayPrintToClosedStreams(t *testing.T) {
	need(t)
	succeeds(t, compile(t, programs+"heedless.c", shared), `./program <&- >&- 2>&-; weft launch -n 2 sh -c 'exec ./program <&- >&-'`)
}
