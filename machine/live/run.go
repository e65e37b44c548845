package live

import (
	"errors"

	"weft/machine/sim"
)

const aRun = "a run"

// What a program says of a round of a run.
const (
	// busy says that it has had more than daemons since the round before.
	busy byte = 1 << iota
	timeUp
	stopped
)

// Run is World.Run for all of the group together: it ends when no program has more than daemons.
// A stall is the same *sim.Deadlock in every program. An error in one is a *Failure in the others.
func (j *Job) Run() (sim.Outcome, error) { return j.RunUntil(sim.Never, nil) }

// RunUntil is Run with the end and the condition of World.RunUntil. If one program is stopped, all are, and all get the
// same outcome. One whose time is up goes on running until that of all the others is.
func (j *Job) RunUntil(end sim.Time, condition func() bool) (outcome sim.Outcome, err error) {
	if w := j.world; w.Running() || w.Current() != w.Main() {
		return "", errors.New("the world is already running: only the main script can run it")
	}
	r := run{job: j, end: end, condition: condition, spawned: -1}
	err = j.collective(aRun, func() error {
		// A daemon may spawn a process after its program has said that it has none, so the last round must be a quiet one.
		for ; ; j.collectives.at.Round++ {
			switch all, err := r.round(); {
			case err != nil:
				return err
			case all&stopped != 0:
				outcome = sim.Stopped
			case all&timeUp != 0:
				outcome = sim.TimeUp
			case all&busy == 0:
				outcome = sim.Done
			default:
				continue
			}
			return nil
		}
	})
	return outcome, err
}

type run struct {
	job       *Job
	end       sim.Time
	condition func() bool
	stopped   bool
	spawned   int // the world's count of essential processes, at the last round
}

func (r *run) toStop() bool { return r.job.collectives.stop || r.condition != nil && r.condition() }

func (r *run) stop() {
	if j := r.job; !r.stopped && !j.collectives.stop {
		j.tell(j.groupStart, j.groupSize, notice{Halt: &halt{Step: j.collectives.at}})
	}
	r.stopped = true
}

// round runs this program's processes to their end, and returns what all the programs then say.
func (r *run) round() (all byte, err error) {
	j, c := r.job, &r.job.collectives
	var word byte
	if !r.stopped {
		halted, late, err := j.kernel.Run(r.end, func() bool { return c.err != nil || r.toStop() })
		switch {
		case err != nil:
			return 0, err
		case c.err != nil:
			return 0, c.err
		case halted:
			r.stop()
		case late:
			word |= timeUp
		}
	}
	if _, spawned := j.kernel.Essential(); spawned != r.spawned {
		word, r.spawned = word|busy, spawned
	}
	if r.stopped {
		word |= stopped
	}
	for j.arrive([]byte{word}); !c.over(); {
		halted, err := j.kernel.Serve(func() bool { return c.over() || !r.stopped && r.toStop() })
		if err != nil {
			return 0, err
		}
		if halted || !c.over() {
			r.stop()
		}
	}
	for _, theirs := range j.gathered() {
		if len(theirs) > 0 {
			all |= theirs[0]
		}
	}
	return all, c.err
}
