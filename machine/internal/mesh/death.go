package mesh

import (
	"errors"
	"io"
	"syscall"
	"time"
)

// A Death is the end of a process that did not Close.
type Death struct {
	Member Member
	// How completes a sentence about the process, as "was killed by signal 9 (killed)" does.
	How string
	// Code is the exit status that stands for it, or 0 if that is not known.
	Code int
}

func (d *Death) Error() string { return d.Member.String() + " " + d.How }

// A source is how a process came to know of a death.
type source int

const (
	// hearsay is another process's word, or a closed connection, which all the others will see for themselves.
	hearsay source = iota
	// witnessed is a broken connection that only this process may have seen.
	witnessed
	// firstHand is the word of the process itself, or of the launcher.
	firstHand
)

func sourceOf(err error) source {
	if errors.Is(err, errMalformed) || unreachable(err) {
		return witnessed
	}
	return hearsay
}

func unreachable(err error) bool {
	return errors.Is(err, syscall.ETIMEDOUT) || errors.Is(err, syscall.EHOSTUNREACH) || errors.Is(err, syscall.ENETUNREACH)
}

// howLost says what the error that ended a connection means for the process at its other end.
func howLost(err error) string {
	switch {
	case errors.Is(err, errMalformed):
		return "was dropped, because it sent " + err.Error()
	case unreachable(err):
		return "cannot be reached: its host or the network is down"
	}
	return "died"
}

// A notice is a death that waits to be announced.
type notice struct {
	death *Death
	// explained is closed when no better account is to be expected.
	explained chan struct{}
	deadline  time.Time
}

const (
	// lastWordsDelay is how long a dead process's connection may stay open, as when a child has inherited it.
	lastWordsDelay = 2 * time.Second
	// accountDelay is how long the launcher has to say how a process ended.
	accountDelay = 2*exitDelay + time.Second
)

// learn queues a death, or improves the account of one that is queued. The first death is passed on before this process
// can act on it, so whoever sees this one leave has heard why.
func (m *Mesh) learn(d *Death, from source) {
	m.mu.Lock()
	defer m.mu.Unlock()
	rank := d.Member.Rank
	if rank == m.Rank() || happened(m.closed) {
		return
	}
	n := m.notices[rank]
	if n == nil {
		if len(m.notices) == 0 || from == witnessed {
			m.spread(d)
		}
		n = &notice{death: d, explained: make(chan struct{}), deadline: time.Now().Add(accountDelay)}
		m.notices[rank] = n
		m.pending <- n
		if rank != hubRank {
			_ = m.peers[rank].socket.SetReadDeadline(time.Now().Add(lastWordsDelay))
		}
	}
	if (from == firstHand || m.hub == nil || rank == hubRank) && !happened(n.explained) {
		n.death = d
		close(n.explained)
	}
}

// announce calls Died, in the order in which the deaths became known.
func (m *Mesh) announce() {
	for {
		var n *notice
		select {
		case n = <-m.pending:
		case <-m.closed:
			return
		}
		select {
		case <-n.explained:
		case <-m.hubDone:
		case <-time.After(time.Until(n.deadline)):
		}
		m.mu.Lock()
		d := n.death
		m.mu.Unlock()
		if d.Member.Rank != hubRank {
			<-m.peers[d.Member.Rank].done
		}
		if !m.survives.Load() {
			m.file.remove(m.record) // now, since the job is over and this process may be ended at any moment
		}
		if m.listening() && m.handlers.Died != nil {
			m.handlers.Died(d)
		}
	}
}

func (m *Mesh) hearLauncher() {
	defer close(m.hubDone)
	for {
		n, err := m.hub.frames.nextNote()
		if err != nil {
			m.learn(m.hubDeath(err), firstHand)
			return
		}
		if n.Death != nil && n.Death.Member.Rank >= 0 && n.Death.Member.Rank < len(m.members) {
			m.learn(n.Death, firstHand)
		}
	}
}

// watchHost waits for the idle link to fail. If it is merely closed, the other link tells why.
func (m *Mesh) watchHost(rank int, p *peer) {
	if _, err := io.Copy(io.Discard, p.idle.conn); unreachable(err) {
		m.learn(&Death{Member: m.members[rank], How: howLost(err)}, witnessed)
		p.close()
	}
}
