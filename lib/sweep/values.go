package sweep

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"weft/machine/units"
)

const (
	maxValues = 100_000
	// maxDigits stops a factor such as x1.0001, whose exact powers grow without end.
	maxDigits = 400
)

// ParseAxis reads the values of a parameter: items joined by commas, each a value, a range such as
// 0.1:0.9:0.1 or 32:1KiB:x2, or text in square brackets, which goes to one run whole.
func ParseAxis(name, kind, text string) (Axis, error) {
	axis := Axis{Name: name, Type: kind}
	if !utf8.ValidString(text) {
		return axis, errors.New("the text is not UTF-8")
	}
	var err error
	if axis.Values, err = axis.expand(text); err != nil {
		return axis, err
	}
	seen := map[any]bool{}
	for _, value := range axis.Values {
		if seen[axis.cell(value)] {
			return axis, fmt.Errorf("the value %s comes twice", value)
		}
		seen[axis.cell(value)] = true
	}
	return axis, nil
}

// String is a word that ParseAxis reads back as the axis: name=values.
func (a Axis) String() string {
	items := slices.Clone(a.Values)
	for i, item := range items {
		if item == "" || item[0] == '[' || strings.ContainsAny(item, ",:") {
			items[i] = "[" + item + "]"
		}
	}
	return a.Name + "=" + strings.Join(items, ",")
}

func (a Axis) numeric() bool { return a.Type != "string" && a.Type != "boolean" }

// cell is a value as the script receives it.
func (a Axis) cell(value string) any {
	if a.Type == "boolean" && !strings.Contains(value, ",") {
		return value == "true"
	}
	if n, _, err := units.Parse(value); err == nil && a.numeric() {
		return n
	}
	return value
}

func (a Axis) expand(text string) ([]string, error) {
	var values []string
	for more := true; more; {
		var item string
		var expanded []string
		var err error
		if strings.HasPrefix(text, "[") {
			if item, text, more = strings.Cut(text[1:], "],"); !more {
				var closed bool
				if item, closed = strings.CutSuffix(item, "]"); !closed {
					return nil, errors.New("a value that starts with [ must end with ]")
				}
			}
			expanded, err = a.whole(item)
		} else {
			item, text, more = strings.Cut(text, ",")
			expanded, err = a.expandItem(item)
		}
		if err != nil {
			return nil, err
		}
		if values = append(values, expanded...); len(values) > maxValues {
			return nil, errTooManyValues
		}
	}
	return values, nil
}

var errTooManyValues = fmt.Errorf("a parameter takes at most %d values", maxValues)

// whole reads what stood in brackets: text stays as it is, and a list of numbers may hold ranges.
func (a Axis) whole(item string) ([]string, error) {
	if !a.numeric() || item == "" {
		return []string{item}, nil
	}
	if strings.Contains(item, "[") {
		return nil, errors.New("lists do not nest")
	}
	list, err := a.expand(item)
	return []string{strings.Join(list, ",")}, err
}

func (a Axis) expandItem(item string) ([]string, error) {
	if a.numeric() {
		item = strings.TrimSpace(item)
	}
	parts := strings.Split(item, ":")
	switch {
	case item == "":
		return nil, errors.New("a value is missing; write [] for an empty one")
	case len(parts) == 1:
		return []string{item}, nil
	case !a.numeric():
		// A parameter with no default is text, even where the script reads it as a number.
		if len(parts) == 3 {
			if values, err := expandRange(parts); err == nil {
				return values, nil
			}
		}
		return []string{item}, nil
	case len(parts) > 3:
		return nil, errors.New("a range is FIRST:LAST:STEP")
	}
	return expandRange(parts)
}

// quantity is an exact decimal number of some unit.
type quantity struct {
	value, scale *big.Rat // value is in base units, and scale is the size of unit
	unit         string
	dimension    units.Dimension
}

var numberAndUnit = regexp.MustCompile(`^([-+]?[0-9.]+(?:[eE][-+]?[0-9]+)?)\s*(.*)$`)

// decimal is the number that was typed to get n, rather than n's binary value.
func decimal(n float64) *big.Rat {
	exact, _ := new(big.Rat).SetString(strconv.FormatFloat(n, 'e', -1, 64)) // n is finite
	return exact
}

func parseQuantity(text string) (quantity, error) {
	_, dimension, err := units.Parse(text)
	if err != nil {
		return quantity{}, err
	}
	parts := numberAndUnit.FindStringSubmatch(strings.TrimSpace(text))
	if parts == nil {
		return quantity{}, fmt.Errorf("%q is not a number", text)
	}
	number, _, err := units.Parse(parts[1])
	scale, _, scaleErr := units.Parse("1" + parts[2])
	if err := errors.Join(err, scaleErr); err != nil {
		return quantity{}, err
	}
	q := quantity{value: decimal(number), scale: decimal(scale), unit: parts[2], dimension: dimension}
	q.value.Mul(q.value, q.scale)
	return q, nil
}

// finestUnit picks the unit that a range's values are written in.
func finestUnit(quantities ...quantity) (quantity, error) {
	finest, dimension := quantities[0], units.Plain
	for _, q := range quantities {
		if q.dimension != units.Plain {
			if dimension != units.Plain && dimension != q.dimension {
				return finest, fmt.Errorf("the range mixes a %s and a %s", dimension, q.dimension)
			}
			dimension = q.dimension
		}
		if q.value.Sign() != 0 && (finest.value.Sign() == 0 || q.scale.Cmp(finest.scale) < 0) {
			finest = q
		}
	}
	return finest, nil
}

// expandRange counts in exact fractions, so that 0.1:0.9:0.1 holds 0.3 and ends at 0.9.
func expandRange(parts []string) ([]string, error) {
	if len(parts) == 2 {
		parts = append(parts, "1")
	}
	var geometric bool
	parts[2], geometric = strings.CutPrefix(parts[2], "x")
	quantities := make([]quantity, len(parts))
	for i, part := range parts {
		var err error
		if quantities[i], err = parseQuantity(part); err != nil {
			return nil, err
		}
	}
	first, last, step := quantities[0].value, quantities[1].value, quantities[2].value
	advance, direction := (*big.Rat).Add, step.Sign()
	if geometric {
		if quantities[2].unit != "" || step.Sign() <= 0 || first.Sign() <= 0 || last.Sign() <= 0 {
			return nil, errors.New("a range that multiplies needs positive ends and a positive factor with no unit")
		}
		advance, direction, quantities = (*big.Rat).Mul, step.Cmp(big.NewRat(1, 1)), quantities[:2]
	}
	if direction == 0 || first.Cmp(last) == direction {
		return nil, fmt.Errorf("that step never leads from %s to %s", parts[0], parts[1])
	}
	unit, err := finestUnit(quantities...)
	if err != nil {
		return nil, err
	}
	var values []string
	for n := new(big.Rat).Set(first); n.Cmp(last) != direction; advance(n, n, step) {
		shown := new(big.Rat).Quo(n, unit.scale)
		digits, _ := shown.FloatPrec()
		if len(values) == maxValues {
			return nil, errTooManyValues
		} else if digits > maxDigits {
			return nil, fmt.Errorf("the range's values need more than %d digits", maxDigits)
		}
		values = append(values, shown.FloatString(digits)+unit.unit)
	}
	return values, nil
}
