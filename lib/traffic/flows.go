package traffic

import (
	"errors"
	"fmt"

	"weft/machine/fabric"
	"weft/machine/sim"
	"weft/machine/units"
)

// A Flow is one transfer from node to node.
type Flow struct {
	From  *fabric.Node `required:"true" doc:"The sender."`
	To    *fabric.Node `required:"true" doc:"The receiver."`
	Bytes *units.Size  `max:"1024GiB" doc:"How much to send. Without it the flow lasts for the duration."`
	Start units.Time   `doc:"How long after the call it starts."`
	Class int          `min:"1" max:"8" doc:"Its class of traffic, on InfiniBand and Ethernet; by default 1."`
}

// FlowOptions describe a run of flows.
type FlowOptions struct {
	Flows    []Flow     `required:"true" doc:"The transfers."`
	Warmup   units.Time `doc:"How long after the call the measuring of rates begins."`
	Duration units.Time `min:"1ps" doc:"How long after the warm-up to stop the flows that have not finished. By default all run to their ends."`
}

// A FlowResult is what one flow did.
type FlowResult struct {
	From            *fabric.Node `doc:"The sender."`
	To              *fabric.Node `doc:"The receiver."`
	Bytes           units.Size   `doc:"The payload that arrived, the warm-up included."`
	Start           units.Time   `doc:"When it was due to start, as sim.now() reads."`
	Finish          *units.Time  `doc:"When the sender had its last acknowledgement, as sim.now() reads; nil if the duration ended first."`
	Rate            units.Rate   `doc:"Payload bytes a second, from its start or the end of the warm-up to its finish or the end of the duration. A flow that arrived within the warm-up has that of its whole life."`
	Retransmissions int64        `doc:"Its packets that were sent again, on InfiniBand and Ethernet."`
	Timeouts        int64        `doc:"Its retransmission timeouts, on InfiniBand and Ethernet."`
}

// endless is the size of a flow that has none.
const endless = fabric.MaxMessage + 1

type flowRun struct {
	world       *sim.World
	flows       []flowState
	results     []FlowResult
	unfinished  int
	from, until units.Time
	warm, end   sim.Event
	caller      sim.Waiters
}

type flowState struct {
	event  sim.Event
	run    *flowRun
	result *FlowResult
	flow   fabric.Flow // nil once it has ended
	early  units.Size  // what arrived within the warm-up
}

// RunFlows blocks p, the current process, until the flows have finished or the duration is over, and returns a
// result for each. On a fabric.FlowNetwork each has a connection of its own; on any other machine they are eager
// messages. If p is killed they stop, and what is in the network goes on its way.
func RunFlows(p *sim.Process, m fabric.Machine, options FlowOptions) ([]FlowResult, error) {
	if err := options.check(m); err != nil {
		return nil, err
	}
	w, count := p.World(), len(options.Flows)
	r := &flowRun{world: w, flows: make([]flowState, count), results: make([]FlowResult, count), from: w.In(options.Warmup), until: units.Never}
	if options.Duration > 0 {
		r.until = r.from.Add(options.Duration)
	}
	if r.from.Add(options.Duration) == units.Never {
		return nil, errors.New("the run would pass the clock's range of 106 days")
	}
	network, own := m.(fabric.FlowNetwork)
	if !own {
		network = newEagerFlows(options.Duration)
	}
	defer r.stop()
	for i, flow := range options.Flows {
		if err := r.add(i, network, flow); err != nil {
			return nil, fmt.Errorf("flows[%d]: %w", i+1, err)
		}
	}
	// Events take the measurements, since a caller on a busy processor resumes late.
	if options.Warmup > 0 {
		r.warm.Init(sim.MaxRank, sim.HandlerFunc(r.endWarmup))
		w.Schedule(&r.warm, r.from)
	}
	if r.until != units.Never {
		r.end.Init(sim.MaxRank, sim.HandlerFunc(r.stop))
		w.Schedule(&r.end, r.until)
	}
	if r.unfinished > 0 {
		r.caller.Wait(p, r, sim.Never)
	}
	return r.results, nil
}

func (o FlowOptions) check(m fabric.Machine) error {
	if o.Warmup < 0 || o.Duration < 0 {
		return errors.New("warmup and duration cannot be negative")
	}
	for i, f := range o.Flows {
		var err error
		switch {
		case f.From == nil || f.To == nil:
			err = errors.New("a flow needs from and to")
		case f.From.Machine != m:
			err = fmt.Errorf("%s belongs to another machine", f.From.Name)
		case f.To.Machine != m:
			err = fmt.Errorf("%s belongs to another machine", f.To.Name)
		case f.From == f.To:
			err = fmt.Errorf("from and to are both %s, so the flow would cross no link", f.From.Name)
		case f.Bytes == nil && o.Duration == 0:
			err = errors.New("it has no bytes, so it would never end: give it bytes, or give the run a duration")
		case f.Bytes != nil && (*f.Bytes < 0 || *f.Bytes > fabric.MaxMessage):
			err = fmt.Errorf("bytes must be from 0 to %v", fabric.MaxMessage)
		case f.Start < 0 || m.World().In(f.Start) == units.Never:
			err = errors.New("start must not be negative, or pass the clock's range of 106 days")
		}
		if err != nil {
			return fmt.Errorf("flows[%d]: %w", i+1, err)
		}
	}
	return nil
}

func (r *flowRun) add(i int, network fabric.FlowNetwork, flow Flow) error {
	s, size := &r.flows[i], endless
	if flow.Bytes != nil {
		size = *flow.Bytes
	}
	made, err := network.NewFlow(flow.From, flow.To, size, max(flow.Class, 1)-1, (*flowDone)(s))
	if err != nil {
		return err
	}
	r.results[i] = FlowResult{From: flow.From, To: flow.To, Start: r.world.In(flow.Start)}
	s.run, s.result, s.flow = r, &r.results[i], made
	s.event.Init(0, s)
	r.world.Schedule(&s.event, s.result.Start)
	r.unfinished++
	return nil
}

// Fire starts the flow.
func (s *flowState) Fire() { s.flow.Start() }

type flowDone flowState

func (d *flowDone) Fire() {
	s := (*flowState)(d)
	s.result.Finish = new(s.run.world.Now())
	s.end()
}

// end takes the flow's measurements, and stops it.
func (s *flowState) end() {
	r, result, progress := s.run, s.result, s.flow.Progress()
	result.Bytes, result.Retransmissions, result.Timeouts = progress.Delivered, progress.Retransmissions, progress.Timeouts
	now, since, bytes := r.world.Now(), max(result.Start, r.from), result.Bytes-s.early
	if result.Finish != nil && (now <= r.from || bytes == 0) {
		since, bytes = result.Start, result.Bytes
	}
	if now > since {
		result.Rate = units.Rate(float64(bytes) / (now - since).Seconds())
	}
	r.world.Cancel(&s.event)
	s.flow.Stop()
	s.flow = nil
	if r.unfinished--; r.unfinished == 0 {
		r.caller.WakeAll()
	}
}

func (r *flowRun) endWarmup() {
	for i := range r.flows {
		if s := &r.flows[i]; s.flow != nil {
			s.early = s.flow.Progress().Delivered
		}
	}
}

func (r *flowRun) stop() {
	r.world.Cancel(&r.warm)
	r.world.Cancel(&r.end)
	for i := range r.flows {
		if s := &r.flows[i]; s.flow != nil {
			s.end()
		}
	}
}

// WaitingFor makes the run the reason for its caller's wait.
func (r *flowRun) WaitingFor() string {
	for i := range r.flows {
		if s := &r.flows[i]; s.flow != nil {
			pair := s.result.From.Name + " to " + s.result.To.Name
			if r.unfinished == 1 {
				return "the end of the flow from " + pair
			}
			return fmt.Sprintf("the end of %d flows, such as that from %s", r.unfinished, pair)
		}
	}
	return "the end of its flows"
}
