package repl

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"weft/bindings"
	"weft/lib/explain"
	"weft/lib/explore"
	"weft/lib/report"
	"weft/lib/trace"
	"weft/machine/fabric"
	"weft/machine/probe"
	"weft/machine/sim"
	"weft/machine/units"
)

// watchOptions are the flags that watch a run without changing it.
type watchOptions struct {
	explain            bool
	trace              string
	traceFrom, traceTo quantityFlag
	traceNodes         []string
}

func (o *watchOptions) addFlags(command *cobra.Command) {
	o.traceFrom, o.traceTo = quantityFlag{dimension: units.OfTime, zeroAllowed: true}, quantityFlag{dimension: units.OfTime}
	flags := command.Flags()
	flags.BoolVar(&o.explain, "explain", false, "name the bottleneck, and show the busiest parts and the split of latency")
	flags.StringVar(&o.trace, "trace", "", "write a trace to `FILE`: JSON for Perfetto, or waveforms if it ends in .vcd")
	flags.Var(&o.traceFrom, "trace-from", "start the trace at this simulated time")
	flags.Var(&o.traceTo, "trace-to", "end the trace at this simulated time")
	flags.StringSliceVar(&o.traceNodes, "trace-nodes", nil, "trace only these nodes and switches, by `NAME`, joined by commas")
}

// watchers follow a script through its worlds.
type watchers struct {
	trace *trace.Trace
	// traceIsStream says that what is traced cannot be taken back.
	traceIsStream bool
	replay        *explore.Replay
	explain       bool
	// machines gathers for a report, if it is not nil.
	machines *report.Machines
	// rows counts the results so far.
	rows      func() int
	explained []explainedWorld
	rowsSeen  int
}

// explainedWorld is one machine's explanation, with the result rows that its world gave, counted from 1.
type explainedWorld struct {
	explain.Explanation
	firstRow, lastRow int
}

// startWatchers hooks what the options ask for into a session's configuration.
func (a *app) startWatchers(options watchOptions, config *bindings.Config) (*watchers, error) {
	w := &watchers{explain: options.explain}
	if config.Schedule != "" {
		w.replay, _ = explore.NewReplay(config.Schedule) // it has been checked
	}
	window := trace.Options{From: options.traceFrom.time(), To: options.traceTo.time(), Nodes: options.traceNodes}
	switch {
	case window.To != 0 && window.To <= window.From:
		return nil, usageErrorf("--trace-to must be later than --trace-from")
	case options.trace != "":
		info, err := a.FS.Stat(options.trace)
		w.traceIsStream = err == nil && !info.Mode().IsRegular()
		if w.trace, err = trace.Create(a.FS, options.trace, window); err != nil {
			return nil, err
		}
	case window.From != 0 || window.To != 0 || window.Nodes != nil:
		return nil, usageErrorf("--trace-from, --trace-to and --trace-nodes need --trace FILE")
	}
	config.WorldStarted, config.WorldEnding = w.worldStarted, w.worldEnding
	if w.trace != nil {
		config.WorldResumed = func(*sim.World) { w.trace.EndWorld() }
	}
	return w, nil
}

func (w *watchers) worldStarted(world *sim.World) {
	if w.trace != nil {
		w.trace.EndWorld() // only now has the last one closed, and reported the waits that were cut short
		world.Watch(w.trace)
	}
	if w.machines != nil {
		world.KeepHistories()
	}
	if w.replay != nil {
		w.replay.Attach(world)
	}
}

func (w *watchers) worldEnding(world *sim.World) {
	if w.trace != nil {
		w.trace.Reach(world.Now())
	}
	if !w.explain && w.machines == nil {
		return
	}
	explanations := explain.World(world)
	if w.machines != nil && len(explanations) == 0 {
		// A machine that nothing has used, as when a run fails at once, is still worth a picture.
		for _, source := range world.Sources() {
			if _, isMachine := source.(fabric.Machine); isMachine {
				w.machines.Add(source.Name(), explain.Of(world, source), source)
			}
		}
	}
	for _, explanation := range explanations {
		e := explainedWorld{explanation, w.rowsSeen + 1, w.rows()}
		if w.explain {
			w.explained = append(w.explained, e)
		}
		if w.machines != nil {
			w.machines.Add(e.label(), explanation, sourceNamed(world, e.Machine))
		}
	}
	w.rowsSeen = w.rows()
}

func sourceNamed(world *sim.World, name string) probe.Source {
	for _, source := range world.Sources() {
		if source.Name() == name {
			return source
		}
	}
	return nil
}

func (e explainedWorld) label() string {
	switch {
	case e.lastRow < e.firstRow:
		return e.Machine
	case e.lastRow == e.firstRow:
		return fmt.Sprintf("Row %d", e.firstRow)
	}
	return fmt.Sprintf("Rows %d to %d", e.firstRow, e.lastRow)
}

// writeExplanation gives a sentence for each world, and the whole explanation of the last.
func (w *watchers) writeExplanation(out io.Writer) error {
	if len(w.explained) == 0 {
		_, err := io.WriteString(out, "There is nothing to explain: the script used no machine and no resource.\n")
		return err
	}
	for i, e := range w.explained {
		text := e.Bottleneck.Sentence + "\n"
		if i == len(w.explained)-1 {
			text = e.String()
		}
		if len(w.explained) > 1 {
			text = e.label() + ": " + text
		}
		if _, err := io.WriteString(out, text); err != nil {
			return err
		}
	}
	return nil
}

// discard drops what was seen of a session that a rewind has left, or has not taken. The receiver may be nil.
func (w *watchers) discard() {
	if w != nil && w.trace != nil {
		w.trace.Discard()
	}
}

// finishWatchers comes after the session is closed.
func (a *app) finishWatchers(w *watchers, out io.Writer) error {
	if w.trace != nil {
		if err := w.trace.Close(); err != nil {
			return err
		}
		if err := w.trace.Unheard(); err != nil {
			a.warn("warning: %v", err)
		}
	}
	if w.explain {
		return w.writeExplanation(out)
	}
	return nil
}
