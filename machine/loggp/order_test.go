package loggp

import (
	"math/rand/v2"
	"testing"

	"weft/machine/units"
)

func TestTheTableOfNewestMessagesAgreesWithAMap(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 1))
		var table newest
		want, nodes := map[pairKey]*message{}, 1+random.Int32N(1<<(seed%9))
		for step := range 2000 {
			key := pairKey{random.Int32N(nodes) << (seed % 5), random.Int32N(2)}
			ahead := want[key]
			if ahead != nil && random.IntN(3) > 0 {
				table.remove(key)
				delete(want, key)
				continue
			}
			m := &message{key: key}
			want[key] = m
			if table.add(m); m.follows != (ahead != nil) || ahead != nil && ahead.behind != m || table.count != len(want) {
				t.Fatalf("seed %d, step %d: the message for %v is not behind the last of its pair", seed, step, key)
			}
		}
	}
}

func TestRememberedPricesAreThoseOfTheProfile(t *testing.T) {
	profile := Profile{Segments: []Segment{
		{Latency: 900, SendOverhead: 100, Gap: 50, Bandwidth: 1e9}, {From: 64, Latency: 9000, RecvOverhead: 400, Bandwidth: 3e9, SendBandwidth: 7e9},
	}}
	profile.Software.EagerLimit = 100
	m, random := &Machine{config: Config{Profile: profile}}, rand.New(rand.NewPCG(1, 1))
	for range 5000 {
		size, posted := units.Size(random.IntN(200)), random.IntN(2) == 0
		if got, want := m.price(size, posted), profile.Price(size, posted); got.Segment != want || got.bytesTime != want.Bandwidth.TimeFor(size) {
			t.Fatalf("%d bytes, posted %v: got %+v, want %+v", size, posted, got, want)
		}
	}
}
