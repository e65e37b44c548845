package engine

import (
	"fmt"
	"slices"

	"weft/machine/sim"
	"weft/machine/units"
)

// A schedule search tries a wildcard's other matches by holding back the message that it would take, with all that
// follow from the same sender. That is always legal, as MPI does not say how long a message takes. A hold ends when
// the wildcard has found another message, or when it seems that none will come.
type holds struct {
	held   []*hold
	review sim.Event
	job    *Job
	// reviews counts those since the job last let a hold go, when it had taken so many steps.
	reviews int
	steps   int64
}

type hold struct {
	wildcard *Request
	packets  []*packet
}

// The job is looked at after firstReview, and then after twice as long each time. A program may keep
// busy until the held message comes, so a hold also ends after so many reviews, or so many steps for each rank.
const (
	firstReview = units.Microsecond
	maxReviews  = 24
	maxSteps    = 2000
)

func (h *hold) covers(p *packet) bool {
	first := h.packets[0]
	return first.to == p.to && first.key.as(anyTag) == p.key.as(anyTag)
}

// joins adds a message to the hold on those before it, if there is one.
func (hs *holds) joins(p *packet) bool {
	for _, h := range hs.held {
		if h.covers(p) {
			h.packets = append(h.packets, p)
			return true
		}
	}
	return false
}

// passesOver asks the search whether a receive or a probe lets a message go by, and if so holds it.
func (hs *holds) passesOver(q *Request, p *packet) bool {
	r := q.rank
	if q.Peer != Any || q.Comm.size < 2 || p.forced || q.kind == Probe && r.hasShown(p.key.as(anyTag)) {
		return false
	}
	choice := sim.Choice{Kind: sim.AltInput, Options: 2, Describe: func(option int) string {
		if option == 0 {
			return "it takes that message"
		}
		return fmt.Sprintf("%v's wildcard%s passes over %s", r, place(" at ", q.Cookie), p.describe())
	}}
	if r.job.world.Choose(choice) == 0 {
		return false
	}
	h, sender := &hold{wildcard: q}, p.key.as(anyTag)
	if p.link.next == nil { // it has just arrived
		h.packets = []*packet{p}
	} else {
		for other := range r.matcher.unexpected.all {
			if other == p || len(h.packets) > 0 && sender.takes(other.key) {
				h.packets = append(h.packets, other)
			}
		}
		for _, other := range h.packets {
			r.matcher.take(other)
		}
	}
	// An earlier hold on the same sender has its later messages.
	if i := slices.IndexFunc(hs.held, func(earlier *hold) bool { return earlier.covers(p) }); i >= 0 {
		h.packets = append(h.packets, hs.held[i].packets...)
		hs.held = slices.Delete(hs.held, i, i+1)
	}
	if hs.held = append(hs.held, h); !hs.review.Pending() {
		hs.job = r.job
		hs.review.Init(sim.MaxRank, hs)
		hs.restart()
	}
	return true
}

// hasShown reports whether a probe has seen a message that is still there. No later probe may then find none.
func (r *Rank) hasShown(sender key) bool {
	for p := range r.matcher.unexpected.all {
		if p.shown && sender.takes(p.key) {
			return true
		}
	}
	return false
}

// EndHolds gives the rank, for good, the messages that a search holds back from it, and reports whether there were any.
// It is for a program that is about to give up on a receive, which must not happen for want of a message that has come.
func (r *Rank) EndHolds() (ended bool) {
	for _, h := range r.job.holds.held {
		for _, p := range h.packets {
			if p.to == r {
				p.forced, ended = true, true
			}
		}
	}
	if ended {
		r.job.holds.releaseAt(r)
	}
	return ended
}

func (hs *holds) restart() {
	hs.reviews, hs.steps = 0, hs.job.steps
	hs.job.world.Schedule(&hs.review, hs.job.world.In(firstReview))
}

// Fire reviews the holds, and lets the oldest go if nothing else is likely to happen.
func (hs *holds) Fire() {
	j := hs.job
	if hs.reviews++; hs.reviews < maxReviews && j.steps-hs.steps < maxSteps*int64(len(j.ranks)) && j.stirring() {
		j.world.Schedule(&hs.review, j.world.In(firstReview<<hs.reviews))
		return
	}
	oldest := hs.held[0]
	oldest.packets[0].forced = true
	if hs.release(func(h *hold) bool { return h == oldest }); len(hs.held) > 0 {
		hs.restart()
	}
}

func (j *Job) stirring() bool {
	for i := range j.ranks {
		if r := &j.ranks[i]; !r.dead() && (r.state != idle || r.away) {
			return true
		}
	}
	return j.inFlight > 0
}

func (hs *holds) releaseFor(q *Request) { hs.release(func(h *hold) bool { return h.wildcard == q }) }

func (hs *holds) releaseAt(r *Rank) { hs.release(func(h *hold) bool { return h.packets[0].to == r }) }

// release puts held messages back, ahead of their rank's other arrivals and already paid for.
func (hs *holds) release(wanted func(*hold) bool) {
	for _, h := range slices.Backward(hs.held) {
		if !wanted(h) {
			continue
		}
		r := h.packets[0].to
		// A later message that the rank is paying for just now must not overtake them.
		if p := r.taking; p != nil && p.unmatched() && h.covers(p) {
			r.taking, h.packets = h.packets[0], append(h.packets[1:], p)
		}
		for _, p := range slices.Backward(h.packets) {
			p.receiveCost = 0
			r.arrivals.pushFront(p, &p.link)
		}
		r.rouse()
	}
	if hs.held = slices.DeleteFunc(hs.held, func(h *hold) bool { return h.packets[0].link.next != nil }); len(hs.held) == 0 && hs.job != nil {
		hs.job.world.Cancel(&hs.review)
	}
}
