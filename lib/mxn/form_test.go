package mxn

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"weft/machine/fabric"
)

// randomPlan makes a plan of any kind.
func randomPlan(r *rand.Rand) *plan {
	shape := randomShape(r)
	layout := func() *Layout { return must(NewLayout(randomSpec(r, shape, false))) }
	switch r.IntN(6) {
	case 3, 4, 5:
		tr := randomTrial(r)
		return must(tr.schedule()).plan
	case 0:
		spec := randomSpec(r, shape, true)
		spec.Ghost[0], spec.Leading[0] = 1, 0
		periodic := make([]bool, len(shape))
		periodic[0] = r.IntN(2) == 0
		return must(NewHalo(must(NewLayout(spec)), Halo{Periodic: periodic, FacesOnly: r.IntN(2) == 0})).plan
	case 1:
		return must(must(NewSchedule(layout(), layout())).Extrapolate(nil, layout())).plan
	}
	return must(NewSchedule(layout(), layout())).plan
}

func numbered(l *Layout) [][]float64 {
	parts, n := filled(l, 0), 0.0
	for _, part := range parts {
		for i := range part {
			n++
			part[i] = n
		}
	}
	return parts
}

// One program packs with its plan, and another unpacks with the plan that it was sent.
func TestAReceivedPlanUnpacksWhatTheOriginalPacks(t *testing.T) {
	for seed := range cases(400) {
		p := randomPlan(rand.New(rand.NewPCG(uint64(seed), 4)))
		received, err := decodePlan(p.encode())
		if err != nil || !received.equal(p) || received.encode() != p.encode() {
			t.Fatalf("seed %d: the plan changed on its way: %v", seed, err)
		}
		src, got, want := numbered(p.layouts[source]), filled(p.layouts[destination], -1), filled(p.layouts[destination], -1)
		for rank := range src {
			legs := slices.Collect(received.pairs(source, rank))
			for i, q := range slices.Collect(p.pairs(source, rank)) {
				cells[float64](got[q.ends[destination]]).unpack(received, legs[i], cells[float64](src[rank]).pack(p, q))
			}
		}
		if err := Copy(&Schedule{p}, want, src); err != nil || !sameParts(got, want) {
			t.Fatalf("seed %d: %v\ngot  %v\nwant %v", seed, err, got, want)
		}
	}
}

func TestAHugeLayoutIsSmallOnTheWire(t *testing.T) {
	l := grid(t, []int{1 << 40, 1 << 20}, Axis{Dist: Sizes, Ranks: 2, Sizes: []int{5, 1<<40 - 5}}, Axis{Dist: Cyclic, Ranks: 1 << 10})
	if e := l.encode(); len(e) > 300 || !must(decodeLayout(e)).equal(l) {
		t.Errorf("it took %d bytes, or changed", len(e))
	}
	_, err := decodeLayout(layoutCodec.Encode(&LayoutSpec{Shape: make([]int, 1000)}))
	wantError(t, err, "256 axes, not 1000")
}

// A program skips a field that it does not know, so a new one needs a new version of the codec.
func TestTheFieldsOfVersionOne(t *testing.T) {
	var names []string
	for _, form := range []any{LayoutSpec{}, Axis{}, Patch{}, planForm{}, Halo{}, Coupling{}, Region{}} {
		for field := range reflect.TypeOf(form).Fields() {
			names = append(names, field.Name)
		}
	}
	const want = "Shape Order Axes Patches Ranks IDs Shared Senders Ghost Leading Dist Ranks Block First Sizes Owners " +
		"Rank Lower Upper From To Halo Coupling Periodic FacesOnly Sum From To Sum Lower Upper IDs"
	if got := strings.Join(names, " "); got != want {
		t.Errorf("the fields are now %s; raise the versions in form.go", got)
	}
}

// exercise checks that a plan which was accepted stays within its layouts' storage.
func exercise(t *testing.T, p *plan) {
	const small = 1 << 12
	if messages, elements := p.totals(); messages < 0 || elements < messages {
		t.Fatalf("%d messages have %d elements", messages, elements)
	}
	for _, l := range p.layouts {
		for rank := range l.ranks {
			if l.ranks > 64 || l.Cells(rank) > small {
				return
			}
		}
	}
	if err := Copy(&Schedule{p}, filled(p.layouts[destination], 0), numbered(p.layouts[source])); err != nil {
		t.Fatal(err)
	}
	if again, err := decodePlan(p.encode()); err != nil || !again.equal(p) {
		t.Fatalf("the plan does not survive a second journey: %v", err)
	}
}

// numbersIn lists the integers within a value.
func numbersIn(v reflect.Value) (numbers []reflect.Value) {
	switch v.Kind() {
	case reflect.Int:
		return []reflect.Value{v}
	case reflect.Struct:
		for i := range v.NumField() {
			numbers = append(numbers, numbersIn(v.Field(i))...)
		}
	case reflect.Slice:
		for i := range min(v.Len(), 6) {
			numbers = append(numbers, numbersIn(v.Index(i))...)
		}
	default:
	}
	return numbers
}

// Changing bytes seldom makes a well-formed message with an extreme number in it, so this changes the numbers.
func TestExtremeNumbersOnTheWire(t *testing.T) {
	extremes := []int{math.MinInt, -1 << 40, -1, 0, 1, 2, 7, 1 << 12, 1 << 31, 1 << 40, 1 << 62, math.MaxInt - 1, math.MaxInt}
	accepted := 0
	for seed := range cases(800) {
		r := rand.New(rand.NewPCG(uint64(seed), 9))
		p := randomPlan(r)
		form, specs := must(planCodec.Decode(p.encode())), [2]LayoutSpec{}
		numbers := numbersIn(reflect.ValueOf(&form.Coupling).Elem())
		for s, l := range p.layouts {
			specs[s] = *must(layoutCodec.Decode(l.encode()))
			numbers = append(numbers, numbersIn(reflect.ValueOf(&specs[s]).Elem())...)
		}
		for range 1 + r.IntN(3) {
			numbers[r.IntN(len(numbers))].SetInt(int64(extremes[r.IntN(len(extremes))]))
		}
		form.From, form.To = layoutCodec.Encode(&specs[source]), layoutCodec.Encode(&specs[destination])
		if p, err := decodePlan(planCodec.Encode(form)); err == nil {
			accepted++
			exercise(t, p)
		}
	}
	if accepted == 0 {
		t.Error("no changed plan was accepted, so none was exercised")
	}
}

func FuzzDecodePlan(f *testing.F) {
	for seed := range 30 {
		f.Add([]byte(randomPlan(rand.New(rand.NewPCG(uint64(seed), 5))).encode()))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if p, err := decodePlan(fabric.Encoded(data)); err == nil {
			exercise(t, p)
		}
	})
}
