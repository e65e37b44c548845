// Package mesh joins the processes of a job by TCP, carries their messages, and tells each of the others' deaths.
// Ranks count from 0 here, and from 1, as nodes do, in whatever people read.
package mesh

import (
	"fmt"
	"net"
	"sync"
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
	return fmt.Sprintf("node %d (%s, pid %d on %s)", m.Rank+1, m.Program, m.PID, m.Host)
}

// A Death is the end of a process that did not Close.
type Death struct {
	Member Member
	// How completes a sentence about the process, as "was killed by signal 9 (killed)" does.
	How string
	// Code is the exit status that stands for it, or 0 if that is not known.
	Code int
}

func (d *Death) Error() string { return d.Member.String() + " " + d.How }

// Handlers hear what happens to a Mesh, on its goroutines. They must return soon, and may call Send. Any may be nil.
type Handlers struct {
	// Receive is called for one sender's messages in order, and for different senders' at once.
	Receive func(from int, m Message)
	// Died is called once for each death, a cause before its effects, and after the last Receive from that process.
	Died func(d *Death)
	// Left is called after the last Receive from a process that has closed.
	Left func(rank int)
	// Status answers `weft status`. It has a goroutine of its own, and may take some seconds.
	Status func() string
}

// A Mesh is one process's connections to all the others. Its methods may be called from any goroutine.
type Mesh struct {
	rank     int
	members  []Member
	peers    []*peer // nil at rank
	handlers Handlers
	once     sync.Once
	closed   chan struct{}
}

type peer struct {
	conn *net.TCPConn
	out  *outbox
	done chan struct{}
}

// Rank is this process's place in Members.
func (m *Mesh) Rank() int { return m.rank }

// Members lists all the processes of the job, by rank. The caller must not change it.
func (m *Mesh) Members() []Member { return m.members }

// Start begins to call the handlers. Call it once; nothing that came earlier is lost.
func (m *Mesh) Start(h Handlers) {
	m.handlers = h
	for rank, p := range m.peers {
		if p != nil {
			go m.read(rank, p)
		}
	}
}

// Send sends a message to another process. It never blocks: what the socket cannot take waits in memory, so the
// caller bounds what it has under way. A message to a process that has gone is dropped.
func (m *Mesh) Send(to int, message Message) { m.peers[to].out.send(message) }

// Survive tells the launcher that this process goes on after another's death, and must not be ended for it.
func (m *Mesh) Survive() {}

// Close delivers what was sent, and leaves the job in good order.
func (m *Mesh) Close() { m.leave(note{Goodbye: true}) }

// Abort leaves the job as a death. The others hear that this process "failed: " and the reason, and the exit code.
func (m *Mesh) Abort(reason string, code int) {
	m.leave(note{Death: &Death{Member: m.members[m.rank], How: "failed: " + reason, Code: code}})
}

func (m *Mesh) leave(last note) {
	m.once.Do(func() {
		close(m.closed)
		for _, p := range m.peers {
			if p != nil {
				p.out.finish(last)
			}
		}
		for _, p := range m.peers {
			if p != nil {
				select {
				case <-p.done:
				case <-time.After(2 * time.Second):
				}
				_ = p.conn.Close()
			}
		}
	})
}

func (m *Mesh) read(rank int, p *peer) {
	last := m.receive(rank, p)
	_ = p.conn.Close()
	close(p.done)
	select {
	case <-m.closed:
		return
	default:
	}
	if last.Goodbye && m.handlers.Left != nil {
		m.handlers.Left(rank)
	}
	if last.Death != nil && m.handlers.Died != nil {
		m.handlers.Died(last.Death)
	}
}

func (m *Mesh) receive(rank int, p *peer) note {
	var parts assembler
	for frames := newFrameReader(p.conn); ; {
		kind, payload, err := frames.next()
		if err == nil && kind == frameNote {
			if n, err := parseNote(payload); err == nil {
				return n
			}
		}
		message, whole := Message{}, false
		if err == nil {
			message, whole, err = parts.add(kind, payload)
		}
		if err != nil {
			return note{Death: &Death{Member: m.members[rank], How: "died"}}
		}
		if whole && m.handlers.Receive != nil {
			m.handlers.Receive(rank, message)
		}
	}
}

type greeting struct{}

// Local makes a job of n members within this process, joined over loopback. It is for tests.
func Local(n int) ([]*Mesh, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	meshes, members := make([]*Mesh, n), make([]Member, n)
	for i := range meshes {
		members[i] = Member{Rank: i, Program: "test", Host: "localhost"}
		meshes[i] = &Mesh{rank: i, members: members, peers: make([]*peer, n), closed: make(chan struct{})}
		for j := range i {
			near, err := net.DialTCP("tcp", nil, listener.Addr().(*net.TCPAddr))
			if err != nil {
				return nil, err
			}
			far, err := listener.AcceptTCP()
			if err != nil {
				return nil, err
			}
			meshes[i].peers[j] = &peer{near, newOutbox(near), make(chan struct{})}
			meshes[j].peers[i] = &peer{far, newOutbox(far), make(chan struct{})}
		}
	}
	return meshes, nil
}

// Sever drops every connection without a word, as the death of the process would. It is for tests.
func (m *Mesh) Sever() {
	m.once.Do(func() {
		close(m.closed)
		for _, p := range m.peers {
			if p != nil {
				_ = p.conn.Close()
			}
		}
	})
}
