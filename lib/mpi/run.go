// Package mpi runs programs of ranks that exchange tagged messages, as MPI's do, on any machine.
// Ranks count from 1, as nodes do. The methods of a Comm and a Request block the process that calls them.
package mpi

import (
	"cmp"
	"errors"
	"fmt"

	"weft/lib/mpi/internal/collective"
	"weft/lib/mpi/internal/engine"
	"weft/machine/fabric"
	"weft/machine/sim"
	"weft/machine/units"
)

// Options describe a job. The zero value puts a rank on every core.
type Options struct {
	// Ranks is by default as many as PerNode allows, and PerNode by default a node's cores.
	Ranks, PerNode int
	// Cyclic deals ranks to the nodes in turn. Otherwise they fill one node before the next.
	Cyclic bool
	// Nodes lists the node of each rank, in place of PerNode and Cyclic.
	Nodes []*fabric.Node
	// EagerLimit is the largest message that needs no handshake. Nil means that of the machine's profile, or else 64 KiB.
	EagerLimit *units.Size
	// Library is one of Libraries: by default that of the machine's profile, or else the first. The collectives choose their algorithms as it does.
	Library string
	// Note, if set, hears of what is no error but may be a mistake, such as a message that nobody received.
	Note func(note string)
}

// Libraries lists the MPI libraries whose choice of algorithms a job can follow.
func Libraries() []string { return collective.LibraryNames() }

// place checks the options, fills in the library, and returns what the engine needs of them.
func (o *Options) place(m fabric.Machine, allow func(ranks int) error) (engine.Config, error) {
	measured := m.Nodes()[0].Software.Library
	o.Library = cmp.Or(o.Library, measured)
	if _, known := collective.LibraryNamed(o.Library); !known {
		return engine.Config{}, unknown("library", o.Library, Libraries())
	}
	if o.Library == "mpich" && measured == "cray" {
		o.Library = measured
		o.note("the machine's profile was measured with Cray's MPICH, so the collectives follow that, and not MPICH 4.0")
	} else if measured != "" && o.Library != measured {
		o.note(fmt.Sprintf("the collectives follow %[1]s, but the machine's profile was fitted with those of %[2]s; "+
			"if it was %[1]s that ran the benchmarks, calibrate again with --library %[1]s", o.Library, measured))
	}
	if o.EagerLimit != nil && *o.EagerLimit < 0 {
		return engine.Config{}, errors.New("the eager limit cannot be negative")
	}
	nodes, note, err := engine.Placement{Ranks: o.Ranks, PerNode: o.PerNode, Cyclic: o.Cyclic, Nodes: o.Nodes, Allow: allow}.Place(m)
	if note != "" {
		o.note(note)
	}
	return engine.Config{Nodes: nodes, EagerLimit: o.EagerLimit}, err
}

func (o *Options) note(text string) {
	if o.Note != nil {
		o.Note(text)
	}
}

// allowProcesses bounds the ranks of Run, each of which has a stack. A replay has no such need.
func allowProcesses(ranks int) error {
	const most = 1 << 20
	if ranks > most {
		return fmt.Errorf("a program can have %d ranks at most, not %d; a replay can have more", most, ranks)
	}
	return nil
}

type job struct {
	Options
	world       *sim.World
	engine      *engine.Job
	ranks       []rank
	running     int
	failure     error
	collectives collectives
	splits      map[splitOf]*split
	far         *far // nil in a simulation
	// current is how the world's reports reach the job, until it is over.
	current **job
}

// Run starts body on every rank, each as a process on its node, and blocks the current process until all have ended.
// An error from body ends the whole job, and fails the world's run. If that run fails, as in a deadlock, Run returns why.
// On a live machine every program must start the same jobs in the same order, and runs its own node's ranks.
func Run(m fabric.Machine, options Options, body func(world *Comm) error) error {
	config, err := options.place(m, allowProcesses)
	if err != nil {
		return err
	}
	config.FirstRank = 1
	w := m.World()
	j := &job{Options: options, world: w, ranks: make([]rank, len(config.Nodes)), running: len(config.Nodes), splits: map[splitOf]*split{}}
	if _, live := m.(fabric.Live); live {
		j.far = &far{Border: collective.NewBorder(), job: j}
		config.Far = j.far
	}
	if j.engine, j.current = engine.New(config), new(j); j.far != nil {
		j.far.begin(m)
	}
	addDiagnosis(w, j.current)
	parent := w.Current()
	err = sim.Catch(func() {
		processes := make([]*sim.Process, len(j.ranks))
		for i := range j.ranks {
			processes[i] = j.start(i, parent.Options().Daemon, body)
		}
		if parent.JoinAll(processes); j.far != nil {
			j.far.awaitOthers(parent)
		}
	})
	switch {
	case errors.Is(err, sim.ErrKilled):
		j.close()
		panic(sim.Unwind{Err: err})
	case err != nil && j.ranks[len(j.ranks)-1].process == nil: // the world has no room for so many processes
		j.abort(nil, err)
		return err
	case err != nil:
		return err // the ranks stay as they are, so that a mended machine can go on
	}
	j.finish()
	return j.failure
}

func (j *job) start(index int, daemon bool, body func(*Comm) error) *sim.Process {
	r := &j.ranks[index]
	r.job, r.engine = j, j.engine.Rank(index)
	r.engine.Untraced = true
	r.engine.SetAway(true)
	r.process = r.engine.Node().Spawn(sim.Options{Name: r.engine.String(), Daemon: daemon}, func(*sim.Process) (err error) {
		r.engine.Resume()
		if unwound := sim.Catch(func() { err = body(&Comm{rank: r, shared: j.engine.World(), index: index}) }); unwound != nil {
			err = unwound
		}
		switch j.running--; {
		case errors.Is(err, sim.ErrKilled):
			r.engine.Kill()
		case err != nil:
			j.abort(r, fmt.Errorf("%v failed: %w", r.engine, err))
		default:
			// Like one in its last call of a real library, a rank that has returned still answers handshakes.
			r.returned = true
			r.engine.SetAway(false)
			if j.far != nil {
				j.engine.World().Tell(index, returning)
			} else if j.running == 0 {
				j.finish()
			}
		}
		return err
	})
	return r.process
}

func (j *job) abort(failed *rank, err error) {
	j.failure = err
	j.close()
	for i := range j.ranks {
		if r := &j.ranks[i]; r != failed && r.process != nil {
			r.process.Kill()
		}
	}
}

func (j *job) finish() {
	if !j.over() {
		if j.failure = j.unfinishedCollective(); j.failure == nil {
			j.noteLeftovers()
		}
		j.close()
	}
}

func (j *job) close() {
	*j.current = nil
	j.engine.Close()
}

func (j *job) over() bool { return *j.current == nil }
