// Package mesh joins the processes of a job by TCP, carries their messages, and tells each of the others' deaths.
// Ranks count from 0 here, and from 1, as nodes do, in whatever people read.
//
// The processes meet at a hub, which they find through a record in a private folder. The hub gives each the others'
// addresses, and each pair then connects directly. Every connection begins by proving knowledge of the record's secret.
package mesh

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// A Member is one process of a job.
type Member struct {
	Rank int
	// Group counts the programs of a launch from 0. The ranks of a group are consecutive.
	Group   int
	Program string
	Host    string
	PID     int
}

func (m Member) String() string {
	switch {
	case m.Rank == hubRank:
		return "the launcher"
	case m.Host == "": // it never arrived
		return fmt.Sprint("node ", m.Rank+1)
	}
	return fmt.Sprintf("node %d (%s, pid %d on %s)", m.Rank+1, m.Program, m.PID, m.Host)
}

// Handlers hear what happens to a Mesh, on its goroutines or at its Desk. They must return soon, and may call Send. Any may be nil.
type Handlers struct {
	// Receive is called for one sender's messages in order, and for different senders' at once.
	Receive func(from int, m Message)
	// Died is called once for each death, a cause before its effects, and after the last Receive from that process.
	// The launcher's death has the rank -1.
	Died func(d *Death)
	// Left is called after the last Receive from a process that has closed.
	Left func(rank int)
	// Status answers `weft status`. It has a goroutine of its own, and may take some seconds.
	Status func() string
}

// A Mesh is one process's connections to all the others. Its methods may be called from any goroutine.
type Mesh struct {
	place    place
	timeouts timeouts
	file     recordFile
	record   *record
	held     *os.File
	porter   *porter
	// hub leads to the launcher, once the job has begun, or is nil.
	hub     *link
	members []Member
	peers   []*peer // nil at this process's rank
	desk    *Desk

	handlers                 Handlers
	started, closed, hubDone chan struct{}
	survives                 atomic.Bool
	releasing                sync.Once

	mu      sync.Mutex
	begun   bool
	notices map[int]*notice
	pending chan *notice
}

type peer struct {
	*link
	// idle is a second link to a process on another host. It carries nothing, since TCP probes only such a one.
	idle *link
	// done is closed after the last Receive.
	done  chan struct{}
	parts assembler
}

func newMesh(p place, file recordFile, t timeouts) *Mesh {
	m := &Mesh{
		place: p, file: file, timeouts: t, peers: make([]*peer, p.size),
		started: make(chan struct{}), closed: make(chan struct{}), hubDone: make(chan struct{}),
		notices: map[int]*notice{}, pending: make(chan *notice, p.size+1),
	}
	for rank := range m.peers {
		if rank != p.rank {
			m.peers[rank] = &peer{done: make(chan struct{})}
		}
	}
	return m
}

// begin starts to read, so that deaths are passed on even before Start.
func (m *Mesh) begin() {
	m.mu.Lock()
	m.begun, m.desk = true, newDesk(m)
	if !m.place.launched {
		m.hub.close()
		m.hub = nil
	}
	m.mu.Unlock()
	if m.hub != nil {
		go m.hearLauncher()
	}
	for rank, p := range m.peers {
		if p != nil {
			go m.read(rank, p)
			if p.idle != nil {
				go m.watchHost(rank, p)
			}
		}
	}
}

// Rank is this process's place in Members.
func (m *Mesh) Rank() int { return m.place.rank }

// Members lists all the processes of the job, by rank. The caller must not change it.
func (m *Mesh) Members() []Member { return m.members }

// Start begins to call the handlers. Call it once; nothing that came earlier is lost.
func (m *Mesh) Start(h Handlers) {
	m.handlers = h
	close(m.started)
	go m.announce()
}

// listening waits for Start, and reports whether the handlers are still wanted.
func (m *Mesh) listening() bool {
	if !happened(m.started) {
		select {
		case <-m.started:
		case <-m.closed:
		}
	}
	return !happened(m.closed)
}

// Send sends a message to another process. It never blocks: what the socket cannot take waits in memory, so the
// caller bounds what it has under way. A message to a process that has gone is dropped.
func (m *Mesh) Send(to int, message Message) { m.peers[to].out.send(message) }

// Hold is Send, but a short message may wait for the next Send or Flush to that process. It reports whether it is the first that waits.
func (m *Mesh) Hold(to int, message Message) (first bool) {
	return m.peers[to].out.add(message, readAhead)
}

// Flush sends what is held for a process.
func (m *Mesh) Flush(to int) { m.peers[to].out.flush() }

// Survive tells the launcher that this process goes on after another's death, and must not be ended for it.
func (m *Mesh) Survive() {
	m.survives.Store(true)
	if m.hub != nil {
		m.hub.out.tell(note{Survive: true})
	}
}

func (m *Mesh) status() string {
	if happened(m.started) && m.handlers.Status != nil {
		return m.handlers.Status()
	}
	return fmt.Sprintf("The job's processes have met, and %v has not yet begun to run.", m.members[m.Rank()])
}

const (
	// closeDelay is how long Close waits for a process to acknowledge its goodbye, once that is in the system's hands.
	closeDelay = 10 * time.Second
	// maxReason keeps a death within a frame.
	maxReason = 16 << 10
)

// Close delivers what was sent, and leaves the job in good order. It waits for a process that is stopped
// with messages still to take; Abort cuts that short.
func (m *Mesh) Close() {
	if !m.stop() {
		return
	}
	m.eachPeer(func(p *peer) { p.out.finish(note{Goodbye: true}) })
	m.eachPeer(func(p *peer) {
		for !p.out.idle() && !await(p.done, retryInterval) {
		}
	})
	m.awaitPeers(closeDelay)
	if m.hub != nil {
		m.hub.out.finish(note{Goodbye: true})
		await(m.hubDone, exitDelay)
	}
	m.file.remove(m.record)
	m.release()
}

// Abort leaves the job as a death. The others hear that this process "failed: " and the reason, and the exit code.
func (m *Mesh) Abort(reason string, code int) {
	if m.stop() {
		reason = strings.ToValidUTF8(reason[:min(len(reason), maxReason)], "?")
		m.file.remove(m.record)
		m.spread(&Death{Member: m.members[m.Rank()], How: "failed: " + reason, Code: code})
		m.awaitPeers(exitDelay)
		if m.hub != nil {
			await(m.hubDone, exitDelay)
		}
	}
	m.release()
}

// Sever drops every connection without a word, as the death of the process would. It is for tests.
func (m *Mesh) Sever() {
	m.stop()
	m.release()
}

// stop ends the calls to the handlers, and reports whether it was the first to.
func (m *Mesh) stop() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	first := !happened(m.closed)
	if first {
		close(m.closed)
	}
	return first
}

func (m *Mesh) eachPeer(visit func(*peer)) {
	for _, p := range m.peers {
		if p != nil && p.link != nil {
			visit(p)
		}
	}
}

// spread tells of a death. To write to the dead process would make its host discard its last messages.
func (m *Mesh) spread(d *Death) {
	if m.hub != nil {
		m.hub.out.tell(note{Death: d})
	}
	for rank, p := range m.peers {
		if p != nil && p.link != nil && rank != d.Member.Rank {
			p.out.tell(note{Death: d})
		}
	}
}

// awaitPeers lets the others hang up first. To close a socket with bytes unread would discard those not yet sent.
func (m *Mesh) awaitPeers(limit time.Duration) {
	deadline := time.Now().Add(limit)
	m.eachPeer(func(p *peer) { await(p.done, time.Until(deadline)) })
}

func (m *Mesh) release() {
	m.releasing.Do(func() {
		m.porter.close()
		m.eachPeer((*peer).hangUp)
		if m.hub != nil {
			m.hub.close()
		}
		if m.held != nil {
			_ = m.held.Close()
		}
	})
}

func (p *peer) hangUp() {
	p.close()
	if p.idle != nil {
		p.idle.close()
	}
}

func (m *Mesh) read(rank int, p *peer) {
	left, err := m.desk.receive(rank)
	if err != nil {
		m.learn(&Death{Member: m.members[rank], How: howLost(err)}, sourceOf(err))
	}
	p.hangUp()
	close(p.done)
	if left && m.listening() && m.handlers.Left != nil {
		m.handlers.Left(rank)
	}
}

// receive returns at the peer's last word, or with the error that ended its connection. After errNoMore it can go on.
func (m *Mesh) receive(rank int, p *peer) (left bool, err error) {
	for {
		kind, payload, err := p.frames.next()
		if err != nil {
			return false, err
		}
		if kind != frameNote {
			message, whole, err := p.parts.add(kind, payload)
			if err != nil {
				return false, err
			}
			if whole && m.listening() && m.handlers.Receive != nil {
				m.handlers.Receive(rank, message)
			}
			continue
		}
		switch n, err := parseNote(payload); {
		case err != nil || n.Goodbye:
			return n.Goodbye, err
		case n.Death == nil || n.Death.Member.Rank < hubRank || n.Death.Member.Rank >= len(m.members):
			return false, malformed("a note out of turn")
		case n.Death.Member.Rank == rank:
			m.learn(n.Death, firstHand)
			return false, nil
		default:
			m.learn(n.Death, hearsay)
		}
	}
}
