package mesh

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/spf13/afero"
)

const (
	retryInterval = 50 * time.Millisecond
	// dialsAtOnce keeps a large job from overflowing its listeners' queues.
	dialsAtOnce = 8
	// patience is how long a process that cannot reach another waits to hear of its death, before it gives up itself.
	patience = 5 * time.Second
)

// Join finds this process's job from the environment, and returns when all its processes are connected.
// If one of them dies first, or does not come in time, the error is a *Death. ctx matters only until then.
func Join(ctx context.Context, fs afero.Fs, getenv func(string) string) (*Mesh, error) {
	p, err := findPlace(fs, getenv)
	if err != nil {
		return nil, err
	}
	t, err := readTimeouts(getenv)
	if err != nil {
		return nil, err
	}
	f, err := meetingFolder(fs, getenv, p.spansHosts)
	if err != nil {
		return nil, err
	}
	self := Member{Rank: p.rank, Program: ProgramName(os.Args), Host: hostname(), PID: os.Getpid()}
	j := &joiner{Mesh: newMesh(p, f.fileFor(p), t), self: self}
	if j.porter, err = listenFor(p.spansHosts, getenv(envInterface)); err != nil {
		return nil, err
	}
	var h *hub
	if p.rank == 0 && !p.launched {
		h = newHub(p, j.file, t)
		if err := h.open(ctx, self.Program, getenv(envInterface)); err != nil {
			j.porter.close()
			return nil, err
		}
		defer h.close()
	}
	if err = j.join(ctx); err != nil {
		j.withdraw(err)
		if h != nil && ctx.Err() == nil {
			await(h.arrivals, min(exitDelay, t.join)) // so that those who are a little late hear the cause too
		}
		return nil, err
	}
	j.begin()
	return j.Mesh, nil
}

// A joiner is a Mesh in the making.
type joiner struct {
	*Mesh
	self Member
	// arrived has a token for each link that a later rank has made.
	arrived chan struct{}
}

func (j *joiner) greeting(why purpose) greeting {
	return greeting{Purpose: why, From: door{j.self, j.porter.addresses}, Size: j.place.size, Group: j.place.group}
}

func (j *joiner) join(ctx context.Context) error {
	if err := j.reachHub(ctx); err != nil {
		return err
	}
	j.hub.watch(j.timeouts.host)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	roster, begun := make(chan []door, 1), make(chan struct{})
	go func() {
		if err := j.hearMeeting(roster); err != nil {
			cancel(err)
			return
		}
		close(begun)
	}()
	doors, err := receive(ctx, roster)
	if err != nil {
		return err
	}
	if err := j.connect(ctx, doors); err != nil {
		return err
	}
	final := *j.record
	final.Doors = doors
	j.held = hold(j.file.fs, &final)
	j.hub.out.tell(note{Ready: true, Holds: j.held != nil})
	_, err = receive(ctx, begun)
	return err
}

func receive[T any](ctx context.Context, from <-chan T) (value T, err error) {
	select {
	case value = <-from:
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	return value, err
}

// reachHub waits for a record whose hub answers. One that does not is an earlier job's, which the hub will replace.
func (j *joiner) reachHub(ctx context.Context) error {
	limit := j.timeouts.join
	if j.place.launched || j.place.rank == 0 { // the hub is there, and it is for the hub to say who is late
		limit = max(limit, greetingTimeout)
	}
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var obstacle error
	for wait := time.Millisecond; ; wait = min(2*wait, retryInterval) {
		err := j.tryHub(limited)
		refused, isRefusal := errors.AsType[refusal](err)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case j.place.launched && errors.Is(err, os.ErrNotExist):
			return fmt.Errorf("cannot join the job %s: its processes have met already, or its launcher has ended", j.place.name)
		case isRefusal && !refused.later, is[privacyError](err), is[versionError](err), errors.Is(err, os.ErrPermission),
			j.place.launched && nobodyThere(err):
			return fmt.Errorf("cannot join the job %s: %w", j.place.name, err)
		case limited.Err() == nil || obstacle == nil:
			obstacle = err
		}
		if !pause(limited, wait) && ctx.Err() == nil {
			return j.hubAbsent(obstacle)
		}
	}
}

func (j *joiner) tryHub(ctx context.Context) error {
	r, err := j.file.read()
	switch {
	case err != nil:
		return err
	case r.abandoned():
		j.file.remove(r)
		return os.ErrNotExist
	case r.Doors[0].Member.Rank != hubRank:
		return refusal{"an earlier job of that name has not ended", !j.place.launched}
	}
	if j.hub, err = dial(ctx, r.Doors[0], r.Secret, j.greeting(toJoin)); err == nil {
		j.record = r
	}
	return err
}

func (j *joiner) hubAbsent(obstacle error) error {
	detail := obstacle.Error()
	if errors.Is(obstacle, os.ErrNotExist) {
		detail = "it wrote nothing in " + j.file.folder.path
		if j.place.spansHosts {
			detail += ", which every host must share; " + envFolder + " names another folder"
		}
	}
	d := &Death{How: fmt.Sprintf("did not join within %v (%s); %s sets that limit", j.timeouts.join, detail, envJoinTimeout)}
	if j.place.launched {
		d.Member.Rank, d.How = hubRank, "does not answer: "+detail
	}
	return d
}

// hearMeeting passes on the roster, and returns when all are ready.
func (j *joiner) hearMeeting(roster chan<- []door) error {
	var doors []door
	for {
		n, err := j.hub.frames.nextNote()
		switch {
		case err != nil:
			return j.hubDeath(err)
		case n.Death != nil:
			return n.Death
		case n.Ready && len(doors) == j.place.size:
			return nil
		case n.Door == nil || n.Door.Member.Rank != len(doors) || len(doors) == j.place.size:
			return j.hubDeath(malformed("a note out of turn"))
		}
		if doors = append(doors, *n.Door); len(doors) == j.place.size {
			roster <- doors
		}
	}
}

func (m *Mesh) hubDeath(err error) *Death {
	d := &Death{Member: m.record.Doors[0].Member, How: howLost(err)}
	if !m.place.launched {
		d.Member.Rank = 0
	}
	return d
}

// connect dials the earlier ranks, and waits for the later ones to dial.
func (j *joiner) connect(ctx context.Context, doors []door) error {
	for _, d := range doors {
		j.members = append(j.members, d.Member)
	}
	j.self, j.arrived = j.members[j.place.rank], make(chan struct{}, len(doors))
	j.porter.serve(j.record, j.place.rank, j.admit)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var dials sync.WaitGroup
	slots := make(chan struct{}, dialsAtOnce)
	for _, d := range doors[:j.place.rank] {
		dials.Go(func() {
			slots <- struct{}{}
			if err := j.reach(ctx, d); err != nil {
				cancel(err)
			}
			<-slots
		})
	}
	dials.Wait()
	for range doors[j.place.rank+1:] {
		if _, err := receive(ctx, j.arrived); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

func (j *joiner) reach(ctx context.Context, d door) error {
	l, err := j.persist(ctx, d, toConnect)
	if err != nil {
		return err
	}
	j.attach(d.Member.Rank, toConnect, l)
	if l.crossesHosts() {
		if l, err = j.persist(ctx, d, toWatch); err == nil {
			j.attach(d.Member.Rank, toWatch, l)
		}
	}
	return err
}

// persist dials until it succeeds. A process that takes the call but says nothing may be stopped, and is waited for.
func (j *joiner) persist(ctx context.Context, d door, why purpose) (*link, error) {
	for since := time.Now(); ; {
		l, err := dial(ctx, d, j.record.Secret, j.greeting(why))
		switch {
		case err == nil:
			return l, nil
		case !pause(ctx, retryInterval):
			return nil, context.Cause(ctx)
		case errors.Is(err, errSilent):
			since = time.Now()
		case time.Since(since) > patience:
			return nil, fmt.Errorf("cannot reach %v: %w; %s chooses the network", d.Member, err, envInterface)
		}
	}
}

func (j *joiner) admit(l *link, g greeting) {
	rank := g.From.Member.Rank
	if g.Purpose != toConnect && g.Purpose != toWatch {
		answer(l, g, j.status)
	} else if rank <= j.place.rank || rank >= j.place.size || !j.attach(rank, g.Purpose, l) {
		l.dismiss(note{Refusal: "it expects no such connection"})
	} else if g.Purpose == toConnect {
		j.arrived <- struct{}{}
	}
}

// attach gives a peer one of its links, unless it has that already.
func (j *joiner) attach(rank int, why purpose, l *link) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	slot := &j.peers[rank].link
	if why == toWatch {
		slot = &j.peers[rank].idle
	}
	if *slot != nil || j.begun || happened(j.closed) {
		return false
	}
	*slot = l
	if l.watch(j.timeouts.host); why == toWatch {
		limitUnanswered(l.conn, j.timeouts.host)
	}
	if rank > j.place.rank {
		l.out.tell(note{Welcome: true})
	}
	return true
}

// withdraw tells whoever is connected why this process gives up, so that they name the first cause.
func (j *joiner) withdraw(err error) {
	cause, isDeath := errors.AsType[*Death](err)
	if !isDeath {
		cause = &Death{Member: j.self, How: "gave up joining: " + err.Error()}
	}
	j.stop()
	j.spread(cause)
	if j.record != nil && isDeath && cause.Member.Rank <= 0 && !j.place.launched {
		j.file.remove(j.record) // the hub has gone
	}
	j.release()
}

func is[T error](err error) bool {
	_, ok := errors.AsType[T](err)
	return ok
}
