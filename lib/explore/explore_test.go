package explore

import (
	"errors"
	"fmt"
	"reflect"
	"sync"
	"testing"

	"weft/machine/sim"
)

// interleave runs processes that each take some steps at one instant, and judges the order of the steps.
func interleave(processes, steps int, judge func(order string) error) Model {
	return func(attach func(*sim.World)) error {
		w, order := sim.New(1), ""
		defer w.Close()
		attach(w)
		for id := range processes {
			name := string(rune('a' + id))
			w.Spawn(sim.Options{Name: name}, func(p *sim.Process) error {
				for step := range steps {
					if step > 0 {
						p.Sleep(0)
					}
					order += name
				}
				return nil
			})
		}
		if _, err := w.Run(); err != nil {
			return err
		}
		return judge(order)
	}
}

func TestExhaustiveSearchMeetsEveryInterleavingOnce(t *testing.T) {
	const multinomial = 90 // 6! / (2! 2! 2!)
	var mu sync.Mutex
	seen := map[string]bool{}
	model := interleave(3, 2, func(order string) error {
		mu.Lock()
		defer mu.Unlock()
		seen[order] = true
		return nil
	})
	result, err := Search(model, Options{Runs: multinomial, Jobs: 3, Exhaustive: true})
	if err != nil || !result.Complete || result.Runs != multinomial || len(seen) != multinomial {
		t.Errorf("got %+v, %v, with %d orders", result, err, len(seen))
	}
	for runs := 1; runs < multinomial; runs += 11 {
		if result, _ := Search(model, Options{Runs: runs, Exhaustive: true}); result.Complete {
			t.Errorf("%d runs were called complete", runs)
		}
	}
}

func lastStartsFirst(order string) error {
	if order[0] == 'd' {
		return fmt.Errorf("bad order of %d steps", len(order))
	}
	return nil
}

func TestAFailureShrinksAndReplays(t *testing.T) {
	model := interleave(4, 10, lastStartsFirst)
	result, err := Search(model, Options{Runs: 100, Jobs: 1, Script: "text"})
	if err != nil || result.Failure == nil || !reflect.DeepEqual(result.Failure.Decisions, []string{"at 0 s, d runs; ordinarily a runs"}) {
		t.Fatalf("got %+v, %v", result.Failure, err)
	}
	if parallel, _ := Search(model, Options{Runs: 100, Jobs: 4, Script: "text"}); !reflect.DeepEqual(parallel, result) {
		t.Errorf("four jobs gave %+v, and one %+v", parallel, result)
	}
	replay, err := NewReplay(result.Failure.Token)
	if err != nil || model(replay.Attach) == nil || !replay.Fits() || !replay.SameScript("text") || replay.SameScript("edited") {
		t.Errorf("the token did not replay: %v", err)
	}
	replay, _ = NewReplay(result.Failure.Token)
	if _ = interleave(5, 10, lastStartsFirst)(replay.Attach); replay.Fits() {
		t.Error("the token fits a model with another process")
	}
}

func TestAnAbandonedSearchIsNoFinding(t *testing.T) {
	stop := errors.New("stop")
	model := interleave(2, 2, func(order string) error {
		if order[0] == 'b' {
			return stop
		}
		return nil
	})
	result, err := Search(model, Options{Runs: 100, Abandon: func(err error) bool { return errors.Is(err, stop) }})
	if !errors.Is(err, stop) || result.Failure != nil {
		t.Errorf("got %+v, %v", result, err)
	}
}

func FuzzToken(f *testing.F) {
	whole := token{1, 2, []decision{{place{3, 70000}, 5}}}.String()
	for _, seed := range []string{whole, whole[:len(whole)-2], token{}.String(), "s1-", "s2-AAAA", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		first, err := parseToken(text)
		if err != nil {
			if text == whole {
				t.Fatal(err)
			}
			return
		}
		if second, err := parseToken(first.String()); err != nil || !reflect.DeepEqual(first, second) {
			t.Errorf("%q read as %v, and then as %v, %v", text, first, second, err)
		}
	})
}
