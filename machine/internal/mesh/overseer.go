package mesh

import (
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/afero"
)

// An Overseer is the launcher's side of a job: the processes meet at it, and it tells them how the others ended.
type Overseer struct{ hub *hub }

// An Exit is how the system says that a process ended.
type Exit struct {
	Status int
	// Signal describes the signal that killed it, if one did.
	Signal string
}

func (e Exit) failed() bool { return e != Exit{} }

// NewOverseer plans a job of these members, of which it reads Program and Group. Nothing exists until Open.
func NewOverseer(fs afero.Fs, getenv func(string) string, members []Member) (*Overseer, error) {
	t, err := readTimeouts(getenv)
	if err != nil {
		return nil, err
	}
	f, err := meetingFolder(fs, getenv, false)
	if err != nil {
		return nil, err
	}
	p := place{name: "launch-" + hex.EncodeToString(randomBytes(4)), size: len(members), launched: true}
	h := newHub(p, f.fileFor(p), t)
	for rank, member := range members {
		h.seats[rank].Member = Member{Rank: rank, Group: member.Group, Program: member.Program, Host: hostname()}
	}
	return &Overseer{h}, nil
}

// Leftovers returns the file that Open makes, and the folder, unless that is the user's to keep.
func (o *Overseer) Leftovers() (file, folder string) {
	if o.hub.file.standard {
		folder = o.hub.file.folder.path
	}
	return o.hub.file.path, folder
}

// Open lets the processes meet.
func (o *Overseer) Open(ctx context.Context) error {
	var members []Member
	for _, s := range o.hub.seats {
		members = append(members, s.Member)
	}
	return o.hub.open(ctx, listPrograms(members), "")
}

// Close removes what Open made. From then on no death is told, and none is blamed.
func (o *Overseer) Close() { o.hub.close() }

// Hush is for when the launcher itself ends the processes: they are no longer told of each other's ends.
func (o *Overseer) Hush() {
	o.hub.mu.Lock()
	defer o.hub.mu.Unlock()
	o.hub.closed = true
	o.hub.file.remove(o.hub.record)
}

// Environment returns the variables that give a process its place.
func (o *Overseer) Environment(rank int) []string {
	o.hub.mu.Lock()
	defer o.hub.mu.Unlock()
	group := o.hub.seats[rank].Member.Group
	fellows := o.hub.lacking(func(s *seat) bool { return s.Member.Group != group })
	set := func(name string, value any) string { return fmt.Sprint(name, "=", value) }
	return []string{
		set(envJob, o.hub.place.name), set(envFolder, o.hub.file.folder.path), set(envLauncher, os.Getpid()),
		set(envNode, rank+1), set(envNodes, len(o.hub.seats)),
		set(envGroup, group+1), set(envGroupFirst, fellows[0].Member.Rank+1), set(envGroupNodes, len(fellows)),
	}
}

// Started gives the id by which a process is named until it joins.
func (o *Overseer) Started(rank, pid int) {
	o.hub.mu.Lock()
	defer o.hub.mu.Unlock()
	member := &o.hub.seats[rank].Member
	member.PID = cmp.Or(member.PID, pid)
}

// Exited records the end of a process, and tells the others if that is a death. It may wait a moment for its last words.
func (o *Overseer) Exited(rank int, exit Exit) {
	h := o.hub
	s := h.seats[rank]
	close(s.exited)
	h.mu.Lock()
	joined := s.link != nil
	h.mu.Unlock()
	if joined {
		await(s.hungUp, exitDelay)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	s.exit = &exit
	switch {
	case s.left && exit.failed():
		h.blame(s)
	case s.left:
	case exit.failed() || slices.ContainsFunc(h.seats, hasArrived): // programs that never join are not a job's
		h.declare(s, s.deathByExit())
	}
}

func (s *seat) deathByExit() *Death {
	d := &Death{Member: s.Member, How: fmt.Sprint("exited with status ", s.exit.Status), Code: s.exit.Status}
	if s.exit.Signal != "" {
		d.How, d.Code = "was killed by "+s.exit.Signal, 0
	}
	if s.link == nil {
		d.How += " before it joined the job"
	} else if !s.exit.failed() {
		d.How += " without leaving the job"
	}
	return d
}

// Troubled has a token after each death.
func (o *Overseer) Troubled() <-chan struct{} { return o.hub.troubled }

// Survives reports whether a process has said that it outlives others' deaths, and has not died itself.
func (o *Overseer) Survives(rank int) bool {
	o.hub.mu.Lock()
	defer o.hub.mu.Unlock()
	s := o.hub.seats[rank]
	return s.survives && s.death == nil || s.left
}

// A Verdict is how a job went.
type Verdict struct {
	// Cause is the first failure, or nil. Its Code is never 0.
	Cause *Death
	// Told is set if the cause left the job by Close or Abort, and so has had the chance to say what went wrong.
	Told bool
	// Survived lists the processes that were killed by a signal, and that the others outlived.
	Survived []*Death
}

// Verdict is for when all the processes have exited.
func (o *Overseer) Verdict() Verdict {
	h := o.hub
	h.mu.Lock()
	defer h.mu.Unlock()
	outlived := slices.ContainsFunc(h.seats, func(s *seat) bool { return s.survives && s.left })
	// A process that had not chosen to survive fails because of the death, and leaves it to the launcher to say so.
	outlived = outlived && !slices.ContainsFunc(h.seats, func(s *seat) bool {
		return !s.survives && (s.left || s.aborted) && s.exit != nil && s.exit.failed()
	})
	var v Verdict
	for _, s := range h.blamed {
		if s.exit == nil || s.left && !s.exit.failed() {
			continue
		}
		d := *cmp.Or(s.death, s.deathByExit())
		if outlived && s.exit.Signal != "" && !s.left && !s.aborted {
			v.Survived = append(v.Survived, &d)
			continue
		}
		d.Code = cmp.Or(d.Code, 1)
		v.Cause, v.Told = &d, s.aborted || s.left && s.exit.Signal == ""
		break
	}
	return v
}
