package forward

import (
	"cmp"
	"math"
	"slices"
)

// A turn is one place on a wheel, which deals a run of numbers to some takers in proportion to their rates.
type turn struct {
	taker int32
	// It is the taker's nth turn of so many in one round.
	nth, of uint32
}

// newWheel spaces each taker's turns evenly.
func newWheel(rates []float64) (wheel []turn) {
	for taker, share := range wholeShares(rates) {
		for nth := range share {
			wheel = append(wheel, turn{int32(taker), nth, share})
		}
	}
	slices.SortStableFunc(wheel, func(a, b turn) int { return cmp.Compare((2*a.nth+1)*b.of, (2*b.nth+1)*a.of) })
	return wheel
}

// wholeShares finds small whole numbers that are nearly in the ratio of some rates.
func wholeShares(rates []float64) []uint32 {
	const finest, widest, tolerance = 8, 256, 0.06
	least, shares := max(slices.Min(rates), slices.Max(rates)/widest), make([]uint32, len(rates))
	for parts, near := 1.0, false; !near && parts <= finest; parts++ {
		near = true
		for i, rate := range rates {
			exact := max(rate, least) / least * parts
			shares[i] = uint32(math.Round(exact))
			near = near && math.Abs(float64(shares[i])/exact-1) < tolerance
		}
	}
	return shares
}

// deal gives the taker of a number, and counts the lower numbers that went to the same one.
func deal(wheel []turn, number uint32) (taker int32, earlier uint32) {
	size := uint32(len(wheel))
	t := wheel[number%size]
	return t.taker, number/size*t.of + t.nth
}

func (n *subnet) weighBundles() {
	single := newWheel([]float64{1})
	for _, v := range n.vertices {
		for i := range v.bundles {
			b := &v.bundles[i]
			if b.rate, b.wheel = n.rate(int(b.outputs[0].link)), single; len(b.outputs) == 1 {
				continue
			}
			rates := make([]float64, len(b.outputs))
			b.rate = 0
			for j, out := range b.outputs {
				rates[j] = n.rate(int(out.link))
				b.rate += rates[j]
			}
			b.wheel = newWheel(rates)
		}
	}
}

// pick deals a number to one of the bundle's links.
func (b *bundle) pick(number uint32) *output {
	if len(b.outputs) == 1 {
		return &b.outputs[0]
	}
	return &b.outputs[b.wheel[number%uint32(len(b.wheel))].taker]
}
