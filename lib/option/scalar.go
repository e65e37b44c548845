package option

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"

	"weft/lib/spell"
	"weft/machine/units"
)

// maxExact is the largest whole number below which float64s have no gaps.
const maxExact = 1 << 53

func text(value any) (string, bool) {
	if v := reflect.ValueOf(value); v.Kind() == reflect.String {
		return v.String(), true
	}
	return "", false
}

func number(value any) (float64, bool) {
	if v := reflect.ValueOf(value); v.Kind() == reflect.Float64 {
		return v.Float(), true
	}
	return 0, false
}

func (d *Decoder) decodeScalar(value any, into reflect.Value, tag *rules) error {
	switch {
	case into.Kind() == reflect.Bool:
		flag := reflect.ValueOf(value)
		if flag.Kind() != reflect.Bool {
			return mismatch(d.source, "true or false", value)
		}
		into.SetBool(flag.Bool())
		return nil
	case into.Kind() == reflect.String:
		word, ok := text(value)
		if !ok {
			return mismatch(d.source, "a string", value)
		}
		into.SetString(word)
		if enum := tag.Get("enum"); enum != "" {
			return OneOf(word, strings.Split(enum, "|"))
		}
		return nil
	case into.CanInt():
		limit := min(maxExact, math.Ldexp(1, into.Type().Bits()-1)-1)
		n, err := d.WholeNumber(value, tag.low.or(-limit), tag.high.or(limit))
		into.SetInt(int64(n))
		return err
	case into.CanUint():
		limit := min(maxExact, math.Ldexp(1, into.Type().Bits())-1)
		n, err := d.WholeNumber(value, tag.low.or(0), tag.high.or(limit))
		into.SetUint(uint64(n))
		return err
	case !into.CanFloat():
		return mismatch(d.source, "a Go "+into.Type().String(), value)
	}
	n, ok := number(value)
	if !ok || math.IsNaN(n) || math.IsInf(n, 0) && tag.Get("inf") == "" {
		return mismatch(d.source, "a finite number", value)
	}
	into.SetFloat(n)
	return d.checkBounds(n, value, tag)
}

// OneOf checks that a word is one of those allowed.
func OneOf(word string, allowed []string) error {
	if slices.Contains(allowed, word) {
		return nil
	}
	return fmt.Errorf("unknown value %q%s", word, spell.Hint(word, allowed))
}

// WholeNumber reads one from low to high.
func (d *Decoder) WholeNumber(value any, low, high float64) (float64, error) {
	n, ok := number(value)
	low, high = max(low, -maxExact), min(high, maxExact)
	switch {
	case ok && n == math.Trunc(n) && n >= low && n <= high:
		return n, nil
	case low == -maxExact && high == maxExact:
		return 0, mismatch(d.source, "a whole number", value)
	case high == maxExact:
		return 0, mismatch(d.source, fmt.Sprintf("a whole number of at least %.0f", low), value)
	}
	return 0, mismatch(d.source, fmt.Sprintf("a whole number from %.0f to %.0f", low, high), value)
}

func (d *Decoder) checkBounds(n float64, given any, tag *rules) error {
	if n < tag.low.or(math.Inf(-1)) {
		return fmt.Errorf("must be at least %s, got %s", tag.Get("min"), d.source.Brief(given))
	}
	if n > tag.high.or(math.Inf(1)) {
		return fmt.Errorf("must be at most %s, got %s", tag.Get("max"), d.source.Brief(given))
	}
	return nil
}

func (d *Decoder) decodeQuantity(value any, into reflect.Value, dimension units.Dimension, tag *rules) (err error) {
	n, ok := number(value)
	if !ok {
		withUnit, ok := text(value)
		if !ok {
			return mismatch(d.source, "a "+string(dimension), value)
		}
		if n, err = units.ParseAs(withUnit, dimension); err != nil {
			return err
		}
	}
	switch target := into.Addr().Interface().(type) {
	case *units.Time:
		if *target, err = units.FromSeconds(n); math.IsInf(n, 1) && tag.Get("inf") != "" {
			*target, err = units.Never, nil
		}
	case *units.Size:
		// 1.1 * KB is not quite 1100 in binary.
		if *target = units.Size(math.Round(n)); !(n >= 0 && n <= maxExact && math.Abs(n-math.Round(n)) <= 1e-15*n) {
			err = mismatch(d.source, "a whole number of bytes that is not negative", value)
		}
	case *units.Rate:
		*target = units.Rate(n)
		err = target.Check()
	case *units.Frequency:
		*target = units.Frequency(n)
		err = target.Check()
	}
	if err != nil {
		return err
	}
	return d.checkBounds(n, value, tag)
}
