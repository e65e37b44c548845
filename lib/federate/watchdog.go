package federate

import (
	"fmt"

	"weft/machine/sim"
	"weft/machine/units"
)

// By default a long computation is told from an endless one by its many events.
const (
	leastPatience = units.Second
	patientEvents = 5_000_000
	mostPatience  = 24 * 3600 * units.Second
)

// watchdog ends a run in which federates wait and no logical time moves.
type watchdog struct {
	world    *sim.World
	alarm    sim.Event
	waiting  int
	patience units.Time // the least that any federate has set, or zero
	since    units.Time // when time last moved, or the waiting began
	events   uint64     // the world's count then
}

func (d *watchdog) init(w *sim.World) {
	d.world = w
	d.alarm.Init(sim.MaxRank, d)
	w.Background(&d.alarm)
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
	if d.waiting == 0 {
		return
	}
	if d.exhausted() {
		d.world.Fail(&sim.LimitError{Report: fmt.Sprintf(
			"limit reached: no federate's logical time has moved for %v (if that is right, set the patience option)%s",
			d.world.Now()-d.since, d.world.Status())})
		d.progress()
	}
	d.arm()
}
