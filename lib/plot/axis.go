package plot

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"weft/lib/table"
)

// axis maps values to places from 0 to 1. Every kind of output draws from those places.
type axis struct {
	label string
	log   bool
	// low and high are the ends; on a log axis, their logarithms.
	low, high float64
	ticks     []tick
}

// A tick with no label is a minor one.
type tick struct {
	place float64
	label string
}

func (a *axis) place(value float64) float64 {
	if a.log {
		value = math.Log10(max(value, 1/largest))
	}
	return min(max((value-a.low)/(a.high-a.low), 0), 1)
}

// extent is the least and the greatest of some values.
type extent struct {
	low, high float64
	any       bool
}

func (e *extent) add(values ...float64) {
	for _, value := range values {
		switch {
		case math.IsNaN(value):
		case !e.any:
			*e = extent{value, value, true}
		default:
			e.low, e.high = min(e.low, value), max(e.high, value)
		}
	}
}

// widened gives room to values that are all the same, or differ only by rounding.
func (e extent) widened() extent {
	if size := max(math.Abs(e.low), math.Abs(e.high)); size < 1/largest {
		e.low, e.high = 0, 1
	} else if e.high-e.low <= 1e-9*size {
		e.low, e.high = e.low-size/2, e.high+size/2
	}
	return e
}

// margin keeps marks off the ends of an axis.
const margin = 0.03

// fit gives the axis its ends and its ticks. It starts at zero if the values come near it.
func (a *axis) fit(e extent) {
	if e = e.widened(); a.log {
		a.fitLog(e)
		return
	}
	room := margin * (e.high - e.low)
	if a.low, a.high = e.low-room, e.high+room; e.low >= 0 && e.low <= 0.6*e.high {
		a.low = 0
	}
	a.addRoundTicks(a.low, a.high)
}

func (a *axis) addRoundTicks(low, high float64) {
	step := roundStep((high - low) / 8)
	decimals := max(0, int(-math.Floor(math.Log10(step)+1e-9)))
	for i := math.Ceil(low / step); i*step <= high; i++ {
		label := strconv.FormatFloat(i*step+0, 'f', decimals, 64)
		if i == 0 || len(label) > 8 {
			label = brief(i*step, 12)
		}
		a.ticks = append(a.ticks, tick{a.place(i * step), label})
	}
}

// roundStep is the first of 1, 2 and 5 times a power of ten that is no less than step.
func roundStep(step float64) float64 {
	unit := math.Pow10(int(math.Floor(math.Log10(step))))
	for _, multiple := range []float64{1, 2, 5} {
		if multiple*unit >= step {
			return multiple * unit
		}
	}
	return 10 * unit
}

func (a *axis) fitLog(e extent) {
	a.low, a.high = math.Log10(max(e.low, 0.1/largest)), math.Log10(e.high)
	decades := a.high - a.low
	a.low, a.high = a.low-margin*decades, a.high+margin*decades
	if decades < 0.8 {
		a.addRoundTicks(math.Pow(10, a.low), math.Pow(10, a.high))
		return
	}
	stride := int(decades/9) + 1
	for power := int(math.Floor(a.low)); float64(power) <= a.high; power++ {
		for digit := 1; digit <= 9; digit++ {
			value := float64(digit) * math.Pow10(power)
			switch at := math.Log10(value); {
			case at < a.low || at > a.high:
			case digit == 1 && power%stride == 0, decades < 2.5 && (digit == 2 || digit == 5):
				a.ticks = append(a.ticks, tick{a.place(value), brief(value, 3)})
			case decades < 7:
				a.ticks = append(a.ticks, tick{place: a.place(value)})
			}
		}
	}
}

// brief writes a number to some significant digits, with an exponent only if it is very large or small.
func brief(n float64, digits int) string {
	n, _ = strconv.ParseFloat(strconv.FormatFloat(n, 'g', digits, 64), 64) // it is a number
	if size := math.Abs(n); size == 0 || size >= 1e-4 && size < 1e7 {
		return strconv.FormatFloat(n+0, 'f', -1, 64)
	}
	return strings.NewReplacer("e+0", "e", "e+", "e", "e-0", "e-").Replace(strconv.FormatFloat(n, 'e', -1, 64))
}

// categories gives each distinct cell an equal slot on the axis, numbers in ascending order and
// anything else in order of appearance. It returns each cell's slot, or NaN for an empty one.
func (a *axis) categories(cells []any) []float64 {
	var numbers []float64
	for _, cell := range cells {
		if n, ok := cell.(float64); ok {
			numbers = append(numbers, n)
		}
	}
	slices.Sort(numbers)
	var names distinct[string]
	for _, n := range numbers {
		names.number(brief(n, 12))
	}
	slots := make([]float64, len(cells))
	for i, cell := range cells {
		if n, ok := cell.(float64); ok {
			cell = brief(n, 12)
		}
		if slots[i] = math.NaN(); cell != nil {
			slots[i] = float64(names.number(table.Readable(cell)))
		}
	}
	const mostLabels = 20
	a.log, a.low, a.high = false, -0.5, float64(len(names.keys))-0.5
	for i := 0; i < len(names.keys); i += (len(names.keys) + mostLabels - 1) / mostLabels {
		a.ticks = append(a.ticks, tick{a.place(float64(i)), drawable(names.keys[i], longestName)})
	}
	return slots
}
