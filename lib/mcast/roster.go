package mcast

import "slices"

// The kinds of control message.
const (
	opAttach   = iota // to the owner: send me the members, now and whenever they change
	opDescribe        // to the owner: tell me of the group, which I will only listen to
	opJoin            // to the owner: one more subscription
	opLeave           // to the owner: one fewer
	opAck             // to the owner: I have the new members
	opMembers         // to a sender: the new members
	opReply           // to whoever asked
)

// groupID is the owner, counted from 0, and its own number for the group.
type groupID struct{ owner, index int }

// control is a message about membership. members is never changed once sent.
type control struct {
	op      int
	group   groupID
	serial  int // of the request
	full    bool
	members []int
	options GroupOptions
}

// roster is the owner's state machine for one group.
//
// Every node that may send holds a copy of the members, so that a send goes
// straight to them and knows its count at once. A join or a leave is answered
// only when all those copies include it. Changes that come during one update
// share the next, so many nodes that join together cost few updates.
type roster struct {
	id      groupID
	options GroupOptions
	send    func(to int, c control)

	subscriptions map[int]int // by node
	total         int
	members       []int // sorted
	published     []int // what the senders were last told
	changed       bool
	senders       []int
	isSender      map[int]bool
	unacked       int
	current, next []request // waiting for this update, and for the one after
}

type request struct{ node, serial int }

func newRoster(id groupID, o GroupOptions, send func(int, control)) *roster {
	return &roster{id: id, options: o, send: send, subscriptions: map[int]int{}, isSender: map[int]bool{}}
}

func (r *roster) deliver(from int, c control) {
	reply := control{op: opReply, group: r.id, serial: c.serial}
	switch c.op {
	case opAttach:
		if !r.isSender[from] {
			r.isSender[from], r.senders = true, append(r.senders, from)
		}
		r.send(from, control{op: opMembers, group: r.id, members: r.published, serial: unacknowledged})
		fallthrough
	case opDescribe:
		reply.options = r.options
		r.send(from, reply)
	case opJoin:
		if r.total == r.options.MaxSubscriptions {
			reply.full = true
			r.send(from, reply)
			return
		}
		r.count(request{from, c.serial}, 1)
	case opLeave:
		r.count(request{from, c.serial}, -1)
	case opAck:
		r.unacked--
	}
	r.advance()
}

// unacknowledged is the serial of a first copy of the members, for which no request waits.
const unacknowledged = -1

func (r *roster) count(q request, change int) {
	r.total += change
	r.subscriptions[q.node] += change
	switch i, member := slices.BinarySearch(r.members, q.node); {
	case r.subscriptions[q.node] == 0:
		r.members, r.changed = slices.Delete(r.members, i, i+1), true
	case !member:
		r.members, r.changed = slices.Insert(r.members, i, q.node), true
	}
	r.next = append(r.next, q)
}

// advance answers the requests that every sender now knows of, and starts the next update.
func (r *roster) advance() {
	for r.unacked == 0 && len(r.current)+len(r.next) > 0 {
		for _, q := range r.current {
			r.send(q.node, control{op: opReply, group: r.id, serial: q.serial})
		}
		r.current, r.next = r.next, nil
		if r.changed {
			r.published, r.changed, r.unacked = slices.Clone(r.members), false, len(r.senders)
			for _, sender := range r.senders {
				r.send(sender, control{op: opMembers, group: r.id, members: r.published})
			}
		}
	}
}
