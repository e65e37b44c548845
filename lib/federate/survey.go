package federate

import (
	"fmt"
	"slices"

	"weft/machine/fabric"
	"weft/machine/sim"
	"weft/machine/units"
)

// record is what one rank tells a survey about itself.
type record struct {
	Name    string
	State   string // completes a sentence that begins with its label
	Terms   uint64
	Evicted []string
	Topics  []string
	// Places lists every rank of a plan that is not the default. One rank of each program gives it.
	Places   []place
	Everyone bool // the plan is the default

	Joined, InCall, Crashed bool
	Abandoned               bool       // its process has ended without resigning
	Idle                    units.Time // since its logical time last moved
	Counters                Counters

	// The rest are a leader's.
	Leads, Asking, Topology, Ready bool
	Regrouped                      bool // a round has ended since the last eviction
	Promise, Bound, Held           recordedInstant
	Holder                         string // who set Held, the last bound
	Answers, Deferred              int

	node *fabric.Node
}

type place struct {
	Name string
	Node int
}

type recordedInstant struct {
	Time  float64
	After bool
}

func (a instant) recorded() recordedInstant { return recordedInstant{a.time, a.after} }
func (r recordedInstant) instant() instant  { return instant{r.Time, r.After} }

func (r *record) label() string { return label(r.Name, r.node) }

func (fn *Federation) survey() fabric.Survey {
	return fabric.Survey{
		Name:    "federates",
		Take:    fn.take,
		Explain: func(records []fabric.Encoded) []string { return newScene(fn.machine, records).diagnose() },
	}
}

func (fn *Federation) take(node *fabric.Node) fabric.Encoded {
	if len(fn.members[node]) == 0 {
		return ""
	}
	members := slices.SortedFunc(slices.Values(fn.members[node]), func(a, b *Federate) int { return a.rank - b.rank })
	records := make([]record, len(members))
	for i, f := range members {
		records[i] = f.record()
	}
	return recordCodec.Encode(&records)
}

func (f *Federate) record() record {
	r := record{
		Name: f.Name(), State: f.state(), Terms: f.terms(), Evicted: f.Evicted(), Everyone: f.plan.key == "",
		Joined: f.joined, InCall: f.inCall, Crashed: f.base.Crashed(), Abandoned: !f.left && f.user.Ended(),
		Idle: f.node.Machine.World().Now() - f.moved, Counters: f.Counters(),
	}
	for rank := 0; f == f.federation.first && !r.Everyone && rank < len(f.plan.nodes); rank++ {
		r.Places = append(r.Places, place{f.plan.names[rank], f.plan.nodes[rank].ID})
	}
	if f.leads() {
		t, v := &f.timeline, f.view()
		r.Topics = slices.Concat(f.subscriptions(), f.options.Publish)
		r.Leads, r.Asking, r.Topology, r.Ready = true, t.asking, f.options.TM.Topology, v.ready
		r.Promise, r.Bound, r.Held, r.Holder = t.promise().recorded(), t.bound.recorded(), f.held.recorded(), f.holder
		r.Answers, r.Deferred, r.Regrouped = v.answers, v.deferred, v.answers > v.open
	}
	return r
}

func (f *Federate) state() string {
	t := &f.timeline
	switch {
	case f.isEvicted(f.rank):
		return "has been evicted"
	case f.joinFailure != nil:
		return fmt.Sprintf("could not join: %v", f.joinFailure)
	case !f.joined:
		return "is joining"
	case t.resigned:
		return "has resigned"
	case f.left:
		return "has resigned, but the other nodes of its federate have not"
	}
	state := fmt.Sprintf("is at logical time %s with lookahead %s", show(t.now.time), show(f.Lookahead()))
	switch what := f.user.WaitingFor(); {
	case f.base.Crashed():
		return state + ", and its node has crashed"
	case !f.claimed && f.user.State() == sim.Killed:
		return state + ", but its process was killed in the call to join"
	case !f.claimed:
		return state + ", but its call to join timed out and has not been repeated"
	case t.asking && f.user.Ended():
		return state + ", has asked for " + t.request.String() + ", and its process has ended without resigning"
	case t.asking:
		return state + ", and has asked for " + t.request.String()
	case f.pending != nil && !f.leads():
		return fmt.Sprintf("%s, and has asked %v", state, *f.pending)
	case f.user.Ended():
		return state + ", has not asked to advance, and its process has ended without resigning"
	case what != "" && f.user.Where() != "":
		return fmt.Sprintf("%s, has not asked to advance, and waits for %s at %s", state, what, f.user.Where())
	case what != "":
		return fmt.Sprintf("%s, has not asked to advance, and waits for %s", state, what)
	}
	return state + ", and has not asked to advance"
}

// scene is the records of a survey. All that is reported is a function of it.
type scene struct {
	all     []*record // in order of node, then of name
	living  []*record // those of them that have not been evicted
	silent  []*record // the ranks that gave none and have not been evicted, with only their names and nodes
	gone    []*record // likewise, those that have been evicted
	evicted []string
	live    bool // the records were not taken at one instant
	formed  bool // some federate has seen all join
}

// look takes a survey, which blocks p on a Live machine. After an error the scene is empty.
func (fn *Federation) look(p *sim.Process) (*scene, error) {
	records, err := fn.survey().Records(p, fn.machine)
	return newScene(fn.machine, records), err
}

func newScene(m fabric.Machine, encoded []fabric.Encoded) *scene {
	s, heard, nodes := &scene{}, map[place]bool{}, m.Nodes()
	_, s.live = m.(fabric.Live)
	var expected []place
	for i, bytes := range encoded[:min(len(encoded), len(nodes))] {
		records, err := recordCodec.Decode(bytes)
		for j := 0; err == nil && j < len(*records); j++ { // what cannot be read counts as silence
			r := &(*records)[j]
			r.node, heard[place{r.Name, i + 1}] = nodes[i], true
			s.all, s.evicted, s.formed = append(s.all, r), append(s.evicted, r.Evicted...), s.formed || r.Joined
			if expected == nil {
				expected = r.expects(nodes)
			}
		}
	}
	slices.Sort(s.evicted)
	s.evicted = slices.Compact(s.evicted)
	s.living = slices.DeleteFunc(slices.Clone(s.all), func(r *record) bool { return s.isEvicted(r.Name) })
	for _, at := range expected {
		if heard[at] || at.Node < 1 || at.Node > len(nodes) {
			continue
		}
		if r := (&record{Name: at.Name, node: nodes[at.Node-1]}); s.isEvicted(at.Name) {
			s.gone = append(s.gone, r)
		} else {
			s.silent = append(s.silent, r)
		}
	}
	return s
}

func (r *record) expects(nodes []*fabric.Node) []place {
	if !r.Everyone {
		return r.Places
	}
	places := make([]place, len(nodes))
	for i, node := range nodes {
		places[i] = place{node.Name, node.ID}
	}
	return places
}

func (s *scene) isEvicted(name string) bool {
	_, found := slices.BinarySearch(s.evicted, name)
	return found
}

// topics lists every topic, to suggest one for a misspelt name.
func (s *scene) topics() []string {
	var all []string
	for _, r := range s.all {
		all = append(all, r.Topics...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}
