// Package number reads, prints and combines numbers as PUC Lua 5.1 does.
package number

import (
	"errors"
	"math"
	"strconv"
	"strings"
)

// Space holds the characters that C's isspace accepts.
const Space = " \t\n\v\f\r"

// Format prints x as C's "%.14g" does.
func Format(x float64) string {
	switch {
	case math.IsNaN(x) && math.Signbit(x):
		return "-nan"
	case math.IsNaN(x):
		return "nan"
	case math.IsInf(x, 1):
		return "inf"
	case math.IsInf(x, -1):
		return "-inf"
	case x != 0 && math.Abs(x) < 1e14 && x == math.Trunc(x):
		return strconv.FormatInt(int64(x), 10)
	}
	return strconv.FormatFloat(x, 'g', 14, 64)
}

// Parse reads a decimal or hexadecimal number as C's strtod does, with white space allowed round it.
func Parse(text string) (float64, bool) {
	text = strings.Trim(text, Space)
	if strings.Contains(text, "_") {
		return 0, false
	}
	if strings.ContainsAny(text, "xX") && !strings.ContainsAny(text, "pP") {
		text += "p0"
	}
	x, err := strconv.ParseFloat(text, 64)
	return x, err == nil || errors.Is(err, strconv.ErrRange)
}

// Mod is Lua 5.1's % operator.
func Mod(a, b float64) float64 {
	return a - float64(math.Floor(a/b)*b) // the conversion forbids a fused multiply-add
}
