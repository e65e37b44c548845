package tm

import (
	"errors"
	"fmt"
)

// Channel tells TM-Kit who can reach whom. It carries no messages itself. A
// Channel belongs to the node that created or found it, and its calls are
// local: a change counts from the next transaction that this node answers.
type Channel[T any] struct {
	owner *protocol[T]
	name  string
	since int // no earlier transaction can have known of the channel
	link  link[T]

	promised link[T] // as it stood at this node's last answer
}

// link is one node's relation to one channel.
type link[T any] struct {
	channel    int
	subscribes bool
	asOf       optional[T] // set while the node publishes
	lookahead  optional[T]
	connection optional[T]
}

type optional[T any] struct {
	value T
	set   bool
}

// times returns how many time values the link puts on the wire.
func (l link[T]) times() int {
	n := 0
	for _, set := range [...]bool{l.asOf.set, l.lookahead.set, l.connection.set} {
		if set {
			n++
		}
	}
	return n
}

// channels are the channels that one node knows.
type channels[T any] struct {
	known  []*Channel[T]
	byName map[string]*Channel[T]
	beyond int         // one more than the last transaction answered
	floor  optional[T] // the least of the last minimum and the stamps received since
}

// channel returns this node's handle, which is the same each time.
func (p *protocol[T]) channel(name string, id, since int) *Channel[T] {
	cs := &p.channels
	if cs.byName == nil {
		cs.byName = map[string]*Channel[T]{}
	}
	if cs.byName[name] == nil {
		c := &Channel[T]{owner: p, name: name, since: since, link: link[T]{channel: id}}
		cs.byName[name], cs.known = c, append(cs.known, c)
	}
	return cs.byName[name]
}

// promise returns the links to send with an answer, and remembers them.
func (cs *channels[T]) promise(transaction int, minimum T) []link[T] {
	cs.beyond, cs.floor = max(cs.beyond, transaction+1), optional[T]{minimum, true}
	var links []link[T]
	for _, c := range cs.known {
		c.promised = c.link
		if c.link.subscribes || c.link.asOf.set || c.link.connection.set {
			links = append(links, c.link)
		}
	}
	return links
}

func (cs *channels[T]) lowerFloor(times *Times[T], stamp T) {
	if cs.floor.set && len(cs.known) > 0 {
		cs.floor.value = times.min(cs.floor.value, stamp)
	}
}

// opens returns the earliest time at which a node that acts at time t or later
// can send on the channel, if it can at all.
func (l link[T]) opens(times *Times[T], t T) optional[T] {
	var open optional[T]
	if l.asOf.set {
		open = optional[T]{times.max(t, l.asOf.value), true}
	}
	if l.connection.set {
		connected := times.Add(t, l.connection.value)
		if !open.set || times.Less(connected, open.value) {
			open = optional[T]{connected, true}
		}
	}
	return open
}

// Name returns the channel's name.
func (c *Channel[T]) Name() string { return c.name }

// Publish declares that this node may send on the channel from logical time
// asOf. It is an error if that could undercut a bound already given out.
func (c *Channel[T]) Publish(asOf T) error {
	times, cs := &c.owner.times, &c.owner.channels
	if cs.beyond > c.since {
		open := c.promised.opens(times, cs.floor.value)
		if !open.set {
			return fmt.Errorf("cannot publish on %q now: this node has answered an LBTS transaction as one that "+
				"cannot reach it; set a connection lookahead beforehand to keep the right to publish", c.name)
		}
		if times.Less(times.max(asOf, cs.floor.value), open.value) {
			return fmt.Errorf("cannot publish on %q as of %v: this node has promised not to before %v",
				c.name, times.show(asOf), times.show(open.value))
		}
	}
	c.link.asOf = optional[T]{asOf, true}
	return nil
}

// Unpublish declares that this node no longer sends on the channel.
func (c *Channel[T]) Unpublish() { c.link.asOf = optional[T]{} }

// Subscribe declares that this node receives from the channel.
func (c *Channel[T]) Subscribe() { c.link.subscribes = true }

// Unsubscribe declares that this node no longer receives from the channel.
func (c *Channel[T]) Unsubscribe() { c.link.subscribes = false }

// SetLookahead declares how far ahead of its own time this node stamps what it
// sends on the channel. It is zero at first.
func (c *Channel[T]) SetLookahead(lookahead T) error { return c.set(&c.link.lookahead, lookahead) }

// SetConnectionLookahead declares how far ahead of its own time this node may
// begin to publish. Without one, a node that does not publish holds nobody back.
func (c *Channel[T]) SetConnectionLookahead(lookahead T) error {
	return c.set(&c.link.connection, lookahead)
}

func (c *Channel[T]) set(field *optional[T], lookahead T) error {
	times := &c.owner.times
	if times.Add == nil {
		return errors.New("a lookahead needs a time type with an add function")
	}
	if times.Less(times.Add(lookahead, lookahead), lookahead) {
		return fmt.Errorf("a lookahead cannot be negative, got %v", times.show(lookahead))
	}
	*field = optional[T]{lookahead, true}
	return nil
}
