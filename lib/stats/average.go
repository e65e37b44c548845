package stats

import "weft/machine/units"

// TimeAverage follows a level, such as the length of a queue, and weights each value by how long it stood.
type TimeAverage struct {
	value, area, max float64
	start, changed   units.Time
}

// NewTimeAverage starts to follow a level that has this value now.
func NewTimeAverage(now units.Time, value float64) *TimeAverage {
	return &TimeAverage{value: value, max: value, start: now, changed: now}
}

// Set gives the level a new value from now on.
func (a *TimeAverage) Set(now units.Time, value float64) {
	a.area, a.changed = a.areaUntil(now), now
	a.value, a.max = value, max(a.max, value)
}

func (a *TimeAverage) areaUntil(now units.Time) float64 {
	return a.area + float64(a.value*float64(now-a.changed))
}

// Value returns the present value.
func (a *TimeAverage) Value() float64 { return a.value }

// Max returns the highest value.
func (a *TimeAverage) Max() float64 { return a.max }

// Mean returns the average until now, or the present value if no time has passed.
func (a *TimeAverage) Mean(now units.Time) float64 {
	if now == a.start {
		return a.value
	}
	return a.areaUntil(now) / float64(now-a.start)
}
