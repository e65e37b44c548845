package trace

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/afero"

	"weft/machine/sim"
	"weft/machine/units"
)

// A life is one process's, which sleeps twice.
type life struct {
	name             string
	number           int
	from, middle, to units.Time
}

// live runs processes that come and go, and returns the most that there were at once.
func live(trace *Trace, name func(i int) string) (lives []life, most int) {
	w, random := sim.New(1), rand.New(rand.NewPCG(1, 2))
	defer w.Close()
	w.Watch(trace)
	alive := 0
	for i := range 600 {
		first, second := units.Time(1+random.IntN(9))*us, units.Time(1+random.IntN(9))*us
		w.Spawn(sim.Options{Name: name(i)}, func(p *sim.Process) error {
			lives = append(lives, life{p.Name(), p.ID(), w.Now(), w.Now() + first, w.Now() + first + second})
			alive++
			most = max(most, alive)
			p.Sleep(first)
			p.Sleep(second)
			alive--
			return nil
		})
		w.Main().Sleep(units.Time(1+random.IntN(3)) * us)
	}
	w.Main().Sleep(20 * us)
	return lives, most
}

func TestProcessesTakeTurnsOnTracksAndEachSliceSaysWhoseItIs(t *testing.T) {
	for kind, c := range map[string]struct {
		name  func(int) string
		title string
		spare int
	}{
		"unnamed":    {func(int) string { return "" }, "processN (1)", 0},
		"numbered":   {func(i int) string { return fmt.Sprint("event ", i) }, "event N (1)", 0},
		"all alike":  {func(int) string { return "worker" }, "worker", 0},
		"all unlike": {func(i int) string { return fmt.Sprintf("%c%c", 'a'+i/26, 'a'+i%26) }, "others (1)", mostFamilies},
	} {
		t.Run(kind, func(t *testing.T) {
			fsys := afero.NewMemMapFs()
			trace, _ := Create(fsys, "t.json", Options{})
			lives, most := live(trace, c.name)
			if err := trace.Close(); err != nil {
				t.Fatal(err)
			}
			var file struct {
				TraceEvents []struct {
					event
					Args struct{ Name, Process string }
				}
			}
			if text, _ := afero.ReadFile(fsys, "t.json"); json.Unmarshal(text, &file) != nil {
				t.Fatal("the trace is not JSON")
			}
			var titles, got, want []string
			freeAt, begun := map[int]float64{}, map[int]string{}
			for _, e := range file.TraceEvents {
				switch {
				case e.Name == "thread_name":
					titles = append(titles, e.Args.Name)
				case e.Ph != "X" || e.Args.Process == "main":
				case e.Ts < freeAt[e.Tid]:
					t.Fatalf("%+v overlaps the slice before it", e)
				case begun[e.Tid] == "":
					freeAt[e.Tid], begun[e.Tid] = e.Ts+e.Dur, fmt.Sprint(e.Args.Process, " ", e.Ts, e.Ts+e.Dur)
				default:
					got = append(got, fmt.Sprint(begun[e.Tid], " ", e.Args.Process, " ", e.Ts, e.Ts+e.Dur))
					freeAt[e.Tid], begun[e.Tid] = e.Ts+e.Dur, ""
				}
			}
			for _, l := range lives {
				want = append(want, fmt.Sprintf("%s %d %d %s %d %d", l.name, l.from/us, l.middle/us, l.name, l.middle/us, l.to/us))
			}
			slices.Sort(got)
			if slices.Sort(want); !slices.Equal(got, want) {
				t.Errorf("the tracks show %d lives such as %q, in place of %d such as %q", len(got), got[0], len(want), want[0])
			}
			if len(titles) > most+most/2+c.spare || !slices.Contains(titles, c.title) || !slices.Contains(titles, "main") {
				t.Errorf("%d processes at once got the tracks %q", most, titles)
			}
		})
	}
}

func TestAWaveformSaysWhichProcessHasIt(t *testing.T) {
	var lives []life
	var most int
	got := readDump(t, Options{}, func(trace *Trace) { lives, most = live(trace, func(int) string { return "" }) })
	if len(got) > most+most/2 {
		t.Errorf("%d processes at once got %d rows", most, len(got))
	}
	for _, l := range lives {
		rows := 0
		for name := range got {
			if strings.HasSuffix(name, "_number") && got.at(name, l.from) == int64(l.number) && got.at(name, l.to-1) == int64(l.number) {
				rows++
			}
		}
		if rows != 1 {
			t.Fatalf("%+v is on %d rows", l, rows)
		}
	}
}
