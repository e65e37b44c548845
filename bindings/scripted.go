package bindings

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"weft/bindings/internal/api"
	"weft/bindings/internal/history"
	"weft/lib/explore"
	"weft/machine/sim"
)

var errAsIfInterrupted = errors.New("interrupted")

// scripted is a session whose entries come from a script, through sim.session.
type scripted struct {
	outer, inner *Session
	echo         bool
}

func (s *Session) openScripted(setting history.Setting) (_ history.Session, err error) {
	if s.depth >= deepestExperiment {
		return nil, fmt.Errorf("sessions and experiments may run each other only %d deep", deepestExperiment)
	}
	config := s.nestedConfig()
	config.Prompt, config.Breakpoints, config.Stdin = true, setting.Breakpoints, strings.NewReader(setting.Input)
	config.PostMortem = setting.PostMortem
	config.Limits.MaxTime = cmp.Or(setting.MaxTime, config.Limits.MaxTime)
	if setting.Seed != nil {
		config.Seed = *setting.Seed
	}
	if !setting.Echo {
		config.Stdout, config.Stderr = io.Discard, io.Discard
	}
	if config.Tests.Only, err = regexp.Compile(setting.Test); err != nil {
		return nil, fmt.Errorf("test: %w", err)
	}
	outer := s.config
	config.WorldStarted, config.WorldEnding, config.WorldResumed = outer.WorldStarted, outer.WorldEnding, outer.WorldResumed
	if setting.Schedule != "" {
		replay, err := explore.NewReplay(setting.Schedule)
		if err != nil {
			return nil, fmt.Errorf("schedule: %w", err)
		}
		config.WorldStarted = func(w *sim.World) {
			if outer.WorldStarted != nil {
				outer.WorldStarted(w)
			}
			replay.Attach(w)
		}
	}
	inner := New(config)
	inner.depth, s.scripted = s.depth+1, append(s.scripted, inner)
	return scripted{s, inner, setting.Echo}, nil
}

// closeScripted ends the sessions that the script has opened in this world.
func (s *Session) closeScripted() {
	for _, inner := range s.scripted {
		if err := inner.Close(); err != nil {
			s.host.Note("%v", err)
		}
	}
	s.scripted = nil
}

func (p scripted) Perform(given history.Step) (history.Outcome, error) {
	st, c := step{Step: given}, &course{}
	if given.Halt.Interrupt != nil {
		st.cause = errAsIfInterrupted
	}
	if script := given.Script; script != nil {
		source, err := p.source(script)
		if err != nil {
			return history.Outcome{}, err
		}
		st.source = &source
		p.inner.config.Arguments = nil
		for _, argument := range script.Arguments {
			p.inner.config.Arguments = append(p.inner.config.Arguments, Argument(argument))
		}
		p.inner.script.SetArguments(script.Arguments)
	}
	if text := given.Halt.When; text != "" {
		condition, err := p.inner.newCondition(text, append(slices.Clip(p.inner.journal.steps), st))
		if err != nil {
			return history.Outcome{}, err
		}
		world := given.Halt.World
		c.search = func() bool { return (world == 0 || world == p.inner.place().world) && condition.holds() }
	}
	p.outer.setNested(p.inner)
	done, err := p.inner.record(st, c)
	p.outer.setNested(nil)
	p.inner.ClearInterrupt()
	if interrupt := p.outer.world.Interrupted(); interrupt != nil {
		return history.Outcome{}, interrupt
	}
	if errors.Is(err, ErrIncomplete) {
		done.Failure = "the entry is not complete"
	}
	if p.echo {
		p.outer.plots.Adopt(p.inner.plots)
	}
	if p.echo && done.shown != "" {
		_, _ = fmt.Fprintln(p.outer.host.Stdout, done.shown) // the front end reports a failure of its output
	}
	if p.echo && done.Failure != "" && !errors.As(err, new(*Exit)) {
		_, _ = fmt.Fprintln(p.outer.host.Stderr, "weft:", api.Describe(err)) // there is nowhere else to complain
	}
	return done.Outcome, nil
}

// source looks beside the calling script first, since a saved file names its script from there.
func (p scripted) source(script *history.Script) (Source, error) {
	if script.Code != nil {
		return Source{Name: script.Name, Text: *script.Code, Dir: "."}, nil
	}
	path := filepath.Join(p.outer.source.Dir, script.Path)
	if _, err := p.outer.config.FS.Stat(path); err != nil || filepath.IsAbs(script.Path) {
		path = script.Path
	}
	source, err := p.outer.findExperiment(path)
	if source.Dir != "" { // it is not built in
		source.Name = script.Name
	}
	return source, err
}
