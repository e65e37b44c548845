package mcast

import (
	"errors"
	"fmt"
	"slices"

	"weft/lib/fm"
	"weft/lib/internal/wire"
	"weft/machine/fabric"
	"weft/machine/sim"
)

// Delivery is a message at a node. All the node's subscribers share it.
type Delivery struct {
	Group *Group
	From  *fabric.Node
	// Rank is the sender's place in fm.Endpoint.Nodes.
	Rank    int
	Message fabric.Message
	Kind    int32
	// Place is what the where-procedure gave, or nil if the group has none.
	Place any
}

// Handler takes a delivery. It may send, but not wait for messages.
type Handler func(*Delivery) error

// Where says where a message goes, or returns nil to discard it. If the place
// has a method Store(fabric.Message) error, as an mb.Buffer has, the message is stored there.
type Where func(*Delivery) (place any, err error)

// Counters are one node's totals. Each copy that reaches the node is in one of all but the first.
type Counters struct {
	Sent         int `doc:"Copies sent."`
	Delivered    int `doc:"Copies given to subscribers."`
	Unsubscribed int `doc:"Copies that found no subscription left."`
	NoPlace      int `doc:"Copies refused by the where-procedure."`
	Overrun      int `doc:"Best-effort copies that found the backlog full."`
	Lost         int `doc:"Best-effort copies lost by chance."`
}

// receiver is the part of a Kit that hands messages to subscribers.
type receiver struct {
	counters      Counters
	queue         sim.FIFO[*Delivery]
	discard       Handler
	number, count int // of the handlers of the message in hand
}

// Counters returns this node's totals.
func (k *Kit) Counters() Counters { return k.counters }

// OnDiscard sets a handler for messages that find no subscription or no place.
// A user of TM-Kit needs it, since their senders have counted them.
func (k *Kit) OnDiscard(discard Handler) { k.discard = discard }

// Next takes the oldest message of all this node's queued subscriptions, or returns nil.
func (k *Kit) Next() *Delivery {
	if k.queue.Len() == 0 {
		return nil
	}
	return k.queue.Pop()
}

// HandlerNumber says that the running handler is the number-th, from 1, of count for its message.
func (k *Kit) HandlerNumber() (number, count int, err error) {
	if k.number == 0 {
		return 0, 0, errors.New("no message handler is running")
	}
	return k.number, k.count, nil
}

func (k *Kit) arriveData(m *fm.Message) bool {
	header, err := decodeDataHeader(m.Body.Data)
	switch g := k.groups[header.group]; {
	case err != nil:
		wire.Refuse(k.endpoint.Node(), m.From, err)
	case g == nil:
		k.counters.Unsubscribed++
	case g.options.Loss > 0 && k.draw() < g.options.Loss:
		k.counters.Lost++
	case g.options.BestEffort && g.backlog == g.options.Backlog:
		k.counters.Overrun++
	default:
		g.backlog++
		return true
	}
	return false
}

func (k *Kit) draw() float64 {
	node := k.endpoint.Node()
	return node.Machine.World().Random(node.Name + ".mcast").Float64()
}

func (k *Kit) extractData(m *fm.Message) error {
	header, _ := decodeDataHeader(m.Body.Data) // arriveData has checked it
	g := k.groups[header.group]
	g.backlog--
	d := &Delivery{Group: g, From: m.From, Rank: m.Rank, Message: m.Body, Kind: header.kind}
	d.Message.Data = m.Body.Data[dataHeaderSize:]
	if len(g.subscriptions) == 0 {
		return k.drop(d, &k.counters.Unsubscribed)
	}
	if g.where != nil {
		if err := place(d); err != nil {
			return err
		} else if d.Place == nil {
			return k.drop(d, &k.counters.NoPlace)
		}
	}
	k.counters.Delivered++
	if err := k.runHandlers(d); err != nil || g.end == nil {
		return err
	}
	return g.end(d)
}

func place(d *Delivery) (err error) {
	if d.Place, err = d.Group.where(d); err != nil {
		return err
	}
	if buffer, ok := d.Place.(interface{ Store(fabric.Message) error }); ok {
		if err := buffer.Store(d.Message); err != nil {
			return fmt.Errorf("the where-procedure of group %q: %w", d.Group.name, err)
		}
	}
	return nil
}

func (k *Kit) drop(d *Delivery, counter *int) error {
	*counter++
	if k.discard == nil {
		return nil
	}
	return k.discard(d)
}

func (k *Kit) runHandlers(d *Delivery) error {
	subscriptions := d.Group.subscriptions
	k.count = 0
	for _, s := range subscriptions {
		if s.handler != nil {
			k.count++
		}
	}
	if slices.ContainsFunc(subscriptions, func(s *Subscription) bool { return s.handler == nil }) {
		k.queue.Push(d)
	}
	defer func() { k.number = 0 }()
	for _, s := range subscriptions {
		if s.handler == nil || s.ended {
			continue
		}
		k.number++
		if err := s.handler(d); err != nil {
			return err
		}
	}
	return nil
}
