// Package units holds the quantities that models are stated in: exact time, sizes, rates and frequencies.
package units

import (
	"errors"
	"fmt"
	"math"
	"strconv"
)

// Time is an instant or a duration, in picoseconds.
type Time int64

// Common durations.
const (
	Picosecond  Time = 1
	Nanosecond       = 1000 * Picosecond
	Microsecond      = 1000 * Nanosecond
	Millisecond      = 1000 * Microsecond
	Second           = 1000 * Millisecond
)

// Never is later than every instant. As a deadline it means no deadline.
const Never Time = math.MaxInt64

// Size is a number of bytes.
type Size int64

// Rate is bytes a second.
type Rate float64

// Common rates.
const (
	MBPerSecond   Rate = 1e6
	MbitPerSecond Rate = 1e6 / 8
)

// Frequency is hertz.
type Frequency float64

// MHz is a million hertz.
const MHz Frequency = 1e6

// FromSeconds rounds a duration to the nearest picosecond. It refuses one that is negative,
// too long for the clock, or so short that it would silently become zero.
func FromSeconds(seconds float64) (Time, error) {
	ps := seconds * float64(Second)
	switch {
	case ps >= 0.5 && ps < float64(Never), ps == 0:
		return Time(math.Round(ps)), nil
	case math.IsNaN(ps):
		return 0, errors.New("a time cannot be nan")
	case ps < 0:
		return 0, fmt.Errorf("a time cannot be negative, got %g s", seconds)
	case ps < 0.5:
		return 0, fmt.Errorf("%g s is below the clock's resolution of 1 ps", seconds)
	}
	return 0, fmt.Errorf("%g s is past the clock's range of 106 days", seconds)
}

// Seconds converts t to seconds.
func (t Time) Seconds() float64 { return float64(t) / float64(Second) }

// Roughly rounds a time to three figures.
func (t Time) Roughly() Time {
	step := Time(1)
	for t/step >= 1000 {
		step *= 10
	}
	return (t + step/2) / step * step
}

// Add returns t+d, or Never if that passes the clock's range.
func (t Time) Add(d Time) Time {
	if d > Never-t {
		return Never
	}
	return t + d
}

// String prints t in the largest unit that it fills, such as "7.5 us".
func (t Time) String() string {
	if t == Never {
		return "never"
	}
	if t == 0 {
		return "0 s"
	}
	return scaled(float64(t), 12, "ps", "ns", "us", "ms", "s")
}

// String prints s in bytes, or in KiB, MiB or GiB where it is a whole number of them.
func (s Size) String() string {
	names, i := [...]string{"B", "KiB", "MiB", "GiB"}, 0
	for ; s != 0 && s%1024 == 0 && i < len(names)-1; i++ {
		s /= 1024
	}
	return fmt.Sprintf("%d %s", int64(s), names[i])
}

// String prints r such as "12.5 MB/s".
func (r Rate) String() string { return scaled(float64(r), 6, "B/s", "KB/s", "MB/s", "GB/s") }

// String prints f such as "20 MHz".
func (f Frequency) String() string { return scaled(float64(f), 6, "Hz", "kHz", "MHz", "GHz") }

func scaled(value float64, digits int, names ...string) string {
	i := 0
	for ; math.Abs(value) >= 1000 && i < len(names)-1; i++ {
		value /= 1000
	}
	return strconv.FormatFloat(value, 'g', digits, 64) + " " + names[i]
}

// Check refuses a rate that the clock cannot resolve.
func (r Rate) Check() error {
	if r > 0 && float64(r) <= float64(Second) {
		return nil
	}
	return fmt.Errorf("a rate must be positive and at most 1e12 B/s, since the clock's resolution is 1 ps; got %g B/s", float64(r))
}

// Check refuses a frequency that the clock cannot resolve.
func (f Frequency) Check() error {
	if f > 0 && float64(f) <= float64(Second) {
		return nil
	}
	return fmt.Errorf("a frequency must be positive and at most 1e12 Hz, since the clock's resolution is 1 ps; got %g Hz", float64(f))
}

// TimeFor is how long size bytes take, to the nearest picosecond. A run of transfers uses a Pacer.
func (r Rate) TimeFor(size Size) Time { return nearest(float64(size) * float64(Second) / float64(r)) }

func nearest(ps float64) Time {
	if ps >= float64(Never) {
		return Never
	}
	return Time(math.Round(ps))
}

// Pacer times successive transfers at one rate. It carries each one's fraction of a
// picosecond into the next, so that rounding does not add up.
type Pacer struct {
	Rate  Rate
	carry float64
}

// Next is how long the next size bytes take.
func (p *Pacer) Next(size Size) Time {
	exact := float64(size)*float64(Second)/float64(p.Rate) + p.carry
	whole := max(nearest(exact), 0)
	if whole != Never {
		p.carry = exact - float64(whole)
	}
	return whole
}
