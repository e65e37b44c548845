package probe

import (
	"math"
	"math/rand/v2"
	"testing"

	"weft/machine/units"
)

func TestAHistoryIsWhatAPlainRecordGives(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 1))
		start, most := units.Time(random.IntN(100)), 2+random.IntN(30)
		levels, counts := NewHistory(start, 5, most), NewHistory(start, 0, most)
		// The plain record has, for each picosecond, every level that it saw and its count.
		seen, counted := [][]float64{{5}}, []float64{0}
		for range 60 {
			for range random.IntN(1 << random.IntN(8)) {
				last := seen[len(seen)-1]
				seen, counted = append(seen, []float64{last[len(last)-1]}), append(counted, 0)
			}
			i, level := len(seen)-1, float64(random.IntN(100)-20)
			levels.Set(start+units.Time(i), level)
			counts.Add(start+units.Time(i), 1)
			seen[i], counted[i] = append(seen[i], level), counted[i]+1
			levels.Buckets(start + units.Time(i+random.IntN(500))) // looking ahead changes nothing
		}
		now := start + units.Time(len(seen)-1)
		buckets, totals := levels.Buckets(now), counts.Buckets(now)
		if len(buckets) > most || len(buckets) < most/2 || buckets[0].From != start || buckets[len(buckets)-1].To != now {
			t.Fatalf("seed %d: at most %d buckets until %d gave %v", seed, most, now, buckets)
		}
		for i, b := range buckets {
			low, high, sum, count := math.Inf(1), math.Inf(-1), 0.0, 0.0
			for at := b.From; at < b.To || at == now && i == len(buckets)-1; at++ {
				for _, level := range seen[at-start] {
					low, high = min(low, level), max(high, level)
				}
				if count += counted[at-start]; at < now {
					sum += seen[at-start][len(seen[at-start])-1]
				}
			}
			if b.Min != low || b.Max != high || math.Abs(b.Mean*float64(b.To-b.From)-sum) > 1e-6 || totals[i].Mean != count {
				t.Fatalf("seed %d: %+v and %+v, in place of %v to %v, a sum of %v and a count of %v", seed, b, totals[i], low, high, sum, count)
			}
		}
	}
}
