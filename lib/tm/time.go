package tm

import (
	"encoding/binary"
	"errors"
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
	// Encode and Decode turn a time into bytes and back. Without them, times go by reference, which only a simulation allows.
	Encode func(T) (string, error)
	Decode func(string) (T, error)
}

// Float64 returns the default type of time.
func Float64() Times[float64] {
	return Times[float64]{
		Less:     func(a, b float64) bool { return a < b },
		Add:      func(t, lookahead float64) float64 { return t + lookahead },
		Infinity: math.Inf(1),
		Size:     8,
		Encode:   encodeFloat64,
		Decode:   decodeFloat64,
	}
}

func encodeFloat64(t float64) (string, error) {
	var bytes [8]byte
	binary.BigEndian.PutUint64(bytes[:], math.Float64bits(t))
	return string(bytes[:]), nil
}

func decodeFloat64(bytes string) (float64, error) {
	if len(bytes) != 8 {
		return 0, fmt.Errorf("a number has 8 bytes, got %d", len(bytes))
	}
	t := math.Float64frombits(binary.BigEndian.Uint64([]byte(bytes)))
	if math.IsNaN(t) {
		return 0, errors.New("it is not a number")
	}
	return t, nil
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
	// After fm.OpenAmong, it is that endpoint's rank plus 1.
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
