package number

import "math"

// Pow is x^y. It works in twice the usual precision and rounds once, because math.Pow is often
// a bit or more away from C's: it makes 8^(1/3) less than 2.
func Pow(x, y float64) float64 {
	rough := math.Pow(x, y)
	if !ordinary(rough) || !ordinary(x) || math.IsInf(y, 0) || y == 0.5 {
		return rough
	}
	if y == math.Trunc(y) && math.Abs(y) < 1<<30 {
		return wholePower(x, int(y))
	}
	return math.Copysign(exp(log(math.Abs(x)).times(wide{high: y})).high, rough)
}

// ordinary reports whether x is far enough from zero and infinity to have a wide form.
func ordinary(x float64) bool { return math.Abs(x) > 1e-290 && math.Abs(x) < 1e290 }

func wholePower(x float64, n int) float64 {
	product, square := wide{high: 1}, wide{high: x}
	for left := max(n, -n); left > 0; left >>= 1 {
		if left&1 == 1 {
			product = product.times(square)
		}
		square = square.times(square)
	}
	if n < 0 {
		return product.inverse().high
	}
	return product.high
}

// log refines math.Log with one step of Newton's method.
func log(x float64) wide {
	guess := math.Log(x)
	return exp(wide{high: -guess}).times(wide{high: x}).plus(wide{high: -1}).plus(wide{high: guess})
}

// exp takes out a power of two, sums the series for a small fraction of the rest, and squares back up.
func exp(z wide) wide {
	const halvings, terms = 5, 10
	ln2 := wide{0.6931471805599453, 2.3190468138462996e-17}
	twos := math.Round(z.high / ln2.high)
	small := z.plus(ln2.times(wide{high: -twos})).times(wide{high: 1.0 / (1 << halvings)})
	sum, factorial := wide{high: 1}, 1.0 // scaled by terms!, so that every coefficient is whole
	for n := float64(terms); n >= 1; n-- {
		factorial *= n
		sum = sum.times(small).plus(wide{high: factorial})
	}
	sum = sum.times(wide{high: factorial}.inverse())
	for range halvings {
		sum = sum.times(sum)
	}
	return sum.times(wide{high: math.Ldexp(1, int(twos))})
}

// wide is a number of twice the usual precision: the exact sum of its two parts.
type wide struct{ high, low float64 }

func normalise(high, low float64) wide {
	sum := high + low
	return wide{sum, low - (sum - high)}
}

func (a wide) plus(b wide) wide {
	high := a.high + b.high
	fromB := high - a.high
	return normalise(high, (a.high-(high-fromB))+(b.high-fromB)+a.low+b.low)
}

func (a wide) times(b wide) wide {
	high := float64(a.high * b.high) // the conversion forbids fusing this with a later addition
	return normalise(high, math.FMA(a.high, b.low, math.FMA(a.low, b.high, math.FMA(a.high, b.high, -high))))
}

func (a wide) inverse() wide {
	guess := 1 / a.high
	return normalise(guess, float64(guess*math.FMA(-guess, a.low, math.FMA(-guess, a.high, 1))))
}
