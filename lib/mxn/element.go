package mxn

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// Type is the type of a data object's elements.
type Type string

// The types of elements.
const (
	Float64    Type = "float64"
	Float32    Type = "float32"
	Int64      Type = "int64"
	Int32      Type = "int32"
	Int16      Type = "int16"
	Complex128 Type = "complex128"
	Complex64  Type = "complex64"
	Byte       Type = "byte"
)

// Size returns the bytes in n elements, or an error if they do not fit in 64 bits.
func (t Type) Size(n int) (int, error) {
	s, err := t.store()
	if err != nil {
		return 0, err
	}
	bytes, fits := product(n, s.width())
	if !fits {
		return 0, fmt.Errorf("the size of %d %s elements does not fit in 64 bits", n, t)
	}
	return bytes, nil
}

// A store is one rank's cells.
type store interface {
	width() int
	allocate(cells int) store
	adopt(slice any) (s store, length int, ok bool)
	slice() any
	pack(p *plan, q pair) string
	packInto(buffer store, p *plan, q pair)
	unpack(p *plan, q pair, bytes string)
	stretches(p *plan, q pair) [][]byte
	bytes() []byte
}

func (t Type) store() (store, error) {
	switch t {
	case Float64:
		return cells[float64]{}, nil
	case Float32:
		return cells[float32]{}, nil
	case Int64:
		return cells[int64]{}, nil
	case Int32:
		return cells[int32]{}, nil
	case Int16:
		return cells[int16]{}, nil
	case Complex128:
		return cells[complex128]{}, nil
	case Complex64:
		return cells[complex64]{}, nil
	case Byte:
		return cells[byte]{}, nil
	}
	return nil, fmt.Errorf("no element type %q; use float64, float32, int64, int32, int16, complex128, complex64 or byte", t)
}

// An element must hold no pointers, since it crosses the wire as its bytes in memory.
type element interface {
	float64 | float32 | int64 | int32 | int16 | complex128 | complex64 | byte
}

type cells[T element] []T

func (c cells[T]) width() int { return int(reflect.TypeFor[T]().Size()) }

func (c cells[T]) allocate(n int) store { return make(cells[T], n) }

func (c cells[T]) adopt(slice any) (store, int, bool) {
	given, ok := slice.([]T)
	return cells[T](given), len(given), ok
}

func (c cells[T]) slice() any { return []T(c) }

// pack copies long stretches straight into the string, which spares clearing a buffer first.
func (c cells[T]) pack(p *plan, q pair) string {
	steps := p.programs(q, source)
	if !allCoarse(steps) {
		buffer := make(cells[T], q.size)
		executeAll(steps, buffer, c)
		return buffer.freeze()
	}
	var packed strings.Builder
	packed.Grow(q.size * c.width())
	for _, step := range steps {
		step.stretches(0, step.to, step.from, func(_, from, n int) { packed.Write(c[from : from+n].bytes()) })
	}
	return packed.String()
}

// unpack copies long stretches straight out of the string, which spares a buffer and a second copy.
func (c cells[T]) unpack(p *plan, q pair, bytes string) {
	steps := p.programs(q, destination)
	if !allCoarse(steps) {
		buffer := make(cells[T], q.size)
		copy(buffer.bytes(), bytes)
		executeAll(steps, c, buffer)
		return
	}
	for _, step := range steps {
		step.stretches(0, step.to, step.from, func(to, from, n int) { copy(c[to:to+n].bytes(), bytes[from*c.width():]) })
	}
}

func (c cells[T]) packInto(buffer store, p *plan, q pair) {
	executeAll(p.programs(q, source), buffer.(cells[T]), c)
}

// stretches lists the memory that unpack would fill, in the order of the bytes. It is nil unless they are long ones.
func (c cells[T]) stretches(p *plan, q pair) (list [][]byte) {
	steps := p.programs(q, destination)
	if !allCoarse(steps) {
		return nil
	}
	for _, step := range steps {
		step.stretches(0, step.to, step.from, func(to, _, n int) { list = append(list, c[to:to+n].bytes()) })
	}
	return list
}

func allCoarse(steps []program) bool {
	return !slices.ContainsFunc(steps, func(step program) bool { return !step.coarse() })
}
