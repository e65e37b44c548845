package sweep

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func ExampleParseAxis() {
	axis, _ := ParseAxis("load", "number", "0.05,0.1:0.4:0.1")
	fmt.Println(axis.Values)
	// Output: [0.05 0.1 0.2 0.3 0.4]
}

var valueCases = []struct{ kind, text, want string }{
	{"number", "0.1:0.9:0.1", "0.1|0.2|0.3|0.4|0.5|0.6|0.7|0.8|0.9"},
	{"number", "1:0:-0.25", "1|0.75|0.5|0.25|0"},
	{"number", "-0.3:0.3:0.3", "-0.3|0|0.3"},
	{"number", "0:1:0.4", "0|0.4|0.8"},
	{"number", "1e-3:3e-3:1e-3", "0.001|0.002|0.003"},
	{"integer", "1:3, 8", "1|2|3|8"},
	{"integer", "5:5:1", "5"},
	{"time", "0:1ms:250us", "0us|250us|500us|750us|1000us"},
	{"time", "0.1us:0.3us:0.1us", "0.1us|0.2us|0.3us"},
	{"size", "256:1KiB:x2", "256|512|1024"},
	{"size", "1KiB:1MiB:x32", "1KiB|32KiB|1024KiB"},
	{"rate", "100Mbit/s:0.3Gbit/s:100Mbit/s", "100Mbit/s|200Mbit/s|300Mbit/s"},
	{"number", "1:0.01:x0.1", "1|0.1|0.01"},
	{"size", "[32,64],[1:3],128,[]", "32,64|1,2,3|128|"},
	{"string", `C:\a.csv,12:30,[x,y],[1:3:1],1:3:1`, `C:\a.csv|12:30|x,y|1:3:1|1|2|3`},
	{"string", "[[a]],n[0-9]", "[a]|n[0-9]"},
	{"number", "1:2:0", "error: that step never leads from 1 to 2"},
	{"number", "2:1:1", "error: that step never leads from 2 to 1"},
	{"number", "1:2:x1", "error: that step never leads from 1 to 2"},
	{"number", "0:8:x2", "error: a range that multiplies"},
	{"time", "1us:1KB:1us", "error: the range mixes a time and a size"},
	{"number", "0:1:1e-9", "error: a parameter takes at most"},
	{"number", "1:2:x1.0000001", "error: the range's values need more"},
	{"number", "1:2:3:4", "error: a range is"},
	{"number", "1,,2", "error: a value is missing"},
	{"number", "[1,2", "error: a value that starts with ["},
	{"time", "1ms,1000us", "error: the value 1000us comes twice"},
	{"string", "\xff", "error: the text is not UTF-8"},
}

func TestValues(t *testing.T) {
	for _, c := range valueCases {
		axis, err := ParseAxis("x", c.kind, c.text)
		if cause, refused := strings.CutPrefix(c.want, "error: "); refused {
			if err == nil || !strings.HasPrefix(err.Error(), cause) {
				t.Errorf("%s: got %v, want %s", c.text, err, c.want)
			}
		} else if got := strings.Join(axis.Values, "|"); err != nil || got != c.want {
			t.Errorf("%s: got %s, %v; want %s", c.text, got, err, c.want)
		} else if again, _ := ParseAxis("x", c.kind, axis.String()[2:]); !slices.Equal(again.Values, axis.Values) {
			t.Errorf("%s is printed as %s, which reads back as %q", c.text, axis, again.Values)
		}
	}
}

func FuzzValues(f *testing.F) {
	for _, c := range valueCases {
		f.Add(c.kind == "string", c.text)
	}
	f.Fuzz(func(t *testing.T, isText bool, text string) {
		kind := map[bool]string{true: "string", false: "number"}[isText]
		if axis, err := ParseAxis("x", kind, text); err == nil && (len(axis.Values) == 0 || len(axis.Values) > maxValues) {
			t.Errorf("%q gives %d values", text, len(axis.Values))
		}
	})
}

func TestTasksHoldAboutHalfAMinute(t *testing.T) {
	for _, c := range []struct {
		runs, batch int
		seconds     float64
		want        int
	}{{100, 0, 0.01, 1}, {600, 0, 0.5, 10}, {50, 0, 0, 50}, {100_000, 0, 0, 1000}, {10, 3, 0.01, 4}} {
		if got := taskCount(c.runs, c.batch, c.seconds); got != c.want {
			t.Errorf("%+v: got %d tasks", c, got)
		}
	}
}
