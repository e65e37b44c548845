package live

import (
	"sync"
	"time"
)

// A query goes from a goroutine outside the world to the world of any program, its own included. It changes nothing there.
type query struct {
	ID uint64
	// WhenIdle puts off the reply until the program is idle.
	WhenIdle bool
	Account  bool
	// Explain asks what a survey makes of its records.
	Explain *findings
}

type reply struct {
	ID      uint64
	Traffic traffic
	Account *account
	Lines   []string

	from int
}

// queries are those that await replies.
type queries struct {
	mu      sync.Mutex
	made    uint64
	waiting map[uint64]chan reply
}

func (q *queries) open(replies int) (uint64, chan reply) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.made++
	q.waiting[q.made] = make(chan reply, replies)
	return q.made, q.waiting[q.made]
}

func (q *queries) forget(id uint64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	delete(q.waiting, id)
}

func (q *queries) answer(from int, r *reply) {
	q.mu.Lock()
	defer q.mu.Unlock()
	r.from = from
	select {
	case q.waiting[r.ID] <- *r:
	default:
	}
}

// ask returns the replies of some ranks, by rank. It returns with fewer if limit comes first, one of them goes, or the job ends.
func (j *Job) ask(ranks []int, q query, limit <-chan time.Time) map[int]*reply {
	id, replies := j.queries.open(len(ranks))
	defer j.queries.forget(id)
	q.ID = id
	frame, missing := (&notice{Query: &q}).frame(), map[int]bool{}
	for _, rank := range ranks {
		if missing[rank] = true; rank == j.rank {
			j.inWorld(func() { j.hearQuery(rank, &q) })
		} else {
			j.mesh.Send(rank, frame)
		}
	}
	got := map[int]*reply{}
	for len(missing) > 0 {
		all, changed := j.roster.watch()
		for rank := range missing {
			if all[rank].gone != nil {
				return got
			}
		}
		select {
		case r := <-replies:
			if missing[r.from] {
				got[r.from] = &r
				delete(missing, r.from)
			}
		case <-changed:
		case <-limit:
			return got
		case <-j.working.Done():
			return got
		}
	}
	return got
}

func (j *Job) hearQuery(from int, q *query) {
	if q.WhenIdle {
		j.peers[from].probe, j.probed = q, true
	} else {
		j.reply(from, q)
	}
}

func (j *Job) answerProbes() {
	j.probed = false
	for rank := range j.peers {
		if q := j.peers[rank].probe; q != nil {
			j.peers[rank].probe = nil
			j.reply(rank, q)
		}
	}
}

func (j *Job) reply(to int, q *query) {
	r := &reply{ID: q.ID, Traffic: j.traffic()}
	if q.Account {
		r.Account = j.account()
	}
	if q.Explain != nil {
		r.Lines = j.explain(q.Explain)
	}
	if to == j.rank {
		j.queries.answer(to, r)
	} else {
		j.mesh.Send(to, (&notice{Reply: r}).frame())
	}
}
