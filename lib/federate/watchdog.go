package federate

import (
	"fmt"
	"strings"

	"weft/machine/fabric"
	"weft/machine/sim"
	"weft/machine/units"
)

// By default a long computation is told from an endless one by its many events.
const (
	leastPatience = units.Second
	patientEvents = 5_000_000
	mostPatience  = 24 * 3600 * units.Second
)

// watchdog ends a run in which federates wait and no logical time moves. It is the program's, and tells no federate
// anything. It hears from the federates in the program, and on a Live machine takes a survey of the rest before it acts.
type watchdog struct {
	federation   *Federation
	live, asking bool
	world        *sim.World
	alarm        sim.Event
	waiting      int
	patience     units.Time // the least that any federate has set, or zero
	since        units.Time // when time last moved, or the waiting began
	events       uint64     // the world's count then
}

func (d *watchdog) init(fn *Federation) {
	d.federation, d.world = fn, fn.machine.World()
	_, d.live = fn.machine.(fabric.Live)
	d.alarm.Init(sim.MaxRank, d)
	d.world.Background(&d.alarm)
}

func (d *watchdog) progress() { d.since, d.events = d.world.Now(), d.world.Events() }
func (d *watchdog) forget()   { d.waiting-- }

// expect notes a wait. One that repeats a fruitless request goes on counting, so that polling is caught too.
func (d *watchdog) expect(patience units.Time, again bool) {
	if d.waiting++; d.waiting == 1 && !again {
		d.progress()
	}
	sooner := patience > 0 && (d.patience == 0 || patience < d.patience)
	if sooner {
		d.patience = patience
	}
	if sooner || !d.alarm.Pending() {
		d.Fire()
	}
}

func (d *watchdog) arm() {
	at := d.since.Add(d.patience)
	if d.patience == 0 {
		waited := d.world.Now() - d.since
		at = d.since.Add(min(max(leastPatience, waited+waited/4), mostPatience))
	}
	if at != sim.Never {
		d.world.Schedule(&d.alarm, max(at, d.world.Now()))
	}
}

func (d *watchdog) exhausted() bool {
	waited := d.world.Now() - d.since
	if d.patience > 0 {
		return waited >= d.patience
	}
	return waited >= mostPatience || waited >= leastPatience && d.world.Events()-d.events >= patientEvents
}

// Fire checks for progress.
func (d *watchdog) Fire() {
	if d.waiting == 0 || d.asking || d.live && d.patience == 0 { // by the wall's clock, no wait is too long for a partner's computing
		return
	}
	switch {
	case !d.exhausted():
	case d.live:
		d.asking = true
		d.federation.first.spawn("federate watchdog", d.confirm)
		return
	default:
		d.fail(d.world.Status())
	}
	d.arm()
}

// confirm asks whether another program's time has moved.
func (d *watchdog) confirm(p *sim.Process) error {
	s, err := d.federation.look(p)
	if d.asking = false; err != nil {
		d.progress()
	}
	for _, r := range s.living {
		d.since = max(d.since, d.world.Now()-max(r.Idle, 0))
	}
	if d.waiting > 0 && d.exhausted() {
		d.fail(strings.Join(append([]string{""}, s.diagnose()...), "\n  "))
	}
	d.arm()
	return nil
}

func (d *watchdog) fail(status string) {
	d.world.Fail(&sim.LimitError{Report: fmt.Sprintf(
		"limit reached: no federate's logical time has moved for %v (if that is right, set the patience option)%s", d.world.Now()-d.since, status)})
	d.progress()
}
