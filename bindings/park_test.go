package bindings

import (
	"io"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/spf13/afero"
)

// goroutineMeter notes how many goroutines there are whenever a script prints.
type goroutineMeter struct {
	strings.Builder
	most int
}

func (m *goroutineMeter) WriteString(text string) (int, error) { return m.Write([]byte(text)) }

func (m *goroutineMeter) Write(text []byte) (int, error) {
	m.most = max(m.most, runtime.NumGoroutine())
	return m.Builder.Write(text)
}

// runMetered returns what a script prints, and how many goroutines it needs.
func runMetered(t *testing.T, text string, arguments ...Argument) (output string, goroutines int, err error) {
	t.Helper()
	before, meter := runtime.NumGoroutine(), &goroutineMeter{}
	s := New(Config{FS: afero.NewMemMapFs(), Stdout: meter, Stderr: io.Discard, Seed: 1, Arguments: arguments})
	err = s.Run(Source{Name: "crowd.lua", Text: text})
	if err := s.Close(); err != nil {
		t.Error(err)
	}
	return meter.String(), meter.most - before, err
}

func TestAParkedProcessBehavesAsABlockedOne(t *testing.T) {
	for _, name := range []string{"park.lua", "park_readers.lua"} {
		t.Run(name, func(t *testing.T) { compareWithBlocked(t, name) })
	}
}

func compareWithBlocked(t *testing.T, name string) {
	text, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	want, all, err := runMetered(t, string(text), Argument{Name: "protected", Value: "true"})
	if err != nil {
		t.Fatal(err)
	}
	got, some, err := runMetered(t, string(text))
	if err != nil || got != want || some > all*3/4 {
		t.Errorf("same output: %t; %d goroutines, against %d with no parking (%v)", got == want, some, all, err)
	}
}

func TestSleepersNeedNoGoroutinesAndFailAsOthersDo(t *testing.T) {
	_, goroutines, err := runMetered(t, `
		local function wake(id)
			sim.sleep(id * us)
			print(id)
			assert(id < 500, "overslept")
		end
		for id = 1, 2000 do sim.spawn(function() wake(id) end) end
		sim.run()`)
	if goroutines > 10 {
		t.Errorf("2,000 sleepers have %d goroutines", goroutines)
	}
	if err == nil {
		t.Fatal("nobody failed")
	}
	if text := Describe(err); !strings.Contains(text, "process500 failed at 500 us: crowd.lua:5: overslept") || !strings.Contains(text, "crowd.lua:7:") {
		t.Errorf("got %s", text)
	}
}
