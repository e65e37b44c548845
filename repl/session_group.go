package repl

import (
	"cmp"
	"errors"
	"sync"

	"weft/bindings"
	"weft/lib/table"
)

// sessionGroup runs scripts side by side, and lets one interrupt reach them all.
type sessionGroup struct {
	mu        sync.Mutex
	running   map[*bindings.Session]bool
	interrupt error
	// unstarted is the first warning of processes that never started.
	unstarted string
}

func (g *sessionGroup) run(config bindings.Config, source bindings.Source) (_ *table.Table, err error) {
	defer containPanic(&err)
	session := bindings.New(config)
	err = g.track(session, true)
	if err == nil {
		err = session.Run(source)
	}
	_ = g.track(session, false) // an interrupt that came too late has stopped nothing
	rows := *session.Results()  // a copy, so that the session can be freed
	return &rows, cmp.Or(err, session.Close())
}

func (g *sessionGroup) track(session *bindings.Session, running bool) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.running == nil {
		g.running = map[*bindings.Session]bool{}
	}
	if g.running[session] = true; !running {
		delete(g.running, session)
		g.unstarted = cmp.Or(g.unstarted, session.Unstarted())
	}
	return g.interrupt
}

func (g *sessionGroup) Interrupt(err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.interrupt = cmp.Or(g.interrupt, err)
	for session := range g.running {
		session.Interrupt(err)
	}
}

func (g *sessionGroup) Unresponsive() (where string, stuck bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for session := range g.running {
		if where, stuck = session.Unresponsive(); stuck {
			break
		}
	}
	return where, stuck
}

func (g *sessionGroup) interruptedBy(err error) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.interrupt != nil && errors.Is(err, g.interrupt)
}
