package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"weft/lib/mpi/internal/critical"
	"weft/machine/fabric"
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

// Hindered reports whether the machine is keeping some message from its rank. Ranks may then wait for each other through no fault of their own.
func (j *Job) Hindered() bool { return j.inFlight > 0 || j.lost }

func (p *packet) describe() string {
	return fmt.Sprintf("a message of %v from %s %s%s", p.message.Size(), p.comm.Describe(int(p.key.source)),
		p.tagWords(), place(", sent at ", p.cookie))
}

// Contents is what a breakpoint sees of the packet's present step. Package fabric finds it by its shape.
func (p *packet) Contents() fabric.Message {
	if p.carriesData() {
		return p.message
	}
	return fabric.Message{}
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

// Unreceived describes, in so many lines at most, the messages that have been sent and that no receive has taken,
// and the handshakes that a fault has cut short. It also counts them all.
func (j *Job) Unreceived(most int) (lines []string, count int) {
	var left []*packet
	for _, slab := range j.slabs {
		for i := range slab {
			if p := &slab[i]; p.unmatched() && !p.parked || p.lost {
				left = append(left, p)
			}
		}
	}
	slices.SortStableFunc(left, func(a, b *packet) int {
		return cmp.Or(cmp.Compare(a.to.index, b.to.index), cmp.Compare(a.setOff, b.setOff), cmp.Compare(a.from.index, b.from.index), cmp.Compare(a.key.tag, b.key.tag))
	})
	for _, p := range left[:min(len(left), most)] {
		switch {
		case !p.unmatched():
			lines = append(lines, fmt.Sprintf("a fault has destroyed part of an exchange between %v and %v %s", p.from, p.to, p.tagWords()))
		case p.lost:
			lines = append(lines, fmt.Sprintf("a fault has destroyed %s, on its way to %v", p.describe(), p.to))
		case !p.landed:
			lines = append(lines, fmt.Sprintf("%v has yet to be reached by %s", p.to, p.describe()))
		default:
			lines = append(lines, fmt.Sprintf("%v has not received %s", p.to, p.describe()))
		}
	}
	return lines, len(left)
}

func (p *packet) tagWords() string { return tagWords(p.key.tag, p.key.context != p.comm.context) }
