package bindings

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/spf13/afero"

	"weft/machine/sim"
)

// sitter types at a session as the prompt does, and follows its rewinds.
type sitter struct {
	t       *testing.T
	session *Session
	fs      afero.Fs
	out     bytes.Buffer
	// heard is called with whatever is printed.
	heard func(string)
	// again may change the configuration of each second run.
	again func(*Config)
	// request is the rewind under way.
	request *Rewind
}

func (s *sitter) Write(p []byte) (int, error) {
	if s.heard != nil {
		s.heard(string(p))
	}
	return s.out.Write(p)
}

func sit(t *testing.T, config Config) *sitter {
	s := &sitter{t: t, fs: config.FS}
	if s.fs == nil {
		s.fs = afero.NewMemMapFs()
	}
	config.FS, config.Stdout, config.Stderr, config.Prompt = s.fs, s, io.Discard, true
	config.Seed = max(config.Seed, 1)
	s.session = New(config)
	t.Cleanup(func() { _ = s.session.Close() })
	return s
}

func (s *sitter) try(code string) (string, error) {
	s.session.ClearInterrupt()
	shown, err := s.session.Eval(code)
	if !errors.As(err, &s.request) {
		return shown, err
	}
	next, shown, err := s.request.Do(func(config Config) (*Session, error) {
		if s.again != nil {
			s.again(&config)
		}
		return New(config), nil
	}, func(string) {})
	if err == nil {
		s.session = next
	}
	return shown, err
}

// enter returns what the last entry showed.
func (s *sitter) enter(entries ...string) (shown string) {
	s.t.Helper()
	for _, code := range entries {
		var err error
		if shown, err = s.try(code); err != nil && !errors.Is(err, ErrPaused) {
			s.t.Fatalf("%s: %v", code, err)
		}
	}
	return shown
}

func (s *sitter) expect(code, want string) {
	s.t.Helper()
	if got := s.enter(code); got != want {
		s.t.Errorf("%s gave %q, want %q", code, got, want)
	}
}

func (s *sitter) refuses(code, want string) {
	s.t.Helper()
	if _, err := s.try(code); err == nil || !strings.Contains(err.Error(), want) {
		s.t.Errorf("%s gave the error %v, want %q", code, err, want)
	}
}

// noted checks the notes of the session that stands. With "", there must be none.
func (s *sitter) noted(want string) {
	s.t.Helper()
	if got := strings.Join(s.session.host.Notes(), "\n"); !strings.Contains(got, want) || want == "" && got != "" {
		s.t.Errorf("the notes are %q, want %q", got, want)
	}
}

func (s *sitter) write(name, text string) {
	if err := afero.WriteFile(s.fs, name, []byte(text), 0o666); err != nil {
		s.t.Fatal(err)
	}
}

func (s *sitter) run(name, text string) error {
	s.write(name, text)
	return s.session.Run(Source{Name: name, Text: text, Dir: "."})
}

const ticker = `sim.spawn("ticker", function() for i = 1, 10 do sim.sleep(1 * us) n = i end end)`

func TestRewindingByTimeEventsAndCondition(t *testing.T) {
	s := sit(t, Config{})
	s.enter("local n = 0", ticker, `sim.run("4us")`, "mark = 1", "sim.run()")
	s.expect("sim.rewind { events = 2 }", "back at 8 us, after 9 events; sim.run() goes on")
	s.expect("n", "8")
	s.enter(`sim.rewind "4us"`)
	s.expect("n, mark, sim.now_ps()", "4\t1\t4000000")
	s.enter("sim.run()", `sim.rewind { when = "n ~= 0 and n % 3 == 0" }`)
	s.expect("n, mark, sim.now_ps()", "3\tnil\t3000000")
	s.enter("n = 50", `sim.rewind { when = "n == 50" }`)
	s.expect("n", "50")
	s.enter("sim.rewind(0)")
	s.expect("n, #sim.processes()", "0\t1")
}

func TestRewindingAcrossResets(t *testing.T) {
	s := sit(t, Config{})
	s.enter("n = 0", ticker, "sim.run()", "result { n = n }", "sim.reset()", ticker, `sim.run("2us")`)
	s.refuses(`sim.rewind("5us")`, `use sim.rewind{time = "5 us", world = 1}`)
	s.expect("sim.rewind { events = 4 }", "back at 9 us in world 1, after 10 events; sim.run() goes on; 1 row withdrawn")
	s.enter("sim.undo()")
	s.expect("n, sim.now_ps()", "2\t2000000")
	s.enter(`sim.rewind { time = "5us", world = 1 }`)
	s.expect("n", "5")
}

func TestARewindSaysWhatItLeftUnrun(t *testing.T) {
	s := sit(t, Config{})
	s.enter("n = 0", ticker, "sim.run()", "sim.rewind { events = 1 } -- one")
	s.noted("")
	s.enter("for i = 1, 3 do sim.rewind { events = 1 } end")
	s.noted("the rest of `for i = 1, 3 do")
}

func TestUndo(t *testing.T) {
	s := sit(t, Config{})
	s.refuses("sim.undo()", "no entry to undo")
	s.enter("a = 1", "a = 2", "a = 3", "")
	s.refuses("a = = 4", "syntax error")
	s.refuses("sim.undo(4)", "there are only 3")
	s.expect("sim.undo()", "undid `a = 3`; back at 0 s, after 0 events")
	s.enter("sim.undo()")
	s.expect("a", "1")
	s.refuses("a = 7 error('half done')", "half done")
	s.enter("sim.undo()")
	s.expect("a", "1")
}

func TestBreakpointsGoBackWithARewindAndNotWithAnUndo(t *testing.T) {
	s := sit(t, Config{})
	if err := s.run("s.lua", "local n = 0\nfor i = 1, 9 do\nsim.sleep(us)\nn = i\nend"); err != nil {
		t.Fatal(err)
	}
	s.enter(`sim.breakpoint("s.lua:4", "i == 6")`, `sim.rewind("2us")`, "sim.run()")
	s.expect("n", "5")
	s.enter(`sim.rewind("4us")`, "sim.run()")
	s.expect("n", "5")
	s.enter("sim.remove_breakpoint()", "sim.undo()")
	s.expect("#sim.breakpoints()", "1")
}

func TestWhereRewindingCannotWork(t *testing.T) {
	s := sit(t, Config{})
	if err := s.run("s.lua", "sim.sleep(us) sim.rewind(0)"); err == nil || !strings.Contains(err.Error(), "must be typed at the prompt") {
		t.Errorf("in a script: %v", err)
	}
	for code, want := range map[string]string{
		`sim.rewind("2us")`:                             "2 us is not in the past",
		"sim.rewind()":                                  "expected a time",
		"sim.rewind {}":                                 "give one of",
		"sim.rewind { events = 9 }":                     "cannot go back by 9 events",
		"sim.rewind { time = 0, world = 3 }":            "no world 3",
		"sim.rewind { when = 'x >' }":                   "syntax error",
		"sim.rewind { when = 'hled == 1' }":             "no variable called hled",
		"sim.rewind { when = 'sim.nwo()' }":             "it always failed",
		"sim.rewind { when = 'sim.sleep(1)' }":          "never true",
		"sim.spawn(function() sim.undo() end):join()":   "must be typed at the prompt",
		"sim.session():enter('sim.rewind(0)')":          "only at the prompt",
		"sim.rewind { when = function() return 1 end }": "expected a string",
	} {
		s.refuses(code, want)
	}
	s.expect(`sim.rewind("1us") return sim.now_ps()`, "1000000")
}

var errPressed = errors.New("pressed")

// Each entry prints "go", and is stopped at some moment after that which no test chooses.
func TestAnInterruptLandsInTheSamePlace(t *testing.T) {
	const forever = `sim.spawn(function() while true do n = n + 1 sim.sleep(us) end end) print "go" sim.run()`
	for name, code := range map[string]string{
		"a loop":               `print "go" while true do n = n + 1 end`,
		"a loop in a process":  `sim.spawn(function() sim.sleep(us) print "go" repeat n = n + math.abs(1) until false end) sim.run()`,
		"a library function":   `print "go" string.gsub(("x"):rep(1000), ".", function() for _ in pairs(setmetatable({ 1 }, {})) do repeat n = n + 1 until false end end)`,
		"events":               forever,
		"a sleeping script":    `print "go" while true do n = n + 1 sim.sleep(us) end`,
		"runs with no events":  `print "go" while true do n = n + 1 sim.run() end`,
		"new worlds":           `print "go" while true do n = n + 1 sim.reset() sim.sleep(us) end`,
		"hardware alone":       `m = machine.switch { nodes = 2 } print "go" traffic.run { machine = m, load = 0.5, duration = 100 }`,
		"an experiment":        `experiment.run "forever.lua"`,
		"an experiment's loop": `experiment.run "loop.lua"`,
	} {
		for _, how := range []string{"Pause", "Interrupt"} {
			t.Run(name+"/"+how, func(t *testing.T) {
				t.Parallel()
				s := sit(t, Config{})
				s.write("forever.lua", "n = 0 "+forever)
				s.write("loop.lua", `print "go" while true do end`)
				stop := map[string]func(error){"Pause": s.session.Pause, "Interrupt": s.session.Interrupt}[how]
				s.heard = func(string) { time.AfterFunc(5*time.Millisecond, func() { stop(errPressed) }) }
				s.enter("n = 0")
				if _, err := s.try(code); !errors.Is(err, errPressed) && !errors.Is(err, ErrPaused) {
					t.Fatal(err)
				}
				s.heard = nil
				const state = "n, sim.now_ps(), sim.events(), sim.processes(), m and m:counters()"
				want := s.enter(state)
				s.enter("sim.undo()")
				s.expect(state, want)
				if s.out.String() != "go\n" {
					t.Errorf("printed %q", s.out.String())
				}
			})
		}
	}
}

func TestARefusalOfMemoryIsRepeated(t *testing.T) {
	room := 3
	s := sit(t, Config{Afford: func(int) error {
		if room--; room == 0 {
			return &sim.LimitError{Report: "no room", Final: true}
		}
		return nil
	}})
	s.refuses(`n = 0 while true do n = n + #("x"):rep(2 ^ 20) end`, "no room")
	want := s.enter("n")
	s.enter("sim.undo()")
	s.expect("n", want)
}

func TestADepartureKeepsTheOldWorld(t *testing.T) {
	for name, meddle := range map[string]func(*Config){
		"values": func(c *Config) { c.Seed++ },
		"events": func(c *Config) {
			c.WorldStarted = func(w *sim.World) { w.Spawn(sim.Options{}, func(*sim.Process) error { return nil }) }
		},
	} {
		for _, back := range []string{"sim.undo()", `sim.rewind("9us")`, "sim.rewind { when = 'n == 9' }"} {
			t.Run(name+"/"+back, func(t *testing.T) {
				s := sit(t, Config{})
				s.enter("n = 0", `sim.spawn(function() for i = 1, 10 do sim.sleep(math.random(900, 1100) * ns) n = i end end) sim.run()`, "n = 11")
				s.again = meddle
				s.refuses(back, "departed from the first")
				s.expect("n", "11")
			})
		}
	}
}

func TestARewindCanBeInterrupted(t *testing.T) {
	s := sit(t, Config{})
	s.enter("n = 0", ticker, "sim.run()")
	s.again = func(*Config) { s.request.Interrupt(errPressed) }
	s.refuses("sim.rewind(0)", "pressed; nothing has gone back")
	s.again = func(*Config) { time.AfterFunc(time.Millisecond, func() { s.request.Interrupt(errPressed) }) }
	s.refuses("sim.rewind { when = '(function() while true do end end)()' }", "pressed; nothing has gone back")
	s.expect("n", "10")
}

func TestSplitEntry(t *testing.T) {
	for code, want := range map[string][]string{
		"sim.rewind(f(1)); print(n)":                  {"sim.rewind(f(1))", "print(n)"},
		"a = 1 sim.undo() -- back":                    {"a = 1", "sim.undo()"},
		`sim.rewind { when = "f(')')" } return n`:     {`sim.rewind { when = "f(')')" }`, "return n"},
		`sim.rewind "1us" n`:                          {`sim.rewind "1us"`, "n"},
		"if a then sim.undo() end":                    nil,
		"a = 1 -- sim.undo()":                         nil,
		`print("sim.undo()")`:                         nil,
		"help(sim.rewind)":                            nil,
		"t.sim.undo()":                                nil,
		"sim.rewind":                                  nil,
		"return sim.undo()":                           nil,
		"sim.undo() for i = 1, 2 do":                  nil,
		"sim.undo()\nsim.undo()\nsim.save_test 'a.b'": {"sim.undo()", "sim.undo()", "sim.save_test 'a.b'"},
	} {
		if want == nil {
			want = []string{code}
		}
		if got := SplitEntry(code); fmt.Sprintf("%q", got) != fmt.Sprintf("%q", want) {
			t.Errorf("%s: got %q", code, got)
		}
	}
}
