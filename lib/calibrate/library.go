package calibrate

import (
	"math"
	"slices"
	"strings"

	"weft/machine/fabric"
	"weft/machine/loggp"
	"weft/machine/units"
)

// nodeCosts are the unknowns that collectives within one node can show, in seconds, or seconds for a byte.
type nodeCosts [nodeCostCount]float64

const (
	// These six, and the odds that a moment of smallTime is the sender's, stand in for a ping-pong that was not measured.
	smallTime = iota
	byteTime  // and four more, one for each of byteRanges
	_
	_
	_
	_
	senderOdds
	reduceOverhead
	reduceByte
	copyOverhead
	copyByte
	nodeCostCount
)

func byteRanges() [5]float64 { return [5]float64{0, 64, 256, 4 << 10, 64 << 10} }

// usualCosts are assumed where nothing was measured, and are where a fit starts. The last two are rounded from the fit to
// one of ARCHER2's nodes, and the rest from that to one of ABCI's: Open MPI 4.0 on Xeons.
func usualCosts(p loggp.Profile) nodeCosts {
	costs := nodeCosts{0.45e-6, 3e-9, 1e-9, 0.35e-9, 0.3e-9, 0.3e-9, 2, 0.4e-6, 0.15e-9, 15e-9, 0.1e-9}
	if p.Inside != nil { // most of that overhead is what an exchange costs beyond a message, and goes with how slow those are
		s := p.Inside[0]
		costs[reduceOverhead] = min(costs[reduceOverhead], (s.SendOverhead+s.Latency+s.RecvOverhead).Seconds()/4+1e-9)
	}
	return costs
}

// usualInsideEagerLimit is about that of the libraries' shared-memory transports.
const usualInsideEagerLimit = 8 << 10

// on returns the profile with the costs. One that has costs within a node keeps them.
func (k nodeCosts) on(p loggp.Profile) loggp.Profile {
	known := &p.Software
	known.ReduceOverhead, known.ReduceRate = duration(line{fixed: k[reduceOverhead]}), rate(line{perByte: k[reduceByte]})
	known.CopyOverhead, known.CopyRate = duration(line{fixed: k[copyOverhead]}), rate(line{perByte: k[copyByte]})
	if p.Inside != nil {
		return p
	}
	known.InsideEagerLimit = usualInsideEagerLimit
	send := k[smallTime] * k[senderOdds] / (1 + k[senderOdds])
	flight := (k[smallTime] - send) / 2
	below := line{fixed: k[smallTime]}
	for i, from := range byteRanges() {
		l := line{max(below.at(from)-from*k[byteTime+i], k[smallTime]), k[byteTime+i]}
		copying := (l.fixed - k[smallTime]) / 2 // of the first bytes, which are dearer than the rest
		p.Inside = append(p.Inside, loggp.Segment{
			From: units.Size(from), SendOverhead: duration(line{fixed: send + copying}), Latency: duration(line{fixed: flight}),
			RecvOverhead: duration(line{fixed: flight + copying}), Bandwidth: rate(l), StreamBandwidth: min(2*rate(l), fastest),
		})
		below = l
	}
	return p
}

// A sample is one size of one collective.
type sample struct {
	run *collective
	point
}

// fitLibrary fits what the library does apart from sending, and the costs within a node if no ping-pong gave them.
func (c *calibration) fitLibrary() error {
	if !c.crowded {
		if len(c.collectives) > 0 && c.Profile.Software.Library == "" {
			c.note("the collectives are taken to be those of mpich; --library names another")
		}
		return nil
	}
	if c.Profile.Inside == nil {
		c.fitMemory().setIn(&c.Profile)
	}
	if err := c.recogniseLibrary(); err != nil {
		return err
	}
	samples, err := c.quickSamples(c.Profile)
	if err != nil {
		return err
	}
	costs, informed, err := fitNode(c.Profile, samples)
	if err != nil {
		return err
	}
	shared, err := c.findSharedMemory(costs.on(c.Profile))
	if err == nil && shared != nil { // then these say nothing of messages, or of reducing
		samples = slices.DeleteFunc(samples, func(s sample) bool { return s.run.operation == "allreduce" || s.run.operation == "barrier" })
		costs, informed, err = fitNode(c.Profile, samples)
	}
	if err != nil {
		return err
	}
	c.sayWhatIsAssumed(informed, shared != nil)
	if c.Profile = costs.on(c.Profile); shared != nil {
		c.Profile.Software.SharedSteps, err = c.fitSharedSteps(shared)
	}
	return err
}

// quickSamples are the results from within a node that are cheap enough to simulate some hundreds of times.
func (c *calibration) quickSamples(profile loggp.Profile) ([]sample, error) {
	const mostEvents, largest = 20_000, 1 << 20
	var samples []sample
	for i := range c.collectives {
		run := &c.collectives[i]
		for _, p := range run.points {
			if !run.fitted || p.size > largest {
				break
			}
			_, events, err := run.simulate(usualCosts(profile).on(profile), units.Size(p.size))
			if err != nil {
				return nil, err
			} else if events > mostEvents {
				break
			}
			samples = append(samples, sample{run, p})
		}
	}
	return samples, nil
}

// fitNode also says which of the costs the samples depend on.
func fitNode(base loggp.Profile, samples []sample) (costs nodeCosts, informed []bool, err error) {
	start, first, end := usualCosts(base), smallTime, copyOverhead
	if base.Inside != nil {
		first = reduceOverhead
	}
	// Other collectives copy too little to tell that from reducing.
	if slices.ContainsFunc(samples, func(s sample) bool { return s.run.operation == "alltoall" }) {
		end = nodeCostCount
	}
	with := func(values []float64) nodeCosts {
		all := start
		copy(all[first:], values)
		return all
	}
	values, informed, err := leastSquares(start[first:end], func(values []float64) ([]float64, error) {
		return errorsOn(with(values).on(base), samples)
	})
	return with(values), slices.Concat(make([]bool, first), informed, make([]bool, nodeCostCount-end)), err
}

// errorsOn gives the logarithm of each sample's simulated time over its measured one.
func errorsOn(profile loggp.Profile, samples []sample) ([]float64, error) {
	errors := make([]float64, len(samples))
	for i, s := range samples {
		time, _, err := s.run.simulate(profile, units.Size(s.size))
		if err != nil {
			return nil, err
		}
		errors[i] = math.Log(time / s.time)
	}
	return errors, nil
}

func (c *calibration) sayWhatIsAssumed(informed []bool, shared bool) {
	if c.Profile.Inside == nil {
		source := "none was measured, so usual ones are assumed"
		if informed[smallTime] {
			source = "they are inferred from collectives, and so are rough"
		}
		c.leftOpen("the costs of a message inside a node: %s. Its eager limit is taken to be %v. Give osu_latency from within a node to --inside.",
			source, units.Size(usualInsideEagerLimit))
	}
	var assumed, wanted []string
	if !informed[reduceByte] && shared {
		c.leftOpen("the cost of reducing: a usual one is assumed between nodes, since the steps in shared memory hide it.")
	} else if !informed[reduceByte] {
		assumed, wanted = append(assumed, "reducing"), append(wanted, "an allreduce")
	}
	if !informed[copyOverhead] {
		assumed, wanted = append(assumed, "copying small blocks"), append(wanted, "an all-to-all")
	}
	if len(assumed) > 0 {
		c.leftOpen("the cost of %s: a usual one is assumed. Give %s from within a node to --inside.", strings.Join(assumed, " and of "), strings.Join(wanted, " and "))
	}
}

// findSharedMemory returns the largest allreduce within a node, if messages cannot explain it and the library may not use them there.
func (c *calibration) findSharedMemory(profile loggp.Profile) (*collective, error) {
	var run *collective
	for i, other := range c.collectives {
		if other.fitted && other.operation == "allreduce" && (run == nil || other.ranks > run.ranks) {
			run = &c.collectives[i]
		}
	}
	if run == nil || len(run.points) < minSizes {
		return nil, nil
	}
	for _, p := range run.points {
		time, _, err := run.simulate(profile, units.Size(p.size))
		if err != nil {
			return nil, err
		}
		if math.Abs(time/p.time-1) > poorFit {
			profile.Software.SharedSteps = []fabric.SharedStep{{Rate: fastest}}
			if free, _, err := run.simulate(profile, units.Size(p.size)); err != nil || free == time {
				return nil, err
			}
			return run, nil
		}
	}
	return nil, nil
}

// fitSharedSteps finds the step that gives each measured time, and fits lines to those.
func (c *calibration) fitSharedSteps(run *collective) ([]fabric.SharedStep, error) {
	const corrections = 4 // the time is nearly in proportion to the step
	profile, columns := c.Profile, make([]column, len(run.points))
	for i, p := range run.points {
		step := &columns[i].time[PingPong]
		columns[i].size, *step = p.size, p.time
		for range corrections {
			profile.Software.SharedSteps = []fabric.SharedStep{
				{Latency: duration(line{fixed: columns[0].time[PingPong]}), Rate: fastest}, // for the barrier
				{From: units.Size(p.size), Latency: duration(line{fixed: *step}), Rate: fastest},
			}
			time, _, err := run.simulate(profile, units.Size(p.size))
			if err != nil {
				return nil, err
			}
			*step = max(*step*p.time/time, minSeconds)
		}
	}
	var steps []fabric.SharedStep
	for _, s := range fit(columns, c.Segments).profile.Segments {
		steps = append(steps, fabric.SharedStep{From: s.From, Latency: s.Latency, Rate: s.Bandwidth})
	}
	return steps, nil
}
