package units

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Dimension says what a quantity measures.
type Dimension string

// The dimensions. Plain is a number with no unit.
const (
	Plain       Dimension = "number"
	OfTime      Dimension = "time"
	OfSize      Dimension = "size"
	OfRate      Dimension = "rate"
	OfFrequency Dimension = "frequency"
)

// Parse reads a number with an optional unit, such as "10us" or "100 Mbit/s". The value is in
// seconds, bytes, bytes a second or hertz.
func Parse(text string) (float64, Dimension, error) {
	trimmed := strings.TrimSpace(text)
	end := numberEnd(trimmed)
	value, err := strconv.ParseFloat(trimmed[:end], 64)
	if err != nil {
		return 0, Plain, fmt.Errorf("%q is not a number with a unit, such as \"10us\" or \"4KiB\"", text)
	}
	name := strings.TrimSpace(trimmed[end:])
	times, over, dimension := lookUp(name)
	if dimension == "" {
		return 0, Plain, fmt.Errorf("%q has the unknown unit %q; use ps ns us ms s, B KB MB GB KiB MiB GiB, kbit Mbit Gbit, a size with /s, or Hz kHz MHz GHz", text, name)
	}
	value = value * times / over
	if math.IsInf(value, 0) {
		return 0, Plain, fmt.Errorf("%q is too large", text)
	}
	return value, dimension, nil
}

// ParseAs is Parse for a quantity that must have the given dimension, or no unit.
func ParseAs(text string, want Dimension) (float64, error) {
	value, got, err := Parse(text)
	if err == nil && got != want && got != Plain {
		err = fmt.Errorf("expected a %s, but %q is a %s", want, text, got)
	}
	return value, err
}

func numberEnd(text string) int {
	for i := range len(text) {
		c := text[i]
		exponent := (c == 'e' || c == 'E') && i+1 < len(text) && strings.IndexByte("+-0123456789", text[i+1]) >= 0
		if !exponent && strings.IndexByte("+-.0123456789", c) < 0 {
			return i
		}
	}
	return len(text)
}

// lookUp gives a unit as a fraction, since dividing by 1e6 is exact where multiplying by 1e-6 is not.
func lookUp(name string) (times, over float64, dimension Dimension) {
	if size, perSecond := strings.CutSuffix(name, "/s"); perSecond {
		if bytes := bytesIn(size); bytes > 0 {
			return bytes, 1, OfRate
		}
	}
	if bytes := bytesIn(name); bytes > 0 {
		return bytes, 1, OfSize
	}
	switch name {
	case "":
		return 1, 1, Plain
	case "ps":
		return 1, 1e12, OfTime
	case "ns":
		return 1, 1e9, OfTime
	case "us", "µs", "μs":
		return 1, 1e6, OfTime
	case "ms":
		return 1, 1e3, OfTime
	case "s", "sec":
		return 1, 1, OfTime
	case "min":
		return 60, 1, OfTime
	case "h":
		return 3600, 1, OfTime
	case "kbps", "Mbps", "Gbps":
		return bytesIn(name[:1] + "bit"), 1, OfRate
	case "Hz", "kHz", "KHz", "MHz", "GHz":
		return bytesIn(strings.TrimSuffix(name, "Hz") + "B"), 1, OfFrequency
	}
	return 0, 0, ""
}

func bytesIn(name string) float64 {
	if prefix, bits := strings.CutSuffix(name, "bit"); bits {
		return bytesIn(prefix+"B") / 8
	}
	switch name {
	case "B":
		return 1
	case "kB", "KB":
		return 1e3
	case "MB":
		return 1e6
	case "GB":
		return 1e9
	case "KiB":
		return 1 << 10
	case "MiB":
		return 1 << 20
	case "GiB":
		return 1 << 30
	}
	return 0
}
