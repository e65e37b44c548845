package lua51

import (
	"os"
	"strings"
	"testing"
)

// forEachCase passes on a script for each case of a file, and compares what the script prints.
func forEachCase(t *testing.T, path string, run func(script string) string) {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(strings.ReplaceAll(string(data), "\r\n", "\n"), "\n")
	for i, line := range lines {
		want, isResult := strings.CutPrefix(line, "  =>")
		if !isResult {
			continue
		}
		got := run(`local function show(ok, ...) if ok then print(...) else print("error: " .. ...) end end
			show(pcall(assert(loadstring([=====[` + strings.ReplaceAll(lines[i-1], "¶", "\n") + `]=====], "=case"))))`)
		if got = strings.TrimSpace(strings.ReplaceAll(got, "\t", " | ")); got != strings.TrimSpace(want) {
			t.Errorf("%s:%d: %s\n got %s\nwant%s", path, i, lines[i-1], got, want)
		}
	}
}

func TestCases(t *testing.T) {
	for _, path := range []string{"testdata/same.txt", "testdata/different.txt"} {
		forEachCase(t, path, func(script string) string { return output(Config{}, script) })
	}
}

func TestCasesHoldOnPUCLua(t *testing.T) {
	if os.Getenv("WEFT_LONG") == "" {
		t.Skip("set WEFT_LONG to check the expected values themselves")
	}
	forEachCase(t, "testdata/same.txt", func(script string) string { return reference(t, script) })
}
