package phases

import "weft/machine/units"

// A rhythm finds out whether each phase waits for the one before. If a clock or a trigger starts them, a late one delays no other.
type rhythm struct {
	// The latest phase.
	start, length units.Time
	// Of those before it: their number, the means of their lengths and of the periods until the next starts, and the sums of squares.
	count, meanLength, meanPeriod float64
	lengths, periods, both        float64
}

func (r *rhythm) add(start, length units.Time) {
	if r.length > 0 {
		l, p := float64(r.length), float64(start-r.start)
		dl, dp := l-r.meanLength, p-r.meanPeriod
		r.count++
		r.meanLength, r.meanPeriod = r.meanLength+dl/r.count, r.meanPeriod+dp/r.count
		r.lengths += float64(dl * (l - r.meanLength))
		r.periods += float64(dp * (p - r.meanPeriod))
		r.both += float64(dl * (p - r.meanPeriod))
	}
	r.start, r.length = start, length
}

// inTurn reports whether a longer phase puts off the next by about as much. Where the lengths are too few or too
// alike to tell, it reports whether they follow closely, since a clock and a fixed wait then give the same traffic.
func (r *rhythm) inTurn() bool {
	const fewest, alike, closely = 4, 0.02, 1.25
	if r.count < fewest || r.lengths < r.count*alike*alike*r.meanLength*r.meanLength {
		return r.meanPeriod <= closely*r.meanLength
	}
	slope := r.both / r.lengths
	return slope > 0.5 && slope*r.both > r.periods/4 // a correlation above one half
}
