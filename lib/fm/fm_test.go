package fm_test

import (
	"fmt"
	"strings"
	"testing"

	"weft/lib/fm"
	"weft/lib/internal/rig"
	"weft/machine/fabric"
	"weft/machine/loggp"
	"weft/machine/sim"
	"weft/machine/units"
)

func Example() {
	w := sim.New(1)
	defer w.Close()
	m, _ := loggp.New(w, loggp.Config{Nodes: 2, Profile: loggp.BuiltIn()[0]})
	greet := fm.Handler{Name: "greet", Extract: func(m *fm.Message) error {
		word, err := m.Read(5)
		fmt.Println(word, "from", m.From.Name)
		return err
	}}
	a, b := fm.Open(m.Nodes()[0], fm.Options{}), fm.Open(m.Nodes()[1], fm.Options{Poll: units.Second})
	number, _ := a.Register(greet)
	_, _ = b.Register(greet)

	stream, _ := a.Begin(b.Node(), number)
	_ = stream.Write(fabric.Message{Data: "hel"})
	_ = stream.Write(fabric.Message{Data: "lo"})
	_ = stream.End(w.Main())
	_, _ = b.Extract(w.Main())
	// Output: hello from node1
}

func TestHandlersNeverOverlap(t *testing.T) {
	m := rig.Cluster(t, 1, 1, 0)
	w, e, log := m.World(), fm.Open(m.Nodes()[0], fm.Options{}), ""
	number, _ := e.Register(fm.Handler{Name: "slow", Extract: func(m *fm.Message) error {
		log += "(" + m.Body.Data
		w.Current().Sleep(units.Millisecond)
		log += ")"
		return nil
	}})
	for _, data := range []string{"a", "b", "c"} {
		e.Post(number, fabric.Message{Data: data}, e.Node())
		e.Node().Spawn(sim.Options{}, func(p *sim.Process) error {
			return e.ExtractUntil(p, sim.Because("all three"), sim.Never, func() bool { return len(log) == 9 })
		})
	}
	if _, err := w.Run(); err != nil || log != "(a)(b)(c)" {
		t.Errorf("got %q, %v", log, err)
	}
}

func TestTheTableFills(t *testing.T) {
	e := fm.Open(rig.Cluster(t, 1, 1, 0).Nodes()[0], fm.Options{})
	for want := range 256 {
		if got, err := e.Register(fm.Handler{Name: fmt.Sprint(want)}); got != want || err != nil {
			t.Fatalf("got number %d, %v; want %d", got, err, want)
		}
	}
	if _, err := e.Register(fm.Handler{Name: "one more"}); err == nil || !strings.Contains(err.Error(), "full") {
		t.Errorf("got %v", err)
	}
}
