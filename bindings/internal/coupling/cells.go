package coupling

import (
	"fmt"
	"math"

	"weft/bindings/internal/api"
	"weft/lib/mxn"
)

// mxnCells converts between Lua's values and a part's storage.
type mxnCells interface {
	len() int
	get(r *api.Runtime, cell int) api.Value
	check(r *api.Runtime, value api.Value) error
	set(r *api.Runtime, cell int, value api.Value) error
	fill(r *api.Runtime, value api.Value) error
}

type mxnTyped[T any] struct {
	cells  []T
	encode func(*api.Runtime, T) api.Value
	decode func(*api.Runtime, api.Value) (T, error)
}

func mxnCellsOf(c api.Call, part *mxn.Part) mxnCells {
	switch cells := part.Storage().(type) {
	case nil:
		c.Check(part.Reach())
		c.Raise("%v has no elements to read or write: its object was registered with sizes_only", part)
		return nil
	case []float64:
		return mxnTyped[float64]{cells, encodeReal[float64], decodeFloat[float64]}
	case []float32:
		return mxnTyped[float32]{cells, encodeReal[float32], decodeFloat[float32]}
	case []int64:
		return mxnTyped[int64]{cells, encodeReal[int64], decodeInteger[int64]}
	case []int32:
		return mxnTyped[int32]{cells, encodeReal[int32], decodeInteger[int32]}
	case []int16:
		return mxnTyped[int16]{cells, encodeReal[int16], decodeInteger[int16]}
	case []complex128:
		return mxnTyped[complex128]{cells, encodeComplex[complex128], decodeComplex[complex128]}
	case []complex64:
		return mxnTyped[complex64]{cells, encodeComplex[complex64], decodeComplex[complex64]}
	default:
		return mxnTyped[byte]{cells.([]byte), encodeReal[byte], decodeInteger[byte]}
	}
}

func (t mxnTyped[T]) len() int { return len(t.cells) }

func (t mxnTyped[T]) get(r *api.Runtime, cell int) api.Value { return t.encode(r, t.cells[cell]) }

func (t mxnTyped[T]) check(r *api.Runtime, value api.Value) error {
	_, err := t.decode(r, value)
	return err
}

func (t mxnTyped[T]) set(r *api.Runtime, cell int, value api.Value) error {
	element, err := t.decode(r, value)
	if err == nil {
		t.cells[cell] = element
	}
	return err
}

func (t mxnTyped[T]) fill(r *api.Runtime, value api.Value) error {
	element, err := t.decode(r, value)
	for i := 0; err == nil && i < len(t.cells); i++ {
		t.cells[i] = element
	}
	return err
}

func encodeReal[T float64 | float32 | int64 | int32 | int16 | byte](_ *api.Runtime, element T) api.Value {
	return api.Number(float64(element))
}

func decodeFloat[T float64 | float32](r *api.Runtime, value api.Value) (T, error) {
	n, ok := api.AsNumber(value)
	if !ok {
		return 0, r.Mismatch("a number", value)
	}
	return T(n), nil
}

func decodeInteger[T int64 | int32 | int16 | byte](r *api.Runtime, value api.Value) (T, error) {
	n, ok := api.AsNumber(value)
	if !ok || !(math.Abs(n) <= 1<<53) || float64(T(int64(n))) != n {
		return 0, r.Mismatch(fmt.Sprintf("a whole number that %T holds exactly", T(0)), value)
	}
	return T(int64(n)), nil
}

type mxnComplex struct{ Re, Im float64 }

func encodeComplex[T complex128 | complex64](r *api.Runtime, element T) api.Value {
	return r.Encode(mxnComplex{real(complex128(element)), imag(complex128(element))})
}

func decodeComplex[T complex128 | complex64](r *api.Runtime, value api.Value) (T, error) {
	if re, ok := api.AsNumber(value); ok {
		return T(complex(re, 0)), nil
	}
	if parts, ok := api.AsTable(value); ok {
		re, hasRe := api.AsNumber(parts.Field("re"))
		im, hasIm := api.AsNumber(parts.Field("im"))
		if hasRe && hasIm {
			return T(complex(re, im)), nil
		}
	}
	return 0, r.Mismatch("a number, or {re = number, im = number}", value)
}
