package federate

import (
	"errors"
	"fmt"
	"slices"

	"weft/machine/sim"
	"weft/machine/units"
)

// teamwork makes the nodes of a parallel federate act as one. Only the first, the leader, has a part in names,
// groups and rounds. The others, its followers, send it their calls. It makes a call once all have, and tells them the result.
type teamwork struct {
	pending *call // this node's call, until it has returned other than by a timeout

	// A follower's:
	serial  int
	inbound []Event
	reply   *note

	// The leader's:
	requests sim.FIFO[request]
	calls    map[int]*note // by rank, those that wait for the others; one to resign stays
}

type request struct {
	rank int
	*note
}

// answer is the result of a call.
type answer struct {
	time   float64
	events []Event
	count  int
}

const sameCalls = "all nodes of a federate must make the same calls in the same order"

func (f *Federate) team() []int { return f.plan.teams[f.rank] }
func (f *Federate) leads() bool { return f.plan.leader(f.rank) == f.rank }

// together makes a call for the whole federate. Only its leader runs act.
func (f *Federate) together(p *sim.Process, c call, deadline units.Time, act func() (answer, error)) (a answer, err error) {
	if len(f.team()) == 1 {
		return act()
	}
	repeated := f.pending != nil
	if repeated && *f.pending != c {
		return a, f.stillPending()
	}
	if f.pending = &c; !f.leads() {
		if !repeated {
			f.forward(note{Call: c})
		}
		a, err = f.awaitAnswer(p, c, deadline)
	} else if err = f.gather(p, c, deadline); err == nil {
		a, err = act()
	}
	if !errors.Is(err, sim.ErrTimeout) && !errors.Is(err, ErrEvicted) {
		f.pending = nil
		f.answerAll(a, err)
	}
	return a, err
}

func (f *Federate) stillPending() error {
	return fmt.Errorf("the request %v has not been granted yet; only the same call can go on waiting for it", *f.pending)
}

func (f *Federate) forward(n note) {
	f.serial++
	n.Kind, n.Serial, f.inbound, f.reply = noteCall, f.serial, nil, nil
	f.tell(n, f.team()[0])
}

func (f *Federate) awaitAnswer(p *sim.Process, c call, deadline units.Time) (answer, error) {
	reason := sim.Because(fmt.Sprintf("%s to answer the request %v", f.plan.label(f.team()[0]), c))
	if err := f.await(p, reason, deadline, func() bool { return f.reply != nil }); err != nil {
		return answer{}, err
	} else if f.reply.Failure != "" {
		return answer{}, errors.New(f.reply.Failure)
	}
	return answer{f.reply.Call.Time, f.inbound, f.reply.Count}, nil
}

// gather waits for every follower's call, and compares them with the leader's.
func (f *Federate) gather(p *sim.Process, c call, deadline units.Time) error {
	if err := f.await(p, (*gathering)(f), deadline, func() bool { return len(f.calls) == len(f.team())-1 }); err != nil {
		return err
	}
	for _, rank := range f.team()[1:] {
		if theirs := f.calls[rank].Call; theirs != c {
			return f.mismatch(c, rank, theirs)
		}
	}
	return nil
}

func (f *Federate) mismatch(ours call, rank int, theirs call) error {
	return fmt.Errorf("in the federate %q, %s asks %v, but %s asks %v; %s", f.Name(), f.node.Name, ours, f.plan.nodes[rank].Name, theirs, sameCalls)
}

type gathering Federate

func (g *gathering) WaitingFor() string {
	f := (*Federate)(g)
	for _, rank := range f.team()[1:] {
		if f.calls[rank] == nil {
			return fmt.Sprintf("%s to ask, as it has, %v", f.plan.label(rank), *f.pending)
		}
	}
	return "the other nodes of its federate"
}

func (f *Federate) answerAll(a answer, err error) {
	for _, rank := range f.team()[1:] {
		if n := f.calls[rank]; n != nil && n.Call.Kind != callResign {
			delete(f.calls, rank)
			f.answerOne(request{rank, n}, a, err)
		}
	}
}

func (f *Federate) answerOne(r request, a answer, err error) {
	for _, e := range a.events {
		f.tell(note{Kind: noteEvent, Serial: r.Serial, Call: call{Topic: e.Topic, Time: e.Time}, Sender: e.sender, payload: e.Data}, r.rank)
	}
	n := note{Kind: noteAnswer, Serial: r.Serial, Call: call{Time: a.time}, Count: a.count}
	if err != nil {
		n.Failure = err.Error()
	}
	f.tell(n, r.rank)
}

func (f *Federate) hearFromTeam(from int, n *note) error {
	leader := f.team()[0]
	switch {
	case n.Kind == noteCall && f.leads() && from != leader && f.plan.leader(from) == leader:
		f.requests.Push(request{from, n})
	case n.Kind == noteCall || f.leads() || from != leader:
		return errors.New("the two were given different tables of federates")
	case n.Serial != f.serial: // the call was given up
	case n.Kind == noteEvent:
		f.inbound = append(f.inbound, f.plan.event(n.Sender, n.Call.Topic, n.Call.Time, n.payload))
	default:
		f.reply = n
	}
	f.news.WakeAll()
	return nil
}

// startRelay starts the daemon that takes the followers' calls in order, whatever the leader's own process is doing.
func (f *Federate) startRelay() {
	if len(f.team()) == 1 {
		return
	}
	f.calls = map[int]*note{}
	f.spawn("federate relay", func(p *sim.Process) error {
		for f.await(p, sim.Because("a call"), sim.Never, func() bool { return f.requests.Len() > 0 }) == nil {
			r := f.requests.Pop()
			if r.Call.Kind != callSend {
				f.calls[r.rank] = r.note
				f.settleResignation()
				f.news.WakeAll()
			} else if count, err := f.post(p, slices.Index(f.team(), r.rank), r.Call.Topic, r.Call.Time, r.payload); !errors.Is(err, ErrEvicted) {
				f.answerOne(r, answer{count: count}, err)
			}
		}
		return nil
	})
}

// settleResignation takes the federate out of time management once all its nodes have resigned. Until then they may send.
func (f *Federate) settleResignation() {
	if !f.left {
		return
	}
	for _, rank := range f.team()[1:] {
		if n := f.calls[rank]; n != nil && n.Call.Kind != callResign {
			delete(f.calls, rank)
			f.answerOne(request{rank, n}, answer{}, f.mismatch(call{Kind: callResign}, rank, n.Call))
		}
	}
	if len(f.calls) == len(f.team())-1 && !f.timeline.resigned {
		f.resign()
	}
}
