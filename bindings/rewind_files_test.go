package bindings

import (
	"errors"
	"io/fs"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/spf13/afero"
)

// onDisk uses real files, whose ways of appending and seeking are what matters here.
func onDisk(t *testing.T, config Config) *sitter {
	config.FS = afero.NewBasePathFs(afero.NewOsFs(), t.TempDir())
	return sit(t, config)
}

func (s *sitter) holds(name, want string) {
	s.t.Helper()
	if got, err := afero.ReadFile(s.fs, name); string(got) != want {
		s.t.Errorf("%s holds %.80q (%v), want %.80q", name, got, err, want)
	}
}

func TestASecondRunReadsWhatTheFirstDidAndTouchesNothing(t *testing.T) {
	t.Setenv("WEFT_TEST_COLOUR", "red")
	s := onDisk(t, Config{Stdin: strings.NewReader("first\nsecond\n")})
	s.write("data.csv", "a\n1\n")
	s.write("helper.lua", "return 'helped'")
	s.write("old", "")
	s.enter(`seen = { csv.read("data.csv")[1].a, require "helper", os.getenv "WEFT_TEST_COLOUR", io.read(), io.open "late" == nil, os.remove "old" }`,
		`f = io.open("log", "a") f:write "once" f:close() csv.write("out.csv", { { b = 2 } }) print "printed"`, "sim.sleep(us)")
	want := s.enter("seen")
	t.Setenv("WEFT_TEST_COLOUR", "blue")
	s.write("data.csv", "a\n2\n")
	s.write("late", "")
	s.write("old", "back")
	for _, name := range []string{"helper.lua", "out.csv"} {
		if err := s.fs.Remove(name); err != nil {
			t.Fatal(err)
		}
	}
	s.enter("sim.rewind(0)")
	s.expect("seen", want)
	s.holds("log", "once")
	s.holds("old", "back")
	if _, err := s.fs.Stat("out.csv"); !errors.Is(err, fs.ErrNotExist) || s.out.String() != "printed\n" {
		t.Errorf("out.csv: %v; printed %q", err, s.out.String())
	}
	s.expect(`csv.read("data.csv")[1].a, os.getenv "WEFT_TEST_COLOUR"`, "2\t\"blue\"")
}

func TestWithdrawnInputIsReadAgain(t *testing.T) {
	s := sit(t, Config{Stdin: iotest.OneByteReader(strings.NewReader("a\nb\nc\n"))})
	s.enter("io.read()", "io.read()", "sim.undo()")
	s.expect("io.read(), io.read(), io.read()", "\"b\"\t\"c\"\tnil")
}

func TestAFileThatIsOpenForWritingAcrossARewind(t *testing.T) {
	for name, c := range map[string]struct{ open, each, end, meanwhile, first, second string }{
		"buffered":    {open: "'w'", first: "1 2 3 4 ", second: "1 2 30 40 "},
		"flushed":     {open: "'w'", each: "f:flush()", first: "1 2 3 4 ", second: "1 2 30 40 "},
		"appended":    {open: "'a'", each: "f:flush()", first: "older text 1 2 3 4 ", second: "older text 1 2 30 40 "},
		"updated":     {open: "'r+'", each: "f:seek('cur', 1)", first: "1 d2  3 x4 ", second: "1 d2  30 t40 "},
		"overwritten": {open: "'w'", end: "f:seek 'set' f:write(scale)", first: "1 2 3 4 ", second: "102 30 40 "},
		"replaced":    {open: "'w'", meanwhile: "other", first: "other", second: "1 2 30 40 "},
		"edited":      {open: "'r+'", meanwhile: "1 2 3 4 xt theirs", first: "1 2 3 4 xt theirs", second: "1 2 3 4 xt theirs"},
		"reopened":    {open: "'w'", end: "f:close() f = io.open('log', 'a') f:write '.'", first: "1 2 3 4 .", second: "1 2 30 40 ."},
		"shared":      {open: "'a'", meanwhile: "older text 1 2 3 4 theirs ", first: "older text 1 2 3 4 theirs ", second: "older text 1 2 3 4 theirs 30 40 "},
	} {
		t.Run(name, func(t *testing.T) {
			s := onDisk(t, Config{})
			s.write("log", "older text ")
			script := "scale = 1 local f = io.open('log', " + c.open + ") for i = 1, 4 do sim.sleep(us) f:write(i * scale, ' ') " + c.each + " end " + c.end + " f:close()"
			if err := s.run("s.lua", script); err != nil {
				t.Fatal(err)
			}
			if c.meanwhile != "" {
				s.write("log", c.meanwhile)
			}
			s.enter(`sim.rewind("3us")`, `sim.rewind("2us")`)
			s.holds("log", c.first)
			s.enter("scale = 10", "sim.run()")
			s.holds("log", c.second)
			if c.meanwhile != "" {
				s.noted("changed")
			} else if name == "appended" {
				s.holds("log.withdrawn", "3 4 ")
			}
			s.enter(`sim.rewind("3us")`)
			if err := s.session.Close(); err != nil {
				t.Error(err)
			}
			s.holds("log", c.second) // looking back loses nothing
		})
	}
}

func TestALogHasEachLineOnceAfterARewind(t *testing.T) {
	s := onDisk(t, Config{})
	s.write("log", "older ")
	s.enter("scale = 1", "for i = 1, 4 do sim.sleep(us) local f = io.open('log', 'a') f:write(i * scale, ' ') f:close() end", `sim.rewind("2us")`)
	s.holds("log", "older 1 2 3 4 ")
	s.enter("scale = 10", "sim.run()")
	s.holds("log", "older 1 2 30 40 ")
	s.noted("has been moved to log.withdrawn")
	s.enter("sim.rewind(0)", "sim.run()")
	s.holds("log", "older 1 2 3 4 ")
	s.holds("log.withdrawn", "3 4 1 2 30 40 ")
	s.write("log", "older 1 2 3 4 theirs ")
	s.enter(`sim.rewind("3us")`, "sim.run()")
	s.holds("log", "older 1 2 3 4 theirs 4 ")
}

func TestWhatAnotherAppendsToAnOpenLogStays(t *testing.T) {
	s := onDisk(t, Config{})
	s.enter("sim.sleep(us)", "f = io.open('log', 'a') f:write 'ours ' f:flush()")
	s.write("log", "ours theirs ")
	s.enter("f:close()", "sim.rewind(0)", "f = io.open('log', 'a') f:write 'new' f:close()")
	s.holds("log", "ours theirs new")
}

func TestGoingOnSetsAsideWhatAnotherHasWritten(t *testing.T) {
	s := onDisk(t, Config{})
	s.enter("f = io.open('log', 'w') f:write 'a' sim.sleep(us) f:write 'b' f:close()")
	for _, text := range []string{"theirs", "theirs again"} {
		s.write("log", text)
		s.enter("sim.rewind(0)", "sim.run()")
		s.holds("log", "ab")
	}
	s.holds("log.changed", "theirs")
	s.holds("log.changed2", "theirs again")
	s.enter("sim.rewind(0)", "sim.run()")
	s.holds("log", "ab")
	s.holds("log.changed3", "")
}

func TestAStreamThatLeadsToAFileIsNeverCutOrMoved(t *testing.T) {
	for _, mode := range []string{"w", "a"} {
		s := onDisk(t, Config{})
		if err := s.fs.Mkdir("/dev", 0o777); err != nil {
			t.Fatal(err)
		}
		s.enter("f = io.open('/dev/stdout', '"+mode+"') f:write 'a' sim.sleep(us) f:write 'b' f:close()", "sim.rewind(0)", "sim.run()")
		s.holds("/dev/stdout", "abb")
	}
}

func TestAFileThatIsOpenForReadingAcrossARewind(t *testing.T) {
	s := onDisk(t, Config{})
	s.write("data", strings.Repeat("1\n", 10_000))
	s.enter("sum, lines = 0, io.lines 'data'", "for i = 1, 5000 do sum = sum + lines() sim.sleep(us) end", `sim.rewind("100us")`, "sim.run()")
	s.expect("sum", "5000")
	s.write("data", strings.Repeat("2\n", 20_000))
	s.enter(`sim.rewind("100us")`, "sim.run()")
	s.expect("sum", "5000")
	s.refuses("for line in lines do sum = sum + line end", "has changed since")
}

func TestATemporaryFileOutlivesARewind(t *testing.T) {
	s := sit(t, Config{})
	s.enter("f = io.tmpfile() f:write 'kept'", "f:write ' withdrawn'", "sim.undo()")
	s.expect("f:seek 'set', f:read '*a'", "0\t\"kept\"")
	s.enter("sim.undo()")
	if err := s.session.Close(); err != nil {
		t.Error(err)
	}
}

func TestASessionThatReadsTooMuchSaysItCannotGoBack(t *testing.T) {
	const room = 8 << 20
	s := sit(t, Config{Afford: func(bytes int) error {
		if bytes > room {
			return errPressed
		}
		return nil
	}})
	s.enter("for i = 1, 20 do f = io.open('data', 'w') f:write(i, ('.'):rep(4000)) f:close() end",
		"for i = 1, 2e5 do os.getenv 'HOME' end")
	s.refuses("sim.undo()", "more from its files than weft could keep")
	s.expect("io.open('data'):read(3)", `"20."`)
}
