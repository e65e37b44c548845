//go:build !linux

package live

func newAlarm(ring func()) *alarm { return newTimerAlarm(ring) }
