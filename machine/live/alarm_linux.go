package live

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// newAlarm uses a timer of the system's, since on Linux Go's own wake a sleeping program only in whole milliseconds.
func newAlarm(ring func()) *alarm {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return newTimerAlarm(ring)
	}
	file := os.NewFile(uintptr(fd), "timer")
	go func() {
		for count := make([]byte, 8); ; ring() {
			if _, err := file.Read(count); err != nil {
				return
			}
		}
	}()
	set := func(d time.Duration) {
		_ = unix.TimerfdSettime(fd, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(d))}, nil) // it refuses only a bad timer or time
	}
	return &alarm{set: set, close: func() { _ = file.Close() }}
}
