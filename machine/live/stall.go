package live

import (
	"fmt"
	"slices"
	"time"

	"weft/machine/sim"
)

// A job is stalled when every program is idle and no frame is on its way. The first living program asks all of them twice,
// and each answers when it is idle. Only a frame ends idleness. So if neither wave finds a frame that has been sent and not
// received, and no count changes between them, the job was stalled as the first wave ended. No clock takes part in that proof.

// The first living program looks at itself this often, and less often while the others work without it.
const (
	shortestLook = 25 * time.Millisecond
	longestLook  = time.Second
)

// traffic counts the frames between one program and those that it takes to be alive.
type traffic struct {
	Sent, Received uint64
	Dead           []int
}

func (t traffic) equal(other traffic) bool {
	return t.Sent == other.Sent && t.Received == other.Received && slices.Equal(t.Dead, other.Dead)
}

func (j *Job) traffic() (t traffic) {
	for rank, p := range j.peers {
		if p.dead {
			t.Dead = append(t.Dead, rank)
		} else {
			t.Sent += p.sent
			t.Received += p.received
		}
	}
	return t
}

func living(all []standing) (alive, gone []int) {
	for rank, s := range all {
		if s.gone == nil {
			alive = append(alive, rank)
		} else {
			gone = append(gone, rank)
		}
	}
	return alive, gone
}

func (j *Job) watchForStalls() {
	var before traffic
	for pause := shortestLook; ; {
		all, changed := j.roster.watch()
		alive, gone := living(all)
		var look <-chan time.Time
		if alive[0] == j.rank {
			look = time.After(pause)
		}
		select {
		case <-j.working.Done():
			return
		case <-changed:
			continue
		case <-look:
		}
		own := j.ask([]int{j.rank}, query{WhenIdle: true}, nil)[j.rank]
		switch {
		case own == nil:
		case own.Traffic.equal(before):
			j.lookForStall(alive, gone)
			pause = min(pause+pause/2, longestLook)
		default:
			before, pause = own.Traffic, shortestLook
		}
	}
}

func (j *Job) lookForStall(alive, gone []int) {
	first := j.ask(alive, query{WhenIdle: true}, nil)
	var sent, received uint64
	for _, rank := range alive {
		r := first[rank]
		if r == nil || !slices.Equal(r.Traffic.Dead, gone) {
			return
		}
		sent, received = sent+r.Traffic.Sent, received+r.Traffic.Received
	}
	if sent != received {
		return
	}
	second := j.ask(alive, query{WhenIdle: true, Account: true}, nil)
	for _, rank := range alive {
		if r := second[rank]; r == nil || r.Account == nil || !r.Traffic.equal(first[rank].Traffic) {
			return
		}
	}
	own := second[j.rank]
	report := fmt.Sprintf("deadlock at %v%s", own.Account.Now.Roughly(), j.report(second, 0))
	done := make(chan struct{})
	j.inWorld(func() {
		defer close(done)
		// A run's time may have run out meanwhile. Otherwise the verdict now goes ahead of whatever would end that run.
		if j.traffic().equal(own.Traffic) && j.collectives.at == own.Account.At && !j.outside {
			j.tell(0, j.size, notice{Verdict: &report})
			j.hearVerdict(report)
		}
	})
	select {
	case <-done:
	case <-j.working.Done():
	}
}

func (j *Job) hearVerdict(report string) {
	c := &j.collectives
	j.heard = &sim.Deadlock{Report: report}
	if c.at = (step{Stalls: c.at.Stalls + 1}); c.what != "" {
		c.err = j.heard
		c.waiter.WakeAll()
	}
	j.world.Fail(j.heard)
}
