package engine

import "weft/machine/fabric"

// A Backlog makes the requests that Rank.Defer has stood in for. A schedule may begin with millions,
// which would otherwise all need their room at once.
type Backlog interface {
	// Next gives a rank's next Send or Recv, with its Envelope, Listener and Origin filled in, and a send's Message. It may return nil.
	Next(r *Rank, kind Kind) *Request
}

// Defer does what starting some standard sends, or some receives, would do at the beginning of a job with Interleave and no Observer.
// It comes before any other request of the rank, and first for the sends. Config.Backlog is asked for each when its turn is near.
func (r *Rank) Defer(kind Kind) {
	if kind == Send {
		r.moreSends = true
		r.queueDeferred()
		r.rouse()
		return
	}
	r.moreReceives = true
	r.job.world.After(0, (*earlyPosts)(r))
}

// earlyPosts is the earlyPost of all a rank's deferred receives.
type earlyPosts Rank

func (e *earlyPosts) Fire() {
	r := (*Rank)(e)
	if r.receivesPosted = !r.dead(); r.receivesPosted {
		for q := range r.matcher.posted.all {
			q.stage = posted
		}
		r.rouse()
	}
}

func (r *Rank) deferred(kind Kind) *Request {
	q := r.job.Backlog.Next(r, kind)
	if q != nil {
		q.rank, q.kind, q.mode, q.stage, q.Began = r, kind, Standard, queued, r.job.began
	}
	return q
}

// queueDeferred puts the next deferred send at the head of the rank's queue, where the last one was.
func (r *Rank) queueDeferred() {
	q := r.deferred(Send)
	if r.moreSends = q != nil; r.moreSends {
		r.own.pushFront(q, &q.link)
	}
}

// postDeferred posts the next deferred receive, or returns nil. No message can be waiting for it, since one that finds no receive has them all posted.
func (r *Rank) postDeferred() *Request {
	q := r.deferred(Recv)
	if r.moreReceives = q != nil; r.moreReceives {
		if q.Message = (fabric.Message{}); r.receivesPosted {
			q.stage = posted
		}
		r.matcher.post(q)
	}
	return q
}

// receiveFor finds the oldest receive that takes a message, or nil.
func (r *Rank) receiveFor(message key) *Request {
	q := r.matcher.receiveFor(message)
	for q == nil && r.moreReceives {
		if q = r.postDeferred(); q != nil && !q.key(q.Peer).takes(message) {
			q = nil
		}
	}
	return q
}

// EndDeferring makes all the rank's deferred requests, for a report of what it waits for.
func (r *Rank) EndDeferring() {
	for r.moreReceives {
		r.postDeferred()
	}
	var sends []*Request
	for r.moreSends {
		sends = append(sends, r.own.pop())
		r.queueDeferred()
	}
	for i := range sends {
		q := sends[len(sends)-1-i]
		r.own.pushFront(q, &q.link)
	}
}
