package mpi

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"runtime"

	"github.com/spf13/afero"

	"weft/lib/mpi/internal/collective"
	"weft/lib/mpi/internal/ops"
	"weft/lib/mpi/internal/player"
	"weft/lib/mpi/internal/tracefile"
	"weft/machine/fabric"
	"weft/machine/sim"
)

// ReplayOptions describe a replay. Ranks is the trace's, and Library by default the one that a recording was made with.
type ReplayOptions struct {
	Options
	// Flops is the speed of a core, for a trace that counts operations. Zero means 1e9 a second.
	Flops float64
	// ComputeScale multiplies the time of every computation. Nil means 1.
	ComputeScale *float64
	// Scaled, if set, builds the machine again in another world, with its latency and its bandwidth multiplied,
	// as factory.Factory.Scaled does. The trace is then played on those machines too.
	Scaled func(m fabric.Machine, w *sim.World, latency, bandwidth float64) (fabric.Machine, error)
}

const defaultFlops = 1e9

// RanksIn counts the ranks of a trace, so that a machine can be built for it.
func RanksIn(fsys afero.Fs, path string) (int, error) { return tracefile.Ranks(fsys, path) }

// Replay plays a trace on a machine, and blocks the current process until it is over. The trace is a folder from weft record,
// a GOAL schedule or a time-independent trace of SimGrid's. If it waits in a cycle, the error is a *sim.Deadlock.
func Replay(m fabric.Machine, fsys afero.Fs, path string, options ReplayOptions) (*Replayed, error) {
	w, scale := m.World(), *cmp.Or(options.ComputeScale, new(1.0))
	if _, live := m.(fabric.Live); live {
		return nil, errors.New("a trace can be played only on a simulated machine, not between real processes")
	}
	if !(scale >= 0 && options.Flops >= 0) || math.IsInf(scale+options.Flops, 0) {
		return nil, errors.New("flops and the scale of computing must be finite, and cannot be negative")
	}
	trace, format, err := tracefile.Open(interruptible{fsys, w}, path, cmp.Or(options.Flops, defaultFlops))
	if err != nil {
		return nil, err
	}
	config, err := options.configure(m, trace, format)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	config.ComputeScale = scale
	defer func() { // also after a failure, whose cause may be among them
		for _, note := range append(trace.Notes(), config.Notes.List()...) {
			options.note(note)
		}
	}()
	var result *player.Result
	switch unwound := sim.Catch(func() { result, err = player.Play(w.Current(), config) }); {
	case errors.Is(unwound, sim.ErrKilled):
		panic(sim.Unwind{Err: unwound})
	case unwound != nil || err != nil:
		return nil, cmp.Or(unwound, err)
	}
	replayed := describeReplay(result, trace, format)
	if collectAfter(config); options.Scaled != nil {
		replayed.WhatIf, err = whatIf{m, options}.answer(config, replayed.Time)
	}
	return replayed, err
}

// collectAfter frees the ranks of a large play, which take some 2 KB each, so that what comes next can have their room.
// Left to itself, the collector would first let the heap double.
func collectAfter(config player.Config) {
	if len(config.Nodes) >= 1<<16 {
		runtime.GC()
	}
}

func (o ReplayOptions) configure(m fabric.Machine, trace ops.Trace, format string) (player.Config, error) {
	if o.Ranks != 0 && o.Ranks != trace.Ranks() {
		return player.Config{}, fmt.Errorf("the trace has %d ranks, not %d", trace.Ranks(), o.Ranks)
	}
	if o.Flops != 0 && format != tracefile.SimGrid {
		o.note("flops has no effect on a trace that gives times; compute_scale changes those")
	}
	if o.Library != "" && format == tracefile.GOAL {
		o.note("library has no effect on a GOAL schedule, which has no collectives")
	}
	if recorded, ok := trace.(ops.Recorded); ok {
		o.Library = cmp.Or(o.Library, recorded.Library())
	}
	o.Ranks = trace.Ranks()
	placed, err := o.place(m, nil)
	library, _ := collective.LibraryNamed(o.Library) // place has checked it
	return player.Config{
		Trace: trace, Nodes: placed.Nodes, EagerLimit: placed.EagerLimit, Library: library, PathSteps: pathSteps, Notes: &ops.Notes{},
	}, err
}

// interruptible lets an interrupt end the reading of a long trace, whose readers open it again for each piece.
type interruptible struct {
	afero.Fs
	world *sim.World
}

func (i interruptible) Open(name string) (afero.File, error) {
	if !i.world.Running() { // a running world sees to it
		if err := i.world.Interrupted(); err != nil {
			return nil, err
		}
	}
	return i.Fs.Open(name)
}
