package tm

import (
	"fmt"
	"math"
)

// Times describes a type of logical time.
type Times[T any] struct {
	// Less is a strict order. The other comparisons and the minimum derive from it.
	Less func(a, b T) bool
	// Add adds a lookahead to a time. Only channels with a lookahead need it.
	Add func(t, lookahead T) T
	// Infinity is not less than any time.
	Infinity T
	// Size is the number of bytes that a time takes on the wire.
	Size int
	// Format, if set, shows a time in an error message.
	Format func(T) string
}

// Float64 returns the default type of time.
func Float64() Times[float64] {
	return Times[float64]{
		Less:     func(a, b float64) bool { return a < b },
		Add:      func(t, lookahead float64) float64 { return t + lookahead },
		Infinity: math.Inf(1),
		Size:     8,
	}
}

func (ts *Times[T]) show(t T) string {
	if ts.Format != nil {
		return ts.Format(t)
	}
	return fmt.Sprint(t)
}

func (ts *Times[T]) min(a, b T) T {
	if ts.Less(b, a) {
		return b
	}
	return a
}

func (ts *Times[T]) max(a, b T) T {
	if ts.Less(a, b) {
		return b
	}
	return a
}

// Bound is a lower bound on time stamps, with its cause.
type Bound[T any] struct {
	Time T
	// Holder is the ID of the node that set the bound, or 0 if nothing bounds this node.
	Holder int
	// Transient says that the bound is the stamp of a message that was on its
	// way to Holder, and not Holder's own minimum.
	Transient bool
}

func (ts *Times[T]) unbounded() Bound[T] { return Bound[T]{Time: ts.Infinity} }

// lower picks the lesser bound. Ties follow a fixed rule, so that every node
// names the same holder whatever the order of combination.
func (ts *Times[T]) lower(a, b Bound[T]) Bound[T] {
	switch {
	case ts.Less(a.Time, b.Time):
		return a
	case ts.Less(b.Time, a.Time):
		return b
	case a.Holder == 0:
		return b
	case b.Holder == 0:
		return a
	case a.Transient != b.Transient:
		if a.Transient {
			return b
		}
		return a
	case b.Holder < a.Holder:
		return b
	}
	return a
}
