package live

import "time"

// An alarm calls a function, on another goroutine, when the time that was last set has passed.
type alarm struct {
	set   func(time.Duration)
	close func()
}

func newTimerAlarm(ring func()) *alarm {
	timer := time.AfterFunc(time.Hour, ring)
	timer.Stop()
	return &alarm{set: func(d time.Duration) { timer.Reset(d) }, close: func() { timer.Stop() }}
}
