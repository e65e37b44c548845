package repl

import (
	"io/fs"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/spf13/afero"
)

// fullDisk lets every file take a few bytes, and no more.
type fullDisk struct{ afero.Fs }

type fullFile struct{ afero.File }

func (d fullDisk) Create(name string) (afero.File, error) {
	return d.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o666)
}

func (d fullDisk) OpenFile(name string, flag int, mode fs.FileMode) (afero.File, error) {
	file, err := d.Fs.OpenFile(name, flag, mode)
	if err != nil {
		return nil, err
	}
	return fullFile{file}, nil
}

func (f fullFile) Write(p []byte) (int, error) {
	n, _ := f.File.Write(p[:min(len(p), 3)])
	return n, syscall.ENOSPC
}

func (f fullFile) WriteString(s string) (int, error) { return f.Write([]byte(s)) }

func TestAFullDiskLeavesNoHalfWrittenFile(t *testing.T) {
	const talk = "local m = machine.switch { nodes = 2 } m.nodes[1]:send(m.nodes[2], 'a') m.nodes[2]:recv() result { a = 1, b = 2 }"
	inputs := map[string]string{
		"in/a_test.lua": "test('a', function() end)", "in/b_test.lua": "test('b', function() expect.snapshot(1) end)",
		"in/times.txt": "# OSU MPI Latency Test\n# Size Latency (us)\n1 2.0\n64 2.1\n1024 3.0\n8192 10.2\n65536 67.5\n",
	}
	for name, args := range map[string][]string{
		"a trace":        {"run", "-e", talk, "--trace", "out.json"},
		"waveforms":      {"run", "-e", talk, "--trace", "out.vcd"},
		"a report":       {"run", "-e", talk, "--report", "out.html"},
		"a plot":         {"run", "-e", talk + " plot.lines { x = 'a', y = 'b' }:save('out.svg')"},
		"a CSV file":     {"run", "-e", "csv.write('out.csv', { { name = 'value' } })"},
		"a topology":     {"run", "-e", "machine.switch { nodes = 2 }:save('out.dot')"},
		"a closed file":  {"run", "-e", "local f = io.open('out.txt', 'w') f:write('some text') f:close()"},
		"an open file":   {"run", "-e", "io.open('out.txt', 'w'):write('some text')"},
		"a JUnit report": {"test", "in/a_test.lua", "--junit", "out.xml"},
		"a snapshot":     {"test", "in/b_test.lua", "--update"},
		"a profile":      {"calibrate", "in/times.txt", "--out", "out.json"},
	} {
		fsys := afero.NewMemMapFs()
		for path, text := range inputs {
			if err := afero.WriteFile(fsys, path, []byte(text), 0o666); err != nil {
				t.Fatal(err)
			}
		}
		stdout, stderr, code := weft(fullDisk{fsys}, args...)
		if code != exitFailure || !strings.Contains(strings.ToLower(stdout+stderr), "no space left") {
			t.Errorf("%s: exit %d\n%s%s", name, code, stdout, stderr)
		}
		_ = afero.Walk(fsys, "", func(path string, info fs.FileInfo, _ error) error { // it is in memory
			if _, input := inputs[path]; info != nil && !info.IsDir() && !input {
				t.Errorf("%s: %s was left behind", name, path)
			}
			return nil
		})
	}
}

func TestAClosedPipeIsAnError(t *testing.T) {
	for _, code := range []string{"while true do print(1) end", "while true do io.write(1) end", "for i = 1, 5e4 do result { i = i } end"} {
		output, _ := shell(t, ".", "{ weft run --format markdown -e '"+code+"'; echo exit $? >&2; } | true")
		if !strings.Contains(output, "roken pipe") || !strings.HasSuffix(output, "exit 1\n") {
			t.Errorf("%s:\n%s", code, output)
		}
	}
}

func TestNoOutputReplacesAnInput(t *testing.T) {
	const text = "params { events = '' } test('a', function() end)"
	for _, command := range []string{
		"run a_test.lua --trace a_test.lua", "run plain --trace $PWD/plain", "run plain --report a_test.lua", "run plain events=table.txt --plot table.txt",
		"run plain --trace out --report out", "sweep plain events=table.txt --report table.txt", "test --junit a_test.lua",
	} {
		dir := t.TempDir()
		fsys, names := afero.NewBasePathFs(afero.NewOsFs(), dir), []string{"a_test.lua", "plain", "table.txt"}
		for _, name := range names {
			if err := afero.WriteFile(fsys, name, []byte(text), 0o666); err != nil {
				t.Fatal(err)
			}
		}
		if output, code := shell(t, dir, "weft "+command); code != exitUsage || !strings.HasPrefix(output, "weft: cannot write") {
			t.Errorf("%s: exit %d\n%s", command, code, output)
		}
		for _, name := range names {
			if now, _ := afero.ReadFile(fsys, name); string(now) != text {
				t.Errorf("%s replaced %s", command, name)
			}
		}
	}
}
