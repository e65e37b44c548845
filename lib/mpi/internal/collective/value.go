package collective

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"weft/machine/units"
)

const numberSize units.Size = 8

// Kind says what a Value holds.
type Kind uint8

// The kinds.
const (
	Nothing Kind = iota
	Number       // the one of Numbers
	List         // Numbers
	Text
	Boolean // the one of Numbers, which is 1 or 0
)

// Value is what a rank gives or gets. It is shared between ranks, so nothing changes it once it has been given.
type Value struct {
	Kind Kind
	// Blob says that the value takes Size bytes on the wire, whatever it holds.
	Blob    bool
	Size    units.Size
	Numbers []float64
	Text    string
	// Rider is carried as a fabric.Message's Value is, except by a reduction.
	Rider any
}

// Bytes is the value's size on the wire.
func (v *Value) Bytes() units.Size {
	if v.Blob {
		return v.Size
	}
	return numberSize*units.Size(len(v.Numbers)) + units.Size(len(v.Text))
}

// Malformed says whether a value is nil, or does not hold what its Kind says.
func Malformed(v *Value) bool {
	return v == nil || v.Kind > Boolean || v.Size < 0 || v.Text != "" && v.Kind != Text ||
		v.Kind != List && len(v.Numbers) != either(v.Kind == Number || v.Kind == Boolean, 1, 0)
}

// form is what two values must have in common to be reduced.
type form struct {
	kind    Kind
	blob    bool
	numbers int
}

func (v *Value) form() form { return form{v.Kind, v.Blob, len(v.Numbers)} }

func (f form) String() string {
	text := [...]string{"nothing", "a number", fmt.Sprintf("a list of %d", f.numbers), "a string", "a boolean"}[f.kind]
	if f.blob {
		return "a blob that holds " + text
	}
	return text
}

// Reduction is a way of combining two values, of which the left comes from the lower ranks. It must be associative.
type Reduction struct {
	Name string
	// numbers combines one element, of width numbers. Either function is nil if the reduction does not take such values.
	numbers                  func(into, left, right []float64) error
	texts                    func(left, right string) (string, error)
	width                    int
	ordered, custom, logical bool
}

func (r *Reduction) commutes() bool { return r == nil || !r.ordered }
func (r *Reduction) isCustom() bool { return r != nil && r.custom }

// Custom is a program's own reduction, of numbers one by one or of whole strings.
func Custom(name string, commutes bool, numbers func(left, right float64) (float64, error), texts func(left, right string) (string, error)) *Reduction {
	r := &Reduction{Name: name, texts: texts, width: 1, ordered: !commutes, custom: true}
	if numbers != nil {
		r.numbers = func(into, left, right []float64) (err error) {
			into[0], err = numbers(left[0], right[0])
			return err
		}
	}
	return r
}

// Reductions lists the built-in reductions. All but concat are MPI's own.
func Reductions() []*Reduction {
	plain := func(name string, f func(a, b float64) float64) *Reduction {
		return &Reduction{Name: name, width: 1, numbers: func(into, left, right []float64) error {
			into[0] = f(left[0], right[0])
			return nil
		}}
	}
	logical := func(name string, f func(a, b bool) bool) *Reduction {
		r := plain(name, func(a, b float64) float64 { return either(f(a != 0, b != 0), 1.0, 0) })
		r.logical = true
		return r
	}
	return []*Reduction{
		plain("sum", func(a, b float64) float64 { return a + b }),
		plain("prod", func(a, b float64) float64 { return a * b }),
		plain("min", math.Min),
		plain("max", math.Max),
		located("minloc", func(a, b float64) bool { return a < b }),
		located("maxloc", func(a, b float64) bool { return a > b }),
		logical("land", func(a, b bool) bool { return a && b }),
		logical("lor", func(a, b bool) bool { return a || b }),
		logical("lxor", func(a, b bool) bool { return a != b }),
		bitwise("band", func(a, b uint64) uint64 { return a & b }),
		bitwise("bor", func(a, b uint64) uint64 { return a | b }),
		bitwise("bxor", func(a, b uint64) uint64 { return a ^ b }),
		{Name: "concat", width: 1, ordered: true, custom: true, texts: func(left, right string) (string, error) {
			if len(left)+len(right) > 1<<30 {
				return "", errors.New("concat would make a string of more than 1 GiB")
			}
			return left + right, nil
		}},
	}
}

// located keeps the better of two pairs of a value and its place, or of equal values the lower place.
// A value that is not a number wins, as it does in min and max.
func located(name string, better func(a, b float64) bool) *Reduction {
	beats := func(a, b float64) bool { return better(a, b) || math.IsNaN(a) && !math.IsNaN(b) }
	return &Reduction{Name: name, width: 2, numbers: func(into, left, right []float64) error {
		copy(into, either(beats(right[0], left[0]) || !beats(left[0], right[0]) && right[1] < left[1], right, left))
		return nil
	}}
}

func bitwise(name string, f func(a, b uint64) uint64) *Reduction {
	return &Reduction{Name: name, width: 1, numbers: func(into, left, right []float64) error {
		for _, x := range [...]float64{left[0], right[0]} {
			if x < 0 || x >= 1<<53 || x != math.Trunc(x) {
				return fmt.Errorf("%s takes whole numbers from 0 to 2^53 - 1, got %v", name, x)
			}
		}
		into[0] = float64(f(uint64(left[0]), uint64(right[0])))
		return nil
	}}
}

func (r *Reduction) accepts(values []*Value) error {
	if r == nil {
		return errors.New("it needs a reduction")
	}
	for _, v := range values {
		switch {
		case v.Kind != values[0].Kind || v.Blob != values[0].Blob:
			return fmt.Errorf("its blocks must be of one kind, but there are %v and %v", values[0].form(), v.form())
		case v.Kind == Text && r.texts == nil, (v.Kind == Number || v.Kind == List) && r.numbers == nil, v.Kind == Boolean && !r.logical:
			return fmt.Errorf("%s cannot reduce %v", r.Name, v.form())
		case len(v.Numbers)%r.width != 0:
			return fmt.Errorf("%s reduces a list of pairs, each a value and its place, got %v", r.Name, v.form())
		}
	}
	return nil
}

// mergeNumbers lands numbers on those of the same length that are there.
func (r *Reduction) mergeNumbers(there, incoming []float64, how merging) error {
	if how == replace {
		copy(there, incoming)
		return nil
	}
	left, right := either(how == before, incoming, there), either(how == before, there, incoming)
	for i := 0; i < len(there); i += r.width {
		if err := r.numbers(there[i:i+r.width], left[i:i+r.width], right[i:i+r.width]); err != nil {
			return err
		}
	}
	return nil
}

// merged is a value landed on another. It changes neither.
func (r *Reduction) merged(there, incoming *Value, how merging) (_ *Value, err error) {
	switch {
	case how == replace:
		return incoming, nil
	case there.form() != incoming.form():
		return nil, fmt.Errorf("%s cannot reduce %v with %v", r.Name, there.form(), incoming.form())
	case there.Kind == Nothing:
		return there, nil
	}
	v := &Value{Kind: there.Kind, Blob: there.Blob, Size: there.Size, Numbers: slices.Clone(there.Numbers)}
	if v.Kind == Text {
		v.Text, err = r.texts(either(how == before, incoming, there).Text, either(how == before, there, incoming).Text)
		return v, err
	}
	return v, r.mergeNumbers(v.Numbers, incoming.Numbers, how)
}
