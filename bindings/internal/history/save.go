package history

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"weft/bindings/internal/inspect"
	"weft/machine/sim"
	"weft/machine/units"
)

const header = "-- Saved from weft's prompt."

// UsualSeed is that of a command line that gives none.
const UsualSeed = 1

// maxExpectedRows is how many of a step's rows a test spells out.
const maxExpectedRows = 1000

// Record is a session as it stands, with nothing that was undone or rewound.
type Record struct {
	Setting Setting
	Steps   []Step
	// Now is the time at its end.
	Now sim.Time
}

// AsPlainScript joins the entries into ordinary Lua, if nothing in the session needs a prompt to run it.
func (r Record) AsPlainScript() (text string, possible bool) {
	needsPrompt := func(s Step) bool {
		return s.Script != nil || s.Paused || s.Halt != Halt{} || s.Form == Chunk || s.Form == Declaration && s.Failure != ""
	}
	if *r.Setting.Seed == UsualSeed {
		r.Setting.Seed = nil
	}
	if len(r.Setting.fields()) > 0 || slices.ContainsFunc(r.Steps, needsPrompt) {
		return "", false
	}
	out := &writer{}
	out.line(header)
	for _, s := range r.Steps {
		code := strings.TrimSpace(s.Code)
		if s.Form == Expression {
			code = strings.TrimSuffix(code, ";")
		}
		closing := ""
		if strings.Contains(code[strings.LastIndex(code, "\n")+1:], "--") {
			closing = "\n"
		}
		switch {
		case s.Failure != "" && s.Form == Expression:
			out.line("expect.error(function() return %s%s end, %s)", code, closing, pattern(s.Failure))
		case s.Failure != "":
			out.line("expect.error(function() %s%s end, %s)", code, closing, pattern(s.Failure))
		case s.Form == Expression && len(s.Values) > 1:
			out.line("print(%s%s)", code, closing)
		case s.Form == Expression && (len(s.Values) == 1 || s.TooMany):
			out.line("show(%s%s)", code, closing)
		case strings.HasPrefix(code, "("): // it would call the line before
			out.line("do %s%s end", code, closing)
		default:
			out.line("%s", code)
		}
	}
	return out.String(), true
}

// AsScript plays the session again through sim.session, and prints what it printed.
func (r Record) AsScript() string {
	out := &writer{}
	out.line(header)
	r.Setting.Echo = true
	out.line("local session = sim.session %s", braces(r.Setting.fields(), ""))
	for _, s := range r.Steps {
		out.perform(s)
	}
	return out.String()
}

// AsTest plays the session again through sim.session, and expects every value, row, error and printed line.
func (r Record) AsTest(name string) string {
	out := &writer{}
	out.line(header)
	out.line("test(%s, function()", inspect.Quote(name))
	out.indent = "  "
	out.line("local session = sim.session %s", braces(r.Setting.fields(), out.indent))
	for _, s := range r.Steps {
		out.expectValues(s)
		switch {
		case s.TooLong:
			out.line("-- It prints too much to compare.")
		case s.Printed != "":
			out.line("expect.equal(session:output(), %s)", quote(s.Printed))
		}
		switch count := len(s.Rows.Rows); {
		case count > maxExpectedRows:
			out.line("expect.equal(#session:rows(), %d)", count)
		case count > 0:
			out.line("expect.equal(session:rows(), %s)", rowsValue(s.Rows).literal(out.indent))
		}
	}
	if last := len(r.Steps) - 1; last < 0 || r.Steps[last].Code != "sim.now()" {
		out.expectValues(Step{Code: "sim.now()", Outcome: Outcome{Values: []Value{{r.Now.Seconds()}}}})
	}
	out.indent = ""
	out.line("end)")
	return out.String()
}

type writer struct {
	strings.Builder
	indent string
}

func (w *writer) line(format string, args ...any) {
	fmt.Fprintf(&w.Builder, w.indent+format+"\n", args...)
}

func (w *writer) perform(s Step) {
	if s.Failure == "" {
		w.line("%s", s.call(w.indent))
	} else {
		w.line("expect.error(function() %s end, %s)", s.call(w.indent), pattern(s.Failure))
	}
}

func (w *writer) expectValues(s Step) {
	switch len(s.Values) {
	case 0:
		if w.perform(s); s.TooMany {
			w.line("-- Its values are too large to compare.")
		}
	case 1:
		w.line("expect.equal(%s, %s)", s.call(w.indent), s.Values[0].literal(w.indent))
	default:
		parts := make([]string, len(s.Values))
		for i, value := range s.Values {
			parts[i] = value.literal(w.indent + "  ")
		}
		w.line("expect.equal({ %s }, %s)", s.call(w.indent), braces(parts, w.indent))
	}
}

func (s Step) call(indent string) string {
	method, subject, options := "enter", quote(s.Code), s.Halt.fields()
	if script := s.Script; script != nil {
		method, subject = "run", inspect.Quote(script.Path)
		if script.Code != nil {
			options = slices.Insert(options, 0, "code = "+quote(*script.Code))
		}
		if script.Name != script.Path {
			options = slices.Insert(options, 0, "name = "+inspect.Quote(script.Name))
		}
		var given []Field
		for _, argument := range script.Arguments {
			given = append(given, Field{Value{argument.Name}, Value{argument.Value}})
		}
		if given != nil {
			options = slices.Insert(options, 0, "parameters = "+tableLiteral(given, indent+"  "))
		}
	}
	if options == nil {
		return fmt.Sprintf("session:%s(%s)", method, subject)
	}
	return fmt.Sprintf("session:%s(%s, %s)", method, subject, braces(options, indent))
}

// fields lists the options that differ from their defaults, as Lua.
type fields []string

func (f *fields) add(given bool, name string, value any) {
	if given {
		*f = append(*f, fmt.Sprint(name, " = ", value))
	}
}

func (s Setting) fields() (f fields) {
	if s.Seed != nil {
		f.add(true, "seed", *s.Seed)
	}
	f.add(s.Schedule != "", "schedule", inspect.Quote(s.Schedule))
	f.add(s.Test != "", "test", inspect.Quote(s.Test))
	f.add(s.MaxTime != 0, "max_time", timeLiteral(s.MaxTime))
	var places []string
	for _, place := range s.Breakpoints {
		places = append(places, inspect.Quote(place))
	}
	f.add(places != nil, "breakpoints", braces(places, ""))
	f.add(s.PostMortem, "post_mortem", true)
	f.add(s.Input != "", "input", inspect.Quote(s.Input))
	f.add(s.Echo, "echo", true)
	return f
}

func (h Halt) fields() (f fields) {
	f.add(h.World > 1, "world", h.World)
	switch {
	case h.When != "":
		f.add(true, "when", quote(h.When))
	case h.PauseAt != nil:
		f.add(true, "pause_at", timeLiteral(*h.PauseAt))
	case h.Events != nil:
		f.add(true, "events", *h.Events)
	case h.Interrupt != nil && h.Interrupt.Events != nil:
		f.add(true, "interrupt", fmt.Sprintf("{ steps = %d, events = %d }", h.Interrupt.Steps, *h.Interrupt.Events))
	case h.Interrupt != nil:
		f.add(true, "interrupt", fmt.Sprintf("{ steps = %d }", h.Interrupt.Steps))
	}
	return f
}

func timeLiteral(t sim.Time) string {
	if seconds, err := units.ParseAs(t.String(), units.OfTime); err == nil {
		if back, err := units.FromSeconds(seconds); err == nil && back == t {
			return inspect.Quote(t.String())
		}
	}
	return fmt.Sprintf(`"%dps"`, int64(t))
}

// quote uses long brackets where that leaves the text as it was typed.
func quote(text string) string {
	quoted := inspect.Quote(text)
	unescaped := strings.NewReplacer(`\\`, "", `\"`, "", `\n`, "", `\t`, "").Replace(quoted)
	lines := strings.Count(strings.TrimSuffix(text, "\n"), "\n")
	if strings.Contains(unescaped, `\`) || lines == 0 && (!strings.ContainsAny(text, `"\`) || strings.HasSuffix(text, "\n")) {
		return quoted
	}
	level := ""
	for strings.Contains(text+"]", "]"+level+"]") || strings.Contains(text, "["+level+"[") {
		level += "="
	}
	if lines > 0 {
		text = "\n" + text // which Lua skips
	}
	return "[" + level + "[" + text + "]" + level + "]"
}

var (
	position = regexp.MustCompile(`^.*?:\d+: (?:.*?:\d+: )*`)
	magic    = regexp.MustCompile(`[][^$()%.*+?-]`)
)

// pattern matches the first line of an error, wherever in its file the fault may have moved to.
func pattern(failure string) string {
	first, _, _ := strings.Cut(failure, "\n")
	first, _, _ = strings.Cut(position.ReplaceAllString(first, ""), "\x00")
	return inspect.Quote(magic.ReplaceAllString(first, "%$0"))
}
