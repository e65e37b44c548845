package phases

import (
	"slices"

	"weft/machine/units"
)

// mostUsers bounds the flows that a link remembers.
const mostUsers = 6

// A link is one hop. What every flow touches comes first, to fill few cache lines.
type link struct {
	// users are the flows that used it last, each until some time, which is Never while it goes on and -1 for a vacant place.
	users [mostUsers]Flow
	until [mostUsers]units.Time
	// crowded is the last instant at which a flow used it that users has no room for.
	crowded units.Time
	// flowTime is the flows that cross it, summed over the picoseconds until since.
	flowTime float64
	since    units.Time
	flows    int32
	latest   uint8 // the user that Queue last heard of

	spell int // that the next five fields are of
	// queued is the time on the link of all the packets that have waited for it, and queuedBy that of each user's.
	queued   units.Time
	queuedBy [mostUsers]units.Time
	// sender is for the first hop of a path, and late is the last message to have lost its time here.
	sender sender
	late   lateMessage
	// slowed is what all of them have lost.
	slowed units.Time

	// sharing is that of the last message ever to have lost its time here, and everSlowed the picoseconds that all have.
	sharing    sharing
	everSlowed float64
}

func (k *link) hop() int { return k.sharing.hop }

type lateMessage struct{ arrived, lost units.Time }

// A sharing is a late flow, and then those that used a link while its message was under way.
type sharing struct {
	hop    int
	flows  []Flow
	others bool
	lost   units.Time
}

func (s sharing) clone() sharing {
	s.flows = slices.Clone(s.flows)
	return s
}

func (k *link) noteSharing(late Flow, posted units.Time) {
	const slight = 16 // times less than the greatest user, as a barrier's messages are
	flows, most := append(k.sharing.flows[:0], late), units.Time(0)
	for i, user := range &k.users {
		if user != late && k.until[i] > posted {
			most = max(most, k.queuedBy[i])
		}
	}
	for i, user := range &k.users {
		if user != late && k.until[i] > posted && k.queuedBy[i] >= most/slight {
			flows = append(flows, user)
		}
	}
	k.sharing = sharing{hop: k.hop(), flows: flows, others: k.crowded > posted}
}

// link finds a hop's record, with nothing in it that is of an earlier spell.
func (l *Ledger) link(hop int) *link {
	if hop < len(l.links) {
		if k := l.links[hop]; k != nil && k.spell == l.spell.serial {
			return k
		}
	}
	return l.renewLink(hop)
}

func (l *Ledger) renewLink(hop int) *link {
	if l.links = grown(l.links, hop); l.links[hop] == nil {
		k := &link{sharing: sharing{hop: hop}, crowded: -1}
		for i := range mostUsers {
			k.users[i], k.until[i] = Flow{-1, -1}, -1
		}
		l.links[hop] = k
	}
	k := l.links[hop]
	if k.queued > 0 {
		k.queuedBy = [mostUsers]units.Time{}
	}
	k.spell, k.sender, k.late, k.slowed, k.queued = l.spell.serial, sender{}, lateMessage{}, 0, 0
	return k
}

// find is a flow's place among the users, or -1.
func (k *link) find(f Flow) int {
	switch u := &k.users; f { // a loop takes twice the instructions
	case u[0]:
		return 0
	case u[1]:
		return 1
	case u[2]:
		return 2
	case u[3]:
		return 3
	case u[4]:
		return 4
	case u[5]:
		return 5
	}
	return -1
}

// admit gives a flow the place of the user that ended longest ago.
func (k *link) admit(f Flow, now units.Time) int {
	oldest, ended := 0, k.until[0]
	for i := 1; i < mostUsers; i++ {
		if k.until[i] < ended {
			oldest, ended = i, k.until[i]
		}
	}
	k.users[oldest], k.crowded = f, max(k.crowded, min(ended, now))
	return oldest
}

// sharedWith reports whether another flow has used the link after an instant.
func (k *link) sharedWith(f Flow, after units.Time) bool {
	for i, user := range &k.users {
		if user != f && k.until[i] > after {
			return true
		}
	}
	return false
}

// Queue says that something of a flow, which takes so long on a hop, waits for it or has crossed it by the given instant.
// A network has either queues or Trips.
func (l *Ledger) Queue(hop int, f Flow, takes, until units.Time) {
	k := l.link(hop)
	i := int(k.latest)
	if k.users[i] != f { // which is seldom so, and quicker than the search
		if i = k.find(f); i < 0 {
			i = k.admit(f, l.world.Now())
			k.queuedBy[i] = 0
		}
		k.latest = uint8(i)
	}
	k.queued, k.queuedBy[i], k.until[i] = k.queued.Add(takes), k.queuedBy[i]+takes, until
}

// Rivals is the time on a hop, in this spell, of what Queue has been told of other flows.
func (l *Ledger) Rivals(hop int, f Flow) units.Time {
	k := l.link(hop)
	if i := k.find(f); i >= 0 {
		return k.queued - k.queuedBy[i]
	}
	return k.queued
}
