package pause

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"weft/bindings/internal/api"
	"weft/machine/sim"
)

const noLastEvent = math.MaxUint64

// Goal is how far sim.run and its like are to go.
type Goal struct {
	// Duration is sim.Never for no bound.
	Duration sim.Time
	// Events is 0 for no bound.
	Events uint64
	// Condition may be nil.
	Condition func() bool
	// Whole says that the caller would misread a breakpoint's "stopped", and so must never get it.
	Whole bool
}

// A goal is a Goal on its way. It lasts through the worlds that a paused script starts.
type goal struct {
	end       sim.Time
	last      uint64
	condition func() bool
	whole     bool
	// process is the one being stepped, or the guest that waits. The goal is lost with its world.
	process *sim.Process
	lost    bool

	outcome sim.Outcome
	err     error // of the condition
}

func (g *goal) endless() bool {
	return g.end == sim.Never && g.last == noLastEvent && g.condition == nil
}

// leave takes what a world has used off the goal.
func (g *goal) leave(w *sim.World) {
	if g.end != sim.Never {
		g.end = max(g.end-w.Now(), 0)
	}
	if g.last != noLastEvent {
		g.last -= min(w.Events(), g.last)
	}
	g.lost = g.process != nil
}

func (g *goal) met(w *sim.World) bool {
	return g.lost || w.Events() >= g.last || g.condition != nil && g.condition()
}

// met asks a guest's goal in the midst of the paused run, which an error in it must not end.
func (r *Runs) met(g *goal) (met bool) {
	r.look(func() { g.err = sim.Catch(func() { met = g.met(r.world) }) })
	return met || g.err != nil
}

func (r *Runs) goalStop(g *goal) *Stop {
	g.outcome = sim.Stopped
	stop, p := &Stop{goal: true}, g.process
	switch {
	case p == nil || g.lost || r.guest != nil && p.Options().Script == sim.Script(r.guest.script):
	case p.Ended():
		g.outcome, stop.what = sim.Done, ": "+label(p)+" has ended"
	case p.WaitingFor() != "":
		stop.process, stop.what = p, fmt.Sprintf(": %s waits for %s, at %s", label(p), p.WaitingFor(), r.quote(p.Where()))
	default:
		stop.process, stop.what = p, fmt.Sprintf(": %s is at %s", label(p), r.quote(p.Where()))
	}
	return stop
}

// Run is sim.run, sim.step and sim.run_until. In a guest it goes on with the paused work.
func (r *Runs) Run(c api.Call, to Goal) sim.Outcome {
	g := &goal{end: r.world.In(to.Duration), last: noLastEvent, condition: to.Condition, whole: to.Whole}
	if to.Events > 0 {
		g.last = r.world.Events() + to.Events
	}
	return r.run(c, g)
}

func (r *Runs) run(c api.Call, g *goal) sim.Outcome {
	outcome := r.runTo(c, g)
	if r.InNewest() {
		r.config.Moved()
	}
	return outcome
}

func (r *Runs) runTo(c api.Call, g *goal) sim.Outcome {
	if r.pauser.Load().Entered() {
		if outcome := r.goOn(c, g); outcome != "" {
			return outcome
		}
		r.promote()
	}
	var condition func() bool
	var met bool
	if w := r.world; g.last != noLastEvent || g.condition != nil {
		condition = func() bool {
			met = g.met(w)
			return met
		}
	}
	outcome, err := r.runWorld(g, condition)
	if c.Unwind(err); met && g.process != nil {
		r.record(r.goalStop(g))
		return g.outcome
	}
	return outcome
}

func (r *Runs) runWorld(g *goal, condition func() bool) (sim.Outcome, error) {
	defer func(inRun bool) { r.inRun = inRun }(r.inRun)
	r.inRun = !g.whole
	return r.world.RunUntil(g.end, condition)
}

// goOn lets the paused work go on for the guest. It returns "" if that has ended, and the world must run on to the goal.
func (r *Runs) goOn(c api.Call, g *goal) sim.Outcome {
	if r.owner == nil {
		return ""
	}
	r.pauser.Load().Leave()
	paused, err := r.serve(g)
	r.enter()
	c.Unwind(err)
	switch {
	case g.lost:
		return sim.Done
	case !paused && r.onlyDaemons():
		return sim.Done
	case !paused && g.endless():
		return sim.TimeUp
	case !paused:
		return ""
	case r.stop.goal:
		return g.outcome
	case r.stop.breakpoint == nil || g.whole || !r.typed(r.world.Main()):
		c.Unwind(api.Fatal{Err: ErrPaused})
	}
	return sim.Stopped
}

// serve runs the paused work until it is paused again, or has ended.
func (r *Runs) serve(g *goal) (paused bool, err error) {
	owner := r.owner
	r.going, r.notice = g, ""
	r.attend()
	paused = r.resume(owner)
	if r.going = nil; paused {
		return true, g.err
	}
	if r.left = owner.shown; owner.err == nil {
		r.notice = fmt.Sprintf("the paused run has ended, at %v", r.world.Now())
	}
	return false, owner.err
}

var errWorldEnded = errors.New("the paused script started a new world while this entry was waiting")

func (m *monitor) Await(guest *sim.Process) error {
	r := (*Runs)(m)
	if r.owner == nil {
		return nil
	}
	g := &goal{end: sim.Never, last: noLastEvent, process: guest, condition: func() bool { return guest.State() == sim.Running }}
	paused, err := r.serve(g)
	if r.config.Moved(); g.lost {
		r.enter()
	}
	switch {
	case err != nil:
		return err
	case paused && !r.stop.goal:
		return api.Fatal{Err: ErrPaused}
	case g.lost:
		return errWorldEnded
	}
	return nil
}

func (r *Runs) onlyDaemons() bool {
	for _, p := range r.world.Processes() {
		if !p.Options().Daemon {
			return false
		}
	}
	return true
}

// typed reports whether the code that a process has reached was typed at the prompt.
func (r *Runs) typed(p *sim.Process) bool {
	return r.config.Prompt && strings.HasPrefix(p.Where(), r.config.EntryChunk+":")
}

// Step is process:step.
func (r *Runs) Step(c api.Call) int {
	p := api.Self[*sim.Process](c)
	c.CheckOutsideWorld()
	if p.Ended() {
		c.Raise("%s has ended", p.Name())
	}
	if p == r.world.Current() {
		c.Raise("a process cannot step itself")
	}
	progress := r.runtime.ScriptOf(p).Progress()
	if progress == nil {
		c.Raise("%s is a library's own process, with no Lua code to step; use sim.step", p.Name())
	}
	waits := func() bool { return p.Ended() || p != r.pauser.Load().Held() && progress() }
	return c.Return(r.run(c, &goal{end: sim.Never, last: noLastEvent, process: p, condition: waits}))
}
