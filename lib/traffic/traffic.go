// Package traffic drives raw packets across a network, with no
// processors and no acknowledgements, and measures what the network carries.
package traffic

import (
	"errors"
	"fmt"
	"math"

	"weft/lib/stats"
	"weft/machine/fabric"
	"weft/machine/sim"
	"weft/machine/units"
)

const (
	maxLoad   = 1000
	maxPacket = 1 << 28
)

// Options describe a run.
type Options struct {
	Pattern  string     `doc:"Who sends to whom: anyone to anyone else, each to one partner drawn at random, the n-th source to the n-th destination, or uniform with a share for one hot node." enum:"uniform|permutation|pairs|hotspot"`
	Packet   units.Size `doc:"Payload bytes in each packet." min:"0" max:"268435456"`
	Load     float64    `doc:"What each source offers, as a share of its link's time, header and end token included; it may pass 1." max:"1000"`
	Duration units.Time `doc:"How long to measure."`
	Warmup   units.Time `doc:"How long to send before measuring."`
	Arrivals string     `doc:"How a source spaces its packets: at random, or evenly from a random start." enum:"poisson|periodic"`
	Dispatch units.Time `doc:"Time for which a source leaves its wire idle before each packet."`
	Links    int        `doc:"The most links that a source sends on, each with this load. By default it uses all, one for each parallel network." min:"1"`
	HotShare float64    `doc:"With the hotspot pattern, the share of packets that go to the hot node." min:"0" max:"1"`
}

// Defaults returns light uniform traffic of the T9000's packets.
func Defaults() Options {
	return Options{Pattern: "uniform", Packet: 32, Load: 0.3, Duration: units.Millisecond, Arrivals: "poisson", HotShare: 0.2}
}

// Nodes says who takes part. By default all do; with pairs, the first half send to the second.
type Nodes struct {
	Sources, Destinations []int
	// Hot lists the hot nodes of the hotspot pattern. By default it is the first destination.
	Hot []int
}

// Result is what a run measured.
type Result struct {
	Offered    float64    `doc:"What the sources created, as a share of a source link's time."`
	Accepted   float64    `doc:"What went onto the sources' links, as the same share."`
	Delivered  float64    `doc:"What arrived whole, as the same share."`
	Packets    int64      `doc:"The packets that arrived whole."`
	Dropped    int64      `doc:"The packets that were lost or cut short."`
	Throughput units.Rate `doc:"Payload bytes a second that arrived, at all nodes."`
	Saturated  bool       `doc:"Whether queues were growing, or a switch's output was offered more than it carries. If so, latency has no steady state: it grows with the duration, or until a buffer overflows."`
	Latency    Summary    `doc:"The mean, p50, p99 and max of the time from a packet's creation to its tail's arrival."`
	Transit    Summary    `doc:"The same, from its header leaving the source."`
}

// Summary describes times, in seconds. All are 0 if no packet arrived.
type Summary struct {
	Mean float64 `doc:"The mean."`
	P50  float64 `name:"p50" doc:"The median, within 0.2%."`
	P99  float64 `name:"p99" doc:"The 99th percentile, within 0.2%."`
	Max  float64 `doc:"The longest."`
}

func summarise(h *stats.Histogram) Summary {
	const second = float64(units.Second)
	return Summary{h.Mean() / second, h.Quantile(0.5) / second, h.Quantile(0.99) / second, h.Max() / second}
}

type run struct {
	Options
	network     fabric.RawNetwork
	world       *sim.World
	pattern     *pattern
	sources     []source
	from, until units.Time
	over        bool
	failure     error
	caller      sim.Waiters

	// These sum the time that packets take on their source's wire, in picoseconds.
	offered, accepted, delivered float64
	dropped                      int64
	latency, transit             stats.Histogram
	// earlier is what had been demanded of each output when the run began.
	earlier []units.Time
}

// Drive blocks p, the current process, while the traffic runs. Packets that are
// in the network when it ends go on their way, and are not in the result.
func Drive(p *sim.Process, network fabric.RawNetwork, options Options, nodes Nodes) (Result, error) {
	if err := options.check(); err != nil {
		return Result{}, err
	}
	r := &run{Options: options, network: network, world: p.World()}
	r.from = r.world.In(options.Warmup)
	if r.until = r.from.Add(options.Duration); r.until == units.Never {
		return Result{}, errors.New("the run would pass the clock's range of 106 days")
	}
	var err error
	if r.pattern, err = newPattern(options, nodes, network.Sources(), r.world.Random("traffic.pattern")); err != nil {
		return Result{}, err
	}
	defer r.stop()
	r.addSources()
	for i := 0; i < len(r.sources) && r.failure == nil; i++ {
		r.sources[i].start(r)
	}
	if r.failure == nil {
		r.earlier = r.demands()
		r.caller.Wait(p, sim.Because("the end of a traffic run"), r.until)
	}
	if r.failure != nil {
		return Result{}, r.failure
	}
	return r.result(), nil
}

// addSources makes a source for each link of each node that sends.
func (r *run) addSources() {
	r.sources = make([]source, 0, len(r.pattern.Sources))
	for i, from := range r.pattern.Sources {
		links := r.network.RawLinks(from, r.pattern.firstDestination(i))
		if r.Links > 0 {
			links = min(links, r.Links)
		}
		for link := range max(links, 1) { // with no link, the first packet reports it
			r.sources = append(r.sources, source{index: int32(i), node: int32(from), linkNumber: int32(link)})
		}
	}
}

func (o Options) check() error {
	switch {
	case !(o.Load > 0 && o.Load <= maxLoad):
		return fmt.Errorf("load must be above 0 and at most %d, got %g", maxLoad, o.Load)
	case o.Packet < 0 || o.Packet > maxPacket:
		return fmt.Errorf("packet must be from 0 to %d bytes, got %d", maxPacket, o.Packet)
	case o.Duration <= 0:
		return errors.New("duration must be above 0")
	case o.Warmup < 0 || o.Dispatch < 0:
		return errors.New("warmup and dispatch cannot be negative")
	case o.Arrivals != "poisson" && o.Arrivals != "periodic":
		return fmt.Errorf("arrivals must be poisson or periodic, got %q", o.Arrivals)
	case !(o.HotShare >= 0 && o.HotShare <= 1):
		return fmt.Errorf("hot_share must be from 0 to 1, got %g", o.HotShare)
	}
	return nil
}

func (r *run) stop() {
	r.over = true
	for i := range r.sources {
		r.world.Cancel(&r.sources[i].event)
	}
}

func (r *run) fail(err error) {
	if r.failure == nil {
		r.failure = err
		r.caller.WakeAll()
	}
}

// measuring looks at the clock too, since a caller on a busy processor resumes late.
func (r *run) measuring() bool { return !r.over && r.world.Now() >= r.from && r.world.Now() <= r.until }

// Arrived counts a packet that has arrived.
func (r *run) Arrived(sent, queued units.Time, wire float64) bool {
	if !r.measuring() {
		return false
	}
	transit := r.world.Now() - sent
	r.transit.Add(float64(transit))
	r.latency.Add(float64(transit + queued))
	r.delivered += wire
	return true
}

// Lost counts a packet that the network dropped.
func (r *run) Lost() {
	if r.measuring() {
		r.dropped++
	}
}

func (r *run) result() Result {
	offered := r.offered
	for i := range r.sources {
		offered += r.sources[i].unsent(r.from)
	}
	capacity := float64(r.Duration) * float64(len(r.sources))
	packets := r.latency.Count()
	return Result{
		Offered: offered / capacity, Accepted: r.accepted / capacity, Delivered: r.delivered / capacity,
		Packets: packets, Dropped: r.dropped, Saturated: r.saturated(),
		Throughput: units.Rate(float64(packets) * float64(r.Packet) / r.Duration.Seconds()),
		Latency:    summarise(&r.latency), Transit: summarise(&r.transit),
	}
}

// saturated compares the queues at the sources with what chance alone leaves:
// one that is served just as fast as it fills holds about the square root of its arrivals.
func (r *run) saturated() bool {
	var queued, byChance float64
	for i := range r.sources {
		s := &r.sources[i]
		queue, chance := s.unsent(0)/s.wire, math.Sqrt(r.Load*float64(r.Warmup+r.Duration)/s.wire)
		if queue > 4*chance+10 {
			return true
		}
		queued, byChance = queued+queue, byChance+max(2, 0.75*chance)
	}
	return queued > byChance || r.overloadsAnOutput() || r.Load > 1 && r.accepted < 0.99*r.Load*float64(r.Duration)*float64(len(r.sources))
}

// demands is nil unless the switches can store or drop an overload, which the sources then never feel.
func (r *run) demands() []units.Time {
	if network, ok := r.sources[0].link.(interface{ Demands() []units.Time }); ok {
		return network.Demands()
	}
	return nil
}

func (r *run) overloadsAnOutput() bool {
	wire, length := r.sources[0].wire, r.world.Now()-(r.from-r.Warmup)
	for i, demand := range r.demands() {
		if float64(demand-r.earlier[i]-length)/wire > 4*math.Sqrt(float64(length)/wire)+10 {
			return true
		}
	}
	return false
}
