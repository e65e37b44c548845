package fluid

import (
	"errors"
	"fmt"
	"math"

	"weft/machine/fabric"
	"weft/machine/internal/carry"
	"weft/machine/internal/share"
	"weft/machine/probe"
	"weft/machine/topology"
	"weft/machine/units"
)

// A link is a cable, with its faults. It is a carry.Link.
type link struct {
	cable
	devices [2]int32 // at its ends
	engine  *engine
	number  int
	cut     bool
	noise   float64
}

// A lane is one direction of a link, or of a host's bus. What every flow touches comes first, to fill few cache lines.
type lane struct {
	// wanted is the rate that its flows would take if nothing else held them.
	wanted float64
	// frame is the first packet of the flow that last started on it.
	frame     float64
	peakFlows int
	traced    units.Time // how far a trace has heard of its flows
	tap       *probe.Tap
	share.Resource

	waited   float64 // the seconds that flows have lost to others here
	link     *link   // nil for a bus
	from, to *topology.Device
	stormed  bool
	classes  [8]int32 // counts its flows in each, if there are several
	// It was busy for so many seconds, with so many bytes, before its rate was last set.
	busyBefore, carriedBefore float64
	rawBusy                   units.Time // spent on raw packets at their source
}

func (e *engine) Connect(number int) (fabric.Link, error) {
	l, plan := &e.links[number], &e.graph.Links[number]
	*l = link{engine: e, number: number}
	for side, end := range plan.Ends {
		way := l.lane(side)
		l.devices[side] = int32(end.Device)
		way.link, way.from, way.to = l, &e.graph.Devices[end.Device], &e.graph.Devices[plan.Ends[1-side].Device]
	}
	return l, l.retime(plan.Rate, plan.Delay)
}

func (e *engine) linkOf(hop int) *link { return &e.links[hop>>1] }

// lane is the direction that leaves an end.
func (l *link) lane(end int) *lane { return &l.engine.lanes[2*l.number+end] }

func (l *lane) opposite() *lane { return l.link.lane(1 - l.ID%2) }

func (l *link) Name() string { return l.engine.graph.LinkName(l.number) }

func (l *link) Ends() (a, b fabric.End) {
	ends := l.engine.graph.Links[l.number].Ends
	return fabric.End{Device: l.lane(0).from.Name, Port: ends[0].Port}, fabric.End{Device: l.lane(1).from.Name, Port: ends[1].Port}
}

func (l *link) Rate() units.Rate                { return l.rate }
func (l *link) Delay() units.Time               { return l.delay }
func (l *link) Failed() bool                    { return l.cut }
func (l *link) SetRate(rate units.Rate) error   { return l.retime(rate, l.delay) }
func (l *link) SetDelay(delay units.Time) error { return l.retime(l.rate, delay) }

func (l *link) retime(rate units.Rate, delay units.Time) error {
	if err := carry.CheckCable(rate, delay); err != nil {
		return fmt.Errorf("%s: %w", l.Name(), err)
	}
	l.engine.auditor.catchUp()
	for end := 0; end < 2 && l.rate > 0; end++ {
		way := l.lane(end)
		carried := l.engine.solver.Carried(&way.Resource)
		way.busyBefore, way.carriedBefore = way.busyBefore+(carried-way.carriedBefore)/float64(l.rate), carried
	}
	if way := l.lane(0); way.from.Switch && way.to.Switch {
		l.engine.survey.recable(l.cable, cable{rate, delay})
	}
	l.cable = cable{rate, delay}
	for end := range 2 {
		l.lane(end).setCapacity()
		l.lane(end).checkCredits()
	}
	l.engine.changed()
	return nil
}

// setCapacity leaves room on a host's link for TCP's acknowledgements of what flows the other way. Those of a
// reliable connection take less than a thousandth.
func (l *lane) setCapacity() {
	e, capacity := l.link.engine, float64(l.link.rate)
	if tcp := e.Transport.TCP; tcp != nil && l.opposite().Flows() > 0 && (!l.from.Switch || !l.to.Switch) {
		capacity /= 1 + float64(e.AckFrame(0)+e.Gap())/float64(e.fullPacket()*float64(tcp.AckEvery))
	}
	if capacity != l.Capacity() {
		e.solver.SetCapacity(&l.Resource, capacity)
	}
}

// fullPacket is what one takes of a link.
func (e *engine) fullPacket() float64 { return float64(e.Frame(e.Payload(), false) + e.Gap()) }

func (l *link) Fail() { l.setFaults(func() { l.cut = true }) }

func (l *link) Restore() {
	l.setFaults(func() { l.cut, l.lane(0).stormed, l.lane(1).stormed = false, false, false })
}

func (l *link) SetNoise(bitErrorRate float64) {
	if l.noise > 0 {
		l.engine.noisy--
	}
	if l.setFaults(func() { l.noise = bitErrorRate }); l.noise > 0 {
		l.engine.noisy++
	}
}

func (l *link) Storm(end int) error {
	e, held := l.engine, l.lane(1-end)
	if !e.Lossless() {
		return errors.New("a storm of pauses needs pfc")
	}
	if !held.stormed && e.Kind != carry.InfiniBand {
		e.congestion.Pauses++
	}
	e.hadStorm = true
	l.setFaults(func() { held.stormed = true })
	return nil
}

func (l *link) fault() string {
	stormer := ""
	for _, held := range [...]*lane{l.lane(1), l.lane(0)} {
		if held.stormed {
			stormer = held.to.Name
		}
	}
	return l.engine.Fault(l.cut, stormer, l.noise)
}

func (l *link) setFaults(set func()) {
	was := l.fault()
	if set(); l.fault() != was {
		l.engine.survey.setFaulty(was != "", l.fault() != "")
		l.engine.world.SetFault(l.Name(), l.fault())
	}
	l.engine.changed()
}

func (e *engine) SetFailed(sw int, failed bool) {
	fault := ""
	e.survey.setFaulty(e.failed[sw], failed)
	if e.failed[sw] = failed; failed {
		fault = "has failed"
	}
	e.world.SetFault(e.graph.Devices[e.graph.Switches[sw]].Name, fault)
	e.changed()
}

// failedSwitch is the one at either end that has failed, or nil.
func (l *lane) failedSwitch() *topology.Device {
	for _, d := range [...]*topology.Device{l.to, l.from} {
		if d.Switch && l.link.engine.failed[d.Number] {
			return d
		}
	}
	return nil
}

func (l *lane) down() bool { return l.link.cut || l.failedSwitch() != nil }

// survival is the chance that a frame crosses the link unharmed.
func (l *link) survival(frame units.Size) float64 { return math.Pow(1-l.noise, 8*float64(frame)) }

// loss is why frames of a size cannot cross, or "" if they can. With noise, that is when hardly one would survive.
func (l *lane) loss(frame units.Size) string {
	switch {
	case l.link.cut:
		return "link_failed"
	case l.failedSwitch() != nil:
		return "switch_failed"
	case l.link.noise > 0 && l.link.survival(frame) < 1e-3:
		return "bit_error"
	}
	return ""
}

func (l *lane) holds(class int) bool { return l.stormed && l.link.engine.Classes[class].Lossless }

// obstacle names the fault that is in the way on a lane.
func (l *lane) obstacle() string {
	if d := l.failedSwitch(); d != nil && !l.link.cut {
		return d.Name + " has failed"
	}
	return l.link.Name() + " " + l.link.fault()
}
