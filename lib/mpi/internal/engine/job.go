// Package engine is MPI's point-to-point layer as a state machine: ranks, matching, and the eager and rendezvous
// protocols. It has no coroutines. A caller starts a Request on a Rank and is called back when it is over.
//
// A rank does one thing at a time, on one core: first what the protocol owes to others, then its own requests in the order
// of their starting, and, when it has none, their sequels and the messages that have arrived. Ranks count from 0 here.
package engine

import (
	"fmt"

	"weft/lib/mpi/internal/critical"
	"weft/machine/fabric"
	"weft/machine/sim"
	"weft/machine/units"
)

// DefaultEagerLimit applies where neither the Config nor the machine's profile gives one.
const DefaultEagerLimit units.Size = 64 << 10

// Config describes a job.
type Config struct {
	// Nodes has the node of each rank, as from Placement.Place.
	Nodes []*fabric.Node
	// EagerLimit is the largest message that needs no handshake. Nil means the machine's.
	EagerLimit *units.Size
	// FirstRank is the number by which reports call rank 0: 1 for a script, and 0 for a trace.
	FirstRank int
	// Interleave suits schedules with no program order, such as GOAL's: as in LogGOPSim, a rank takes its arrivals and
	// its requests oldest first, and a receive is posted at once even if its rank is busy.
	Interleave bool
	// Far is needed on a live machine, and on no other.
	Far      Far
	Observer Observer
	Backlog  Backlog
	// Paths, if set, follows the critical path.
	Paths *critical.Paths
	// Rest, if set, fires whenever no rank has work and no message is on its way: the job is then over or stuck,
	// unless its caller starts more.
	Rest sim.Handler
}

// An Observer hears of every request of a job, those inside collectives included.
type Observer interface {
	// Began says that the request's turn on its rank has come.
	Began(q *Request)
}

// Job is a set of ranks on one machine. Several may share it.
type Job struct {
	Config
	world   *sim.World
	serial  int
	ranks   []Rank
	comms   map[string]*Comm
	all     *Comm
	relay   *relay // nil where nodes can post
	slabs   [][]packet
	spare   *packet
	ledger  *ledger
	began   units.Time
	crowded bool // it began while another was running on its machine
	closed  bool
	// current is how callbacks that cannot be taken back reach the job, until it is closed.
	current **Job
	holds   holds
	lull    sim.Event
	working int  // the ranks that are busy
	lost    bool // a fault has destroyed a packet

	messages, inFlight, steps int64
	bytes                     units.Size
}

// New starts a job, with no ranks at work. Close it when it is over.
func New(config Config) *Job {
	w := config.Nodes[0].Machine.World()
	j := &Job{Config: config, world: w, serial: w.Serial("mpi"), ranks: make([]Rank, len(config.Nodes)), comms: map[string]*Comm{}}
	j.current, j.began = new(j), w.Now()
	j.ledger = ledgerOf(config.Nodes[0].Machine)
	j.crowded, j.ledger.open = len(j.ledger.open) > 0, append(j.ledger.open, j)
	j.lull.Init(sim.MaxRank, (*lull)(j))
	j.all = &Comm{job: j, name: "world", size: len(j.ranks)}
	seats := make([]int32, len(config.Nodes[0].Machine.Nodes())+1)
	for i, node := range config.Nodes {
		r := &j.ranks[i]
		r.job, r.node, r.index, r.seat, r.idleSince = j, node, int32(i), uint8(seats[node.ID]), w.Now()
		r.cpu = node.CPU
		if seats[node.ID]++; seats[node.ID] == 1 {
			watchForCrash(j.current, node)
		}
	}
	if !config.Nodes[0].CanPost() {
		j.relay = newRelay(j)
	}
	return j
}

func watchForCrash(current **Job, node *fabric.Node) {
	node.OnCrash(func() {
		if j := *current; j != nil {
			for i := range j.ranks {
				if j.ranks[i].node == node {
					j.ranks[i].die(crashed)
				}
			}
		}
	})
}

// Close stops the job where it is. Messages still on their way are thrown away when they arrive.
func (j *Job) Close() {
	if j.closed {
		return
	}
	j.ledger.close(j)
	j.closed, *j.current = true, nil
	for i := range j.ranks {
		j.ranks[i].fate = closed
		j.ranks[i].dropWork()
	}
	j.world.Cancel(&j.holds.review)
	j.world.Cancel(&j.lull)
	if j.relay != nil {
		j.relay.close()
	}
}

// Forget lets go of the packets of a closed job on which nothing will report, since spent events of the world may still point at its ranks.
func (j *Job) Forget() { j.slabs, j.spare, j.Nodes = nil, nil, nil }

// World is the communicator of all the ranks.
func (j *Job) World() *Comm { return j.all }

// Size counts the ranks.
func (j *Job) Size() int { return len(j.ranks) }

// Rank returns the rank with an index in World.
func (j *Job) Rank(index int) *Rank { return &j.ranks[index] }

// Traffic counts the sends that have set off, and their bytes. Handshakes are not counted.
func (j *Job) Traffic() (messages int64, bytes units.Size) { return j.messages, j.bytes }

// Comm returns the communicator with a name, which is for reports too. The first call for a name makes it from
// members, which lists indices in World. It sends no messages: the caller pays for agreeing on it.
func (j *Job) Comm(name string, members func() []int) *Comm {
	c := j.comms[name]
	if c == nil {
		c = &Comm{job: j, name: name, members: members(), context: 2 * uint32(len(j.comms)+1)}
		c.size, j.comms[name] = len(c.members), c
	}
	return c
}

func (j *Job) eagerLimit(from, to *fabric.Node) units.Size {
	switch known := &from.Software; {
	case j.EagerLimit != nil:
		return *j.EagerLimit
	case from == to && known.InsideEagerLimit > 0:
		return known.InsideEagerLimit
	case known.EagerLimit > 0:
		return known.EagerLimit
	}
	return DefaultEagerLimit
}

// NeverWaits reports whether a standard send of this size from the rank, to any other, is over once it has been paid for.
func (r *Rank) NeverWaits(size units.Size) bool {
	j := r.job
	return j.relay == nil && size <= min(j.eagerLimit(r.node, r.node), j.eagerLimit(r.node, nil))
}

// Comm is a communicator. All its members share the one value.
type Comm struct {
	job     *Job
	name    string
	members []int // nil for World
	size    int
	context uint32 // of its own messages; the next is of its collectives'
	// Shared is for what the collectives work out once for all the members, such as which of them share a node.
	Shared any
}

// Job is the communicator's job.
func (c *Comm) Job() *Job { return c.job }

// Name is "world", or what Job.Comm was given.
func (c *Comm) Name() string { return c.name }

// Size counts the members.
func (c *Comm) Size() int { return c.size }

// Rank returns the member with an index in the communicator.
func (c *Comm) Rank(index int) *Rank {
	if c.members != nil {
		index = c.members[index]
	}
	return &c.job.ranks[index]
}

// Describe names a member as reports do: "rank 3", or "rank 2 of split1 (rank 3)".
func (c *Comm) Describe(index int) string {
	if c.members == nil {
		return c.Rank(index).String()
	}
	return fmt.Sprintf("rank %d of %s (%v)", index+c.job.FirstRank, c.name, c.Rank(index))
}
