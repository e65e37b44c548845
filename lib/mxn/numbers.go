package mxn

import (
	"fmt"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Limits, which are checked before anything is allocated.
const (
	maxRanks = 1 << 20
	maxRuns  = 1 << 22 // in a schedule, beyond what its layouts list themselves

	maxDataBytes = 2 << 30 // that one program allocates for one registered object
	maxBytes     = 1 << 50 // in any registered object, so that counters do not overflow
	maxMessages  = 1 << 21 // in one transfer of a connection
)

func ceilDiv(a, b int) int {
	if a == 0 {
		return 0
	}
	return (a-1)/b + 1
}

func gcd(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

// product multiplies numbers that are not negative, and says whether the result fits.
func product(factors ...int) (int, bool) {
	if slices.Contains(factors, 0) {
		return 0, true
	}
	p := 1
	for _, f := range factors {
		if p > math.MaxInt/f {
			return 0, false
		}
		p *= f
	}
	return p, true
}

// choices yields every way to pick one item of each list, the last varying
// fastest. It reuses the slice that it yields.
func choices[T any](lists [][]T) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		at, picked := make([]int, len(lists)), make([]T, len(lists))
		for a, list := range lists {
			if len(list) == 0 {
				return
			}
			picked[a] = list[0]
		}
		for a := 0; a >= 0 && yield(picked); {
			for a = len(lists) - 1; a >= 0; a-- {
				at[a] = (at[a] + 1) % len(lists[a])
				picked[a] = lists[a][at[a]]
				if at[a] != 0 {
					break
				}
			}
		}
	}
}

// indices writes lo to hi-1 for a message, counted from 1.
func indices(lo, hi int) string {
	if hi == lo+1 {
		return strconv.Itoa(hi)
	}
	return fmt.Sprintf("%d..%d", lo+1, hi)
}

func shapeText(shape []int) string {
	parts := make([]string, len(shape))
	for a, n := range shape {
		parts[a] = strconv.Itoa(n)
	}
	return strings.Join(parts, " x ")
}
