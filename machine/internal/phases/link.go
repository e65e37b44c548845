package phases

import (
	"slices"

	"weft/machine/units"
)

// mostUsers bounds the flows that a link remembers.
const mostUsers = 6

// A link is one hop.
type link struct {
	hop   int
	spell int // that the next four fields are of
	// sender is for the first hop of a path, and late is the last message to have lost its time here.
	sender sender
	late   lateMessage
	// slowed is what all of them have lost.
	slowed units.Time
	// queued is the time on the link of all the packets that have waited for it.
	queued units.Time

	users  []user
	latest int // of them
	// crowded is the last instant at which a flow used it that users has no room for.
	crowded units.Time
	// flowTime is the flows that cross it, summed over the picoseconds until since.
	flows    int
	flowTime float64
	since    units.Time

	// sharing is that of the last message ever to have lost its time here, and everSlowed the picoseconds that all have.
	sharing    sharing
	everSlowed float64
}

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
	for _, u := range k.users {
		if u.Flow != late && u.until > posted {
			most = max(most, u.queued)
		}
	}
	for _, u := range k.users {
		if u.Flow != late && u.until > posted && u.queued >= most/slight {
			flows = append(flows, u.Flow)
		}
	}
	k.sharing = sharing{hop: k.hop, flows: flows, others: k.crowded > posted}
}

// A user is a flow that used a link until some time, which is Never while it goes on.
type user struct {
	Flow
	until, queued units.Time
}

func (l *Ledger) link(hop int) *link {
	if hop < len(l.links) && l.links[hop] != nil && l.links[hop].spell == l.spell.serial {
		return l.links[hop]
	}
	if l.links = grown(l.links, hop); l.links[hop] == nil {
		l.links[hop] = &link{hop: hop, crowded: -1}
	}
	k := l.links[hop]
	if k.queued > 0 {
		for i := range k.users {
			k.users[i].queued = 0
		}
	}
	k.spell, k.sender, k.late, k.slowed, k.queued = l.spell.serial, sender{}, lateMessage{}, 0, 0
	return k
}

// use notes a flow, in place of the one that ended longest ago if there is no room.
func (k *link) use(f Flow, now, until, queued units.Time) {
	users := k.users
	if i := k.latest; i < len(users) && users[i].Flow == f { // most often, and quicker than the search
		users[i].until, users[i].queued = until, users[i].queued+queued
		return
	}
	oldest, ended := 0, units.Never
	for i := range users {
		if u := &users[i]; u.Flow == f {
			u.until, u.queued, k.latest = until, u.queued+queued, i
			return
		} else if u.until < ended {
			oldest, ended = i, u.until
		}
	}
	if len(users) < mostUsers {
		k.latest, k.users = len(users), append(users, user{f, until, queued})
		return
	}
	k.latest, k.crowded, users[oldest] = oldest, max(k.crowded, min(ended, now)), user{f, until, queued}
}

// sharedWith reports whether another flow has used the link after an instant.
func (k *link) sharedWith(f Flow, after units.Time) bool {
	return slices.ContainsFunc(k.users, func(u user) bool { return u.Flow != f && u.until > after })
}

// Queue says that something of a flow, which takes so long on a hop, waits for it or has crossed it by the given instant.
func (l *Ledger) Queue(hop int, f Flow, takes, until units.Time) {
	k := l.link(hop)
	k.queued = k.queued.Add(takes)
	k.use(f, l.world.Now(), until, takes)
}

// Rivals is the time on a hop, in this spell, of what Queue has been told of other flows.
func (l *Ledger) Rivals(hop int, f Flow) units.Time {
	k := l.link(hop)
	if i := slices.IndexFunc(k.users, func(u user) bool { return u.Flow == f }); i >= 0 {
		return k.queued - k.users[i].queued
	}
	return k.queued
}
