package engine

import (
	"fmt"
	"strconv"

	"weft/lib/mpi/internal/critical"
)

// place is a cookie as a place in a script or a trace, after some words, or "".
func place(words string, cookie any) string {
	text, _ := cookie.(string)
	if s, ok := cookie.(fmt.Stringer); ok {
		text = s.String()
	}
	if text == "" {
		return ""
	}
	return words + text
}

func tagWords(tag int, collective bool) string {
	switch {
	case collective:
		return "in a collective"
	case tag == Any:
		return "with any tag"
	}
	return "with tag " + strconv.Itoa(tag)
}

// WaitingFor completes "waits for ...", so a request is a sim.Reason.
func (q *Request) WaitingFor() string {
	switch q.kind {
	case Compute:
		return "its computation"
	case Poll:
		return "the messages that have arrived to be taken up"
	case Send:
		return q.describeSend()
	}
	from := "any rank"
	if q.Peer != Any {
		from = q.Comm.Describe(q.Peer)
	} else if q.Comm.members != nil {
		from += " of " + q.Comm.name
	}
	if q.stage == crossing {
		return fmt.Sprintf("the %v that it has asked %s for, %s", q.Message.Size(), from, tagWords(q.Tag, q.Collective))
	}
	return fmt.Sprintf("a message from %s %s", from, tagWords(q.Tag, q.Collective))
}

func (q *Request) describeSend() string {
	to, what := q.Comm.Describe(q.Peer), fmt.Sprintf("its %v %s", q.Message.Size(), tagWords(q.Tag, q.Collective))
	limit := q.rank.job.eagerLimit(q.rank.node, q.Comm.Rank(q.Peer).node)
	switch {
	case q.stage != announced:
		return fmt.Sprintf("%s to go to %s", what, to)
	case q.mode == Synchronous:
		return fmt.Sprintf("%s to receive %s (a synchronous send)", to, what)
	}
	return fmt.Sprintf("%s to receive %s (over the eager limit of %v)", to, what, limit)
}

// Blocker is the one rank that a pending request waits for, or nil.
func (q *Request) Blocker() *Rank {
	if q.stage < posted || q.Peer == Any {
		return nil
	}
	return q.Comm.Rank(q.Peer)
}

func (p *packet) describe() string {
	return fmt.Sprintf("a message of %v from %s %s%s", p.message.Size(), p.comm.Describe(int(p.key.source)),
		tagWords(p.key.tag, p.key.context != p.comm.context), place(", sent at ", p.cause.Cookie))
}

// A Stray is a message that has reached a rank, and that no receive has taken.
type Stray struct {
	To     *Rank
	Origin critical.Place
	packet *packet
}

func (s Stray) String() string { return s.packet.describe() }

// Strays lists them, rank by rank.
func (j *Job) Strays(yield func(Stray) bool) {
	for i := range j.ranks {
		r := &j.ranks[i]
		for _, l := range [...]*list[packet]{&r.matcher.unexpected, &r.arrivals} {
			for p := range l.all {
				if (p.step == eager || p.step == synchronous || p.step == offer) && !yield(Stray{r, p.origin, p}) {
					return
				}
			}
		}
	}
}

// Unreceived describes the Strays in so many lines at most. It also counts them all.
func (j *Job) Unreceived(most int) (lines []string, count int) {
	for s := range j.Strays {
		if count++; count <= most {
			lines = append(lines, fmt.Sprintf("%v has not received %v", s.To, s))
		}
	}
	return lines, count
}

// InFlight counts the job's messages, handshakes included, that have set off and not arrived, and those that a fault has destroyed.
func (j *Job) InFlight() (moving, lost int64) { return j.inFlight, j.lost }
