package t9000

import (
	"errors"
	"fmt"
	"math"

	"weft/machine/cpu"
	"weft/machine/units"
)

// Params describe a node. The zero value is a 20 MHz T9000 of revision E03 with its data in
// internal memory. The times are those of a 20 MHz part, and scale with Clock.
type Params struct {
	Processor string          `enum:"t9000|transalpha|powerpc603|powerpc604" doc:"What runs the processes; the default is t9000. The links are always a T9000's."`
	Revision  string          `enum:"D02|E03" doc:"The T9000's silicon; the default is E03."`
	Clock     units.Frequency `min:"1MHz" max:"10GHz" doc:"The T9000's clock, with which all its times scale; the default is 20 MHz."`

	Memory      string      `enum:"internal|cached|uncached" doc:"Where messages lie: in internal memory (the default), or in external memory with or without the cache."`
	MemoryWidth int         `min:"8" max:"64" doc:"The bits of the external memory interface: 8, 16, 32 or 64; the default is 64, or 32 if uncached."`
	PageMode    bool        `doc:"Whether the external memory works in page mode."`
	Cache       *units.Size `max:"1GiB" doc:"The size of the cache; the default is 8 KiB."`

	InternalCycles *float64 `min:"0" max:"1000" doc:"The cycles that 16 bytes take within internal memory; the default is 4.82."`
	ExternalCycles *float64 `min:"0" max:"1000" doc:"The cycles that 16 bytes take in external memory, with refresh; by default those of the interface."`
	CrossingCycles *float64 `min:"0" max:"1000" doc:"The cycles that 16 bytes take from the interface to the rest of the chip; by default those of the revision."`

	DoubleScheduling bool `doc:"Switches on the D02's double scheduling bug."`
	CacheCorruption  bool `doc:"Switches on the D02's cache corruption bug, and makes cached memory the default."`

	PacketSize units.Size  `min:"1" max:"65536" doc:"The most data in a packet; the default is 32 bytes."`
	VCPLatency *units.Time `name:"vcp_latency" max:"1s" doc:"The delay of each packet into or out of the VCP; the default is 1.07 us."`
	VCPTime    *units.Time `name:"vcp_time" max:"1s" doc:"How long each packet holds the part of the VCP that all links share; the default is 0.5 us."`
	PacketTime *units.Time `max:"1s" doc:"How long a data packet holds one direction of one link's engine, apart from its bytes; the default is 2.1 us."`
	ByteTime   *units.Time `max:"1ms" doc:"What each byte adds to packet_time; the default is 77.2 ns."`
	StolenTime *units.Time `max:"1s" doc:"What each packet after a message's first takes from a computation; the default is 1.55 us."`

	IOTime            *units.Time `name:"io_time" max:"1s" doc:"The processor time of an input or output instruction; the default is 0.93 us."`
	ContextSwitchTime *units.Time `max:"1s" doc:"A partial context switch; the default is 1.4 us."`
	InterruptTime     *units.Time `max:"1s" doc:"A full context switch; the default is 1.9 us."`
	RescheduleTime    *units.Time `max:"1s" doc:"A reschedule that finds no other process; the default is 1.4 us."`
	LocalTime         *units.Time `max:"1s" doc:"A communication inside the node, apart from its switches; the default is 0.27 us."`
	ParTime           *units.Time `max:"1s" doc:"What a process pays to start another; the default is context_switch_time."`
	AltTime           *units.Time `max:"1s" doc:"What an alt pays for each input; the default is 0.27 us."`
	Timeslice         *units.Time `doc:"How long a low-priority process runs while another waits; the default is 1 ms at any clock speed."`
}

const (
	ns = units.Nanosecond

	// ratedClock is the clock speed at which the times were measured.
	ratedClock = 20 * units.MHz
)

// A processor is one row of the thesis's Tables 3.3 to 3.5.
type processor struct {
	// speed compares its computation with a 20 MHz T9000's. Zero says that it is the T9000 itself.
	speed float64
	// The scheduler's times, which are zero where the T9000 does the scheduling.
	reschedule, change, interrupt, signal units.Time
}

func findProcessor(name string) (processor, error) {
	const t9000Dhrystones = 29411
	switch name {
	case "", "t9000":
		return processor{}, nil
	case "transalpha": // the CERN benchmarks, against a 25 MHz T9000
		return processor{speed: 20.0 / 2.2 * 25 / 20}, nil
	case "powerpc603":
		return processor{109900.0 / t9000Dhrystones, 13400 * ns, 57500 * ns, 10800 * ns, 373000 * ns}, nil
	case "powerpc604":
		return processor{212800.0 / t9000Dhrystones, 5460 * ns, 17200 * ns, 8200 * ns, 79400 * ns}, nil
	}
	return processor{}, fmt.Errorf("unknown processor %q", name)
}

// A design is Params with every default filled in and every time scaled. Nodes share one.
type design struct {
	clock units.Frequency
	speed float64
	costs cpu.Costs

	packetSize                                       units.Size
	latency, core, perPacket, perByte, stolen, inout units.Time

	home  Place
	cache units.Size
	// The picoseconds that a byte takes within internal memory, across the interface, and within external memory.
	inside, across, outside float64

	doubleScheduling, cacheCorruption bool
}

func (p Params) design() (*design, error) {
	kind, err := findProcessor(p.Processor)
	switch {
	case err != nil:
		return nil, err
	case p.Revision != "" && p.Revision != "D02" && p.Revision != "E03":
		return nil, fmt.Errorf("unknown revision %q: the T9000's are D02 and E03", p.Revision)
	case (p.DoubleScheduling || p.CacheCorruption) && p.Revision != "D02":
		return nil, errors.New(`only revision "D02" has the double scheduling and cache corruption bugs`)
	case p.PacketSize < 0:
		return nil, errors.New("the packet size cannot be negative")
	}
	d := &design{clock: orElse(p.Clock, ratedClock), doubleScheduling: p.DoubleScheduling}
	if err := d.clock.Check(); err != nil {
		return nil, err
	}
	if err := d.setMemory(p); err != nil {
		return nil, err
	}
	d.packetSize = orElse(p.PacketSize, 32)
	d.latency, d.core = d.scaled(p.VCPLatency, 1070*ns), d.scaled(p.VCPTime, 500*ns)
	d.perPacket, d.perByte = d.scaled(p.PacketTime, 2100*ns), d.scaled(p.ByteTime, 77200*units.Picosecond)
	d.stolen, d.inout = d.scaled(p.StolenTime, 1550*ns), d.scaled(p.IOTime, 930*ns)
	d.setProcessor(p, kind)
	return d, nil
}

func (d *design) setProcessor(p Params, kind processor) {
	const uncachedSlowdown = 4
	if d.speed = kind.speed; d.speed == 0 {
		d.speed = float64(d.clock / ratedClock)
		if d.home == External {
			d.speed /= uncachedSlowdown
		}
	}
	c := &d.costs
	if kind.change == 0 {
		c.Switch, c.Preempt = d.scaled(p.ContextSwitchTime, 1400*ns), d.scaled(p.InterruptTime, 1900*ns)
		c.Reschedule, c.LocalSend = d.scaled(p.RescheduleTime, 1400*ns), d.scaled(p.LocalTime, 270*ns)
	} else {
		c.Switch, c.Preempt = given(p.ContextSwitchTime, kind.change), given(p.InterruptTime, kind.interrupt)
		c.Reschedule, c.LocalSend = given(p.RescheduleTime, kind.reschedule), given(p.LocalTime, kind.signal-2*kind.change)
	}
	if c.StartProcess = c.Switch; p.ParTime != nil {
		c.StartProcess = d.scaled(p.ParTime, 0)
	}
	c.AltGuard, c.Timeslice = d.scaled(p.AltTime, 270*ns), given(p.Timeslice, units.Millisecond)
}

// scaled turns a time at the rated clock into one at the design's.
func (d *design) scaled(override *units.Time, fallback units.Time) units.Time {
	return units.Time(math.Round(float64(given(override, fallback)) * float64(ratedClock/d.clock)))
}

// engineTime is how long a data packet holds one direction of a link's engine.
func (d *design) engineTime(size units.Size) units.Time {
	return d.perPacket + units.Time(size)*d.perByte
}

func given[T any](override *T, fallback T) T {
	if override != nil {
		return *override
	}
	return fallback
}

func orElse[T comparable](value, fallback T) T {
	var zero T
	if value == zero {
		return fallback
	}
	return value
}
