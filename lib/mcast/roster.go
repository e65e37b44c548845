package mcast

import (
	"errors"
	"slices"
)

// roster is the owner's state machine for one group.
//
// Every node that may send holds a copy of the members, so that a send goes
// straight to them and knows its count at once. A join or a leave is answered
// only when all those copies include it. Changes that come during one update
// share the next, so many nodes that join together cost few updates.
type roster struct {
	id      groupID
	nodes   int
	options GroupOptions
	send    func(to int, c control)

	subscriptions map[int]int // by node
	total         int
	members       []int     // sorted
	published     memberSet // what the senders were last told
	changed       bool
	senders       []int
	isSender      map[int]bool
	unacked       map[int]bool // the senders that have yet to confirm the update
	current, next []request    // waiting for this update, and for the one after
}

type request struct{ node, serial int }

func newRoster(id groupID, nodes int, o GroupOptions, send func(int, control)) *roster {
	return &roster{id: id, nodes: nodes, options: o, send: send, subscriptions: map[int]int{}, isSender: map[int]bool{}, unacked: map[int]bool{}}
}

func (r *roster) deliver(from int, c control) error {
	reply := control{Op: opReply, Group: r.id, Serial: c.Serial}
	switch c.Op {
	case opAttach:
		if !r.isSender[from] {
			r.isSender[from], r.senders = true, append(r.senders, from)
		}
		r.send(from, control{Op: opMembers, Group: r.id, Members: r.published, Serial: unacknowledged})
		fallthrough
	case opDescribe:
		reply.Options = &r.options
		r.send(from, reply)
	case opJoin:
		if r.total == r.options.MaxSubscriptions {
			reply.Full = true
			r.send(from, reply)
			return nil
		}
		r.count(request{from, c.Serial}, 1)
	case opLeave:
		if r.subscriptions[from] == 0 {
			return errors.New("it leaves a group that it has not joined")
		}
		r.count(request{from, c.Serial}, -1)
	case opAck:
		if !r.unacked[from] {
			return errors.New("it confirms an update of a group's members that it was not sent")
		}
		delete(r.unacked, from)
	}
	r.advance()
	return nil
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
	for len(r.unacked) == 0 && len(r.current)+len(r.next) > 0 {
		for _, q := range r.current {
			r.send(q.node, control{Op: opReply, Group: r.id, Serial: q.serial})
		}
		r.current, r.next = r.next, nil
		if r.changed {
			r.published, r.changed = packMembers(r.members, r.nodes), false
			for _, sender := range r.senders {
				r.unacked[sender] = true
				r.send(sender, control{Op: opMembers, Group: r.id, Members: r.published})
			}
		}
	}
}
