package repl

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"weft/bindings"
	"weft/machine/sim"
	"weft/machine/units"
)

const (
	speedInterval = 500 * time.Millisecond
	eraseLine     = "\r\x1b[K"
)

// speedometer is the line on a terminal that says how far a long run has come. Only the run itself draws it,
// between two events, so it never meets the script's own output.
type speedometer struct {
	terminal io.Writer
	shown    bool
	// midLine says that the script has left a line of its own unfinished there.
	midLine bool

	began time.Time
	last  reading
}

type reading struct {
	at     time.Time
	world  *sim.World
	now    units.Time
	events uint64
}

// newSpeedometer has a session's output make way for the line. It is nil where there is no terminal to show it.
func (a *app) newSpeedometer(config *bindings.Config) *speedometer {
	if !isTerminal(a.Stderr) || a.Getenv("TERM") == "dumb" || config.Live != nil {
		return nil
	}
	s := &speedometer{terminal: a.Stderr}
	if config.Stderr = (erasing{config.Stderr, s}); isTerminal(config.Stdout) {
		config.Stdout = erasing{config.Stdout, s}
	}
	return s
}

type erasing struct {
	io.Writer
	line *speedometer
}

func (e erasing) Write(p []byte) (int, error) {
	if e.line.erase(); len(p) > 0 {
		e.line.midLine = p[len(p)-1] != '\n'
	}
	return e.Writer.Write(p)
}

// follow shows the line while work runs.
func (s *speedometer) follow(session *bindings.Session, work func()) {
	if s == nil {
		work()
		return
	}
	s.began = time.Now()
	s.last.at = s.began
	done := make(chan struct{})
	var asking sync.WaitGroup
	asking.Go(func() {
		for tick := time.Tick(speedInterval); ; {
			select {
			case <-tick:
				session.Glance(s.draw)
			case <-done:
				session.Glance(nil)
				return
			}
		}
	})
	defer s.erase()
	defer asking.Wait()
	defer close(done)
	work()
}

func (s *speedometer) draw(w *sim.World) {
	now, last := reading{time.Now(), w, w.Now(), w.Events()}, s.last
	if s.last = now; s.midLine {
		return
	}
	line := fmt.Sprintf("%v: at %v of simulated time", now.at.Sub(s.began).Round(time.Second), now.now.Roughly())
	if seconds := now.at.Sub(last.at).Seconds(); last.world == w {
		line += fmt.Sprintf("; %v and %s events a second",
			units.Time(min(float64(now.now-last.now)/seconds, float64(units.Never/2))).Roughly(), counted(float64(now.events-last.events)/seconds))
	}
	_, _ = io.WriteString(s.terminal, eraseLine+line) // a line that cannot be drawn is no reason to stop
	s.shown = true
}

func counted(n float64) string {
	if n >= 1e6 {
		return strings.TrimSuffix(fmt.Sprintf("%.1f", n/1e6), ".0") + " million"
	}
	return fmt.Sprintf("%.0f", n)
}

func (s *speedometer) erase() {
	if s.shown {
		_, _ = io.WriteString(s.terminal, eraseLine)
		s.shown = false
	}
}
