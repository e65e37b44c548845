package calls

import (
	"math"

	"weft/lib/mcast"
	"weft/machine/fabric"
	"weft/machine/sim"
)

type mcastState struct {
	groups    *mcast.Kit
	placed    map[*mcast.Group]bool // those that have a where-procedure
	discarded loan
}

func mcastCalls() map[string]operation {
	calls := map[string]operation{
		"MCAST_Create":           createGroup,
		"MCAST_GetHandle":        findGroup,
		"MCAST_SetWhereProc":     setWhere,
		"MCAST_SetEndProc":       setEnd,
		"MCAST_Subscribe":        subscribe,
		"MCAST_QSubscribe":       func(c *call) error { return c.subscribe(c.groupAt(), nil) },
		"MCAST_UnSubscribe":      unsubscribe,
		"MCAST_Send":             sendToGroup,
		"MCAST_GetMsg":           nextQueued,
		"MCAST_Barrier":          func(c *call) error { return c.groups.Barrier(c.p, sim.Never) },
		"MCAST_HandlerNumber":    func(c *call) error { n, _, err := c.groups.HandlerNumber(); c.value = uint64(n); return err },
		"MCAST_NumberOfHandlers": func(c *call) error { _, n, err := c.groups.HandlerNumber(); c.value = uint64(n); return err },
		"weft_on_discard":        onDiscard,
	}
	for name, op := range calls {
		calls[name] = inKit(func(c *call) error {
			if c.groups == nil {
				return fail(badState, "RTIKIT_UsingMCAST was not called before RTIKIT_Init")
			}
			return op(c)
		})
	}
	return calls
}

func (c *call) group() *mcast.Group { return handle[*mcast.Group](c, "the group") }

// groupAt takes a group by the address of its handle, as two of the manual's calls do.
func (c *call) groupAt() *mcast.Group {
	return lookUp[*mcast.Group](c, array[uint64](c.word(), 1, "the address of the handle")[0], "the group")
}

// giveGroup makes a handle of a block from malloc, because the manual has the caller free it. The block is never read.
func (c *call) giveGroup(place *uint64, group *mcast.Group, err error) error {
	if err != nil {
		return err
	}
	if *place = c.host.Alloc(1); *place == 0 {
		return fail(noMemory, "there is no memory for the handle")
	}
	c.handles.live[*place] = group
	return nil
}

func createGroup(c *call) error {
	name, place := c.text("the name"), result[uint64](c, "the handle")
	options := mcast.GroupOptions{BestEffort: choice(c, "the transport type", false, true)}
	group, err := c.groups.Create(c.p, name, options, sim.Never)
	return c.giveGroup(place, group, err)
}

func findGroup(c *call) error {
	name, place := c.text("the name"), result[uint64](c, "the handle")
	group, err := c.groups.Find(c.p, name, true, sim.Never)
	return c.giveGroup(place, group, err)
}

func setWhere(c *call) error {
	s, group, function, context := c.server, c.group(), c.pointer("the where-procedure"), c.word()
	group.SetWhere(func(d *mcast.Delivery) (any, error) {
		data := s.bytesOf(d.Message)
		results, err := s.runHandler(whereProc, function, uint64(len(data)), context, uint64(d.Kind))
		if s.handled++; results[0] == 0 {
			return nil, err
		}
		copy(view[byte](results[0], len(data)), data)
		return results[0], err
	})
	if c.placed == nil {
		c.placed = map[*mcast.Group]bool{}
	}
	c.placed[group] = true
	return nil
}

// handlerOf makes a Handler of a function of the host's that takes a placed message.
func (s *server) handlerOf(kind, function, context uint64) mcast.Handler {
	if function == 0 {
		return nil
	}
	return func(d *mcast.Delivery) error {
		_, err := s.runHandler(kind, function, d.Place.(uint64), uint64(d.Message.Size()), context, uint64(d.Kind))
		return err
	}
}

func setEnd(c *call) error {
	c.group().SetEnd(c.handlerOf(endProc, c.word(), c.word()))
	return nil
}

func onDiscard(c *call) error {
	s, handler := c.server, c.handlerOf(messageHandler, c.pointer("the handler"), c.word())
	c.groups.OnDiscard(func(d *mcast.Delivery) error {
		data := s.bytesOf(d.Message)
		copy(s.discarded.reserve(s.host, len(data)), data)
		d.Place = s.discarded.address
		s.handled++
		return handler(d)
	})
	return nil
}

func subscribe(c *call) error {
	return c.subscribe(c.group(), c.handlerOf(messageHandler, c.pointer("the handler"), c.word()))
}

func (c *call) subscribe(group *mcast.Group, handler mcast.Handler) error {
	id := result[uint64](c, "the subscription's number")
	if !c.placed[group] {
		return fail(badState, "group %q has no where-procedure here; call MCAST_SetWhereProc first", group.Name())
	}
	subscription, err := group.Subscribe(c.p, handler, sim.Never)
	if err == nil {
		*id = c.handles.add(subscription)
	}
	return err
}

func unsubscribe(c *call) error {
	group, id := c.groupAt(), c.word()
	err := group.Unsubscribe(c.p, lookUp[*mcast.Subscription](c, id, "the subscription"), sim.Never)
	if err == nil {
		delete(c.handles.live, id)
	}
	return err
}

func sendToGroup(c *call) error {
	count := optionalResult[int](c, "the count")
	group, data, kind := c.group(), c.bytes("the message"), c.within("the message's type", math.MinInt32, math.MaxInt32)
	var err error
	*count, err = group.Send(c.p, fabric.Message{Data: string(data)}, int32(kind))
	return err
}

func nextQueued(c *call) error {
	kind := optionalResult[int](c, "the message's type")
	if d := c.groups.Next(); d != nil {
		c.value, *kind = d.Place.(uint64), int(d.Kind)
	}
	return nil
}
