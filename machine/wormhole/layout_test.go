package wormhole

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"testing"

	"weft/machine/internal/cache"
)

func TestWhatAHopTouchesFillsFewCacheLines(t *testing.T) {
	if strconv.IntSize != 64 {
		t.Skip("the layout is for 64-bit processors")
	}
	offset := func(name string) uintptr {
		field, _ := reflect.TypeFor[channel]().FieldByName(name)
		return field.Offset
	}
	for _, part := range []struct {
		name        string
		size, lines uintptr
	}{
		{"a channel's busy fields", offset("number"), 4},
		{"a channel's fields before its overhead", offset("overhead"), 2},
		{"a channel", reflect.TypeFor[channel]().Size(), 9},
		{"a hop", reflect.TypeFor[hop]().Size(), 2},
		{"a packet", reflect.TypeFor[Packet]().Size(), 4},
		{"a terminal", reflect.TypeFor[Terminal]().Size(), 3},
		{"a raw link", reflect.TypeFor[rawLink]().Size(), 2},
	} {
		if part.size != part.lines*cache.Line {
			t.Errorf("%s: %d bytes, want %d", part.name, part.size, part.lines*cache.Line)
		}
	}
}

func TestTablesFindTheFirstLimitPastALabel(t *testing.T) {
	random, even := rand.New(rand.NewPCG(1, 0)), 0
	for range 500 {
		var routes table
		limit, width := random.Int32N(20), random.Int32N(5)
		for range random.IntN(7) {
			routes.limits = append(routes.limits, limit)
			limit += pick(random, width, width, width, random.Int32N(9))
		}
		if routes.noteEvenness(); routes.even {
			even++
		}
		for label := range limit + 10 {
			want, _ := slices.BinarySearch(routes.limits, label+1)
			if got := routes.find(label); got != want {
				t.Fatalf("limits %v, label %d: interval %d, want %d", routes.limits, label, got, want)
			}
		}
	}
	if even == 0 {
		t.Error("no table was even")
	}
}
