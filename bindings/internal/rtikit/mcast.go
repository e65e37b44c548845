package rtikit

import (
	"reflect"

	"weft/bindings/internal/api"
	"weft/lib/mb"
	"weft/lib/mcast"
)

type groupOptions struct {
	Transport        string  `enum:"reliable|best_effort" doc:"A best-effort group may drop copies at a subscriber's node."`
	Backlog          int     `min:"1" doc:"Best effort: the most messages that wait for a tick on a node, 1024 unless given."`
	Loss             float64 `min:"0" max:"1" doc:"Best effort: the chance that each copy is lost."`
	MaxSubscriptions int     `min:"1" doc:"The most subscriptions of all nodes together."`
	api.Wait
}

type findGroupOptions struct {
	Send bool `doc:"False gives a handle that only listens, and so costs nothing when the members change."`
	api.Wait
}

const mcastHandlerType = "fun(message: message, kind: integer, from: node, place: any)"

func rtiMcastClasses() []api.Class {
	return []api.Class{forLiveRuns(mcastClass(), []string{"on_discard"}, []string{"create", "find", "get_message"}), mcastGroupClass(), {
		Name: "subscription", Type: reflect.TypeFor[*mcast.Subscription](), Doc: "One subscription to a group, to pass to unsubscribe.",
	}}
}

func mcastClass() api.Class {
	return api.Class{
		Name: "mcast", Type: reflect.TypeFor[*mcast.Kit](), Unique: true, Doc: "Named groups, and a barrier.",
		Methods: []api.Func{
			{
				Name: "create", Sig: "(name: string, options?: table): group?, string?", Call: mcastCreate,
				Doc:     `Makes a group that this node owns, or returns nil and "duplicate_name" or "memory_error".`,
				Options: groupOptions{Transport: "reliable", MaxSubscriptions: 1 << 20},
			},
			{
				Name: "find", Sig: "(name: string, options?: table): group?, string?", Options: findGroupOptions{Send: true},
				Doc: `Returns this node's handle on a group, or nil and "no_group" or "memory_error".`,
				Call: func(c api.Call) int {
					kit, name, o := api.Self[*mcast.Kit](c), c.String(2), api.Options[findGroupOptions](c, 3)
					group, err := kit.Find(c.Process(), name, o.Send, o.Deadline(c.World()))
					return rtiOutcome(c, group, err)
				},
			},
			{
				Name: "barrier", Sig: "(options?: table): boolean?, string?", Options: api.Wait{},
				Doc:  "Waits until every node has called it. After a timeout, the next call goes on waiting for the same barrier.",
				Call: func(c api.Call) int { return c.Outcome(api.Self[*mcast.Kit](c).Barrier(c.Process(), c.Deadline(2))) },
			},
			{
				Name: "get_message", Sig: "(): message?, integer|string, node, any, group", Call: mcastGetMessage,
				Doc: `Takes the oldest message of all queued subscriptions, with its kind, sender, place and group, or returns nil, "empty". It does not tick.`,
			},
			{
				Name: "handler_number", Sig: "(): integer", Doc: "In a handler, says which of the message's handlers it is, from 1.",
				Call: func(c api.Call) int {
					number, _, err := api.Self[*mcast.Kit](c).HandlerNumber()
					c.Check(err)
					return c.Return(number)
				},
			},
			{
				Name: "number_of_handlers", Sig: "(): integer", Doc: "In a handler, says how many handlers the message has on this node.",
				Call: func(c api.Call) int {
					_, count, err := api.Self[*mcast.Kit](c).HandlerNumber()
					c.Check(err)
					return c.Return(count)
				},
			},
			{
				Name: "on_discard", Sig: "(handler?: " + mcastHandlerType + ")",
				Doc: "Sets a handler for messages that find no subscription or no place, so that they can still be told to tm:received.",
				Call: func(c api.Call) int {
					api.Self[*mcast.Kit](c).OnDiscard(optionalMcastHandler(c, 2))
					return 0
				},
			},
			{
				Name: "counters", Sig: "(): table", Record: mcast.Counters{}, Doc: "Counts the copies that this node sent, and what became of each that reached it.",
				Call: func(c api.Call) int { return c.Return(api.Self[*mcast.Kit](c).Counters()) },
			},
		},
	}
}

func mcastGroupClass() api.Class {
	return api.Class{
		Name: "group", Type: reflect.TypeFor[*mcast.Group](), Unique: true, Doc: "One node's handle on a multicast group.",
		Fields: []api.Field{api.Fixed("name", "string", "The group's name.", func(g *mcast.Group) any { return g.Name() })},
		Methods: []api.Func{
			{
				Name: "send", Sig: "(message: message, kind?: integer): integer",
				Doc: "Sends one copy to each node that subscribes, this one included, and returns their number. The kind is 0 unless given.",
				Call: func(c api.Call) int {
					count, err := api.Self[*mcast.Group](c).Send(c.Process(), c.Message(2), api.Opt[int32](c, 3, 0))
					return rtiOutcome(c, count, err)
				},
			},
			{
				Name: "subscribe", Sig: "(handler: " + mcastHandlerType + ", options?: table): subscription?, string?", Options: api.Wait{},
				Doc: `Adds a subscription, which hears once every message sent after the call returns. It may return nil and "group_full", "memory_error" or "timeout".`,
				Call: func(c api.Call) int {
					subscription, err := api.Self[*mcast.Group](c).Subscribe(c.Process(), mcastHandler(c, 2), c.Deadline(3))
					return rtiOutcome(c, subscription, err)
				},
			},
			{
				Name: "subscribe_queued", Sig: "(options?: table): subscription?, string?", Options: api.Wait{},
				Doc: "Like subscribe, but the messages go to the queue that get_message reads.",
				Call: func(c api.Call) int {
					subscription, err := api.Self[*mcast.Group](c).Subscribe(c.Process(), nil, c.Deadline(2))
					return rtiOutcome(c, subscription, err)
				},
			},
			{
				Name: "unsubscribe", Sig: "(subscription: subscription, options?: table): boolean?, string?", Options: api.Wait{},
				Doc: `Ends a subscription, which hears nothing from the call on. Returns true, or nil and "timeout".`,
				Call: func(c api.Call) int {
					group, subscription := api.Self[*mcast.Group](c), api.Arg[*mcast.Subscription](c, 2)
					return rtiOutcome(c, true, group.Unsubscribe(c.Process(), subscription, c.Deadline(3)))
				},
			},
			{
				Name: "on_where", Sig: "(where?: fun(size: integer, kind: integer, from: node): any)", Call: mcastOnWhere,
				Doc: "Sets the where-procedure, which runs once before a message's handlers. It returns a buffer to store the message in, any other value to pass on as its place, or nothing to discard it.",
			},
			{
				Name: "on_end", Sig: "(handler?: " + mcastHandlerType + ")", Doc: "Sets the end procedure, which runs once after a message's handlers.",
				Call: func(c api.Call) int {
					api.Self[*mcast.Group](c).SetEnd(optionalMcastHandler(c, 2))
					return 0
				},
			},
		},
	}
}

func mcastCreate(c api.Call) int {
	kit, name, o := api.Self[*mcast.Kit](c), c.String(2), api.Options[groupOptions](c, 3)
	group, err := kit.Create(c.Process(), name, mcast.GroupOptions{
		BestEffort: o.Transport == "best_effort", Backlog: o.Backlog, Loss: o.Loss, MaxSubscriptions: o.MaxSubscriptions,
	}, o.Deadline(c.World()))
	return rtiOutcome(c, group, err)
}

func mcastGetMessage(c api.Call) int {
	d := api.Self[*mcast.Kit](c).Next()
	if d == nil {
		return c.Fail("empty")
	}
	return c.Return(d.Message, d.Kind, d.From, d.Place, d.Group)
}

func mcastHandler(c api.Call, i int) mcast.Handler {
	handler, r := api.Arg[*api.Function](c, i), c.Runtime()
	return func(d *mcast.Delivery) error {
		r.Callback(handler, d.Message, d.Kind, d.From, d.Place)
		return nil
	}
}

func optionalMcastHandler(c api.Call, i int) mcast.Handler {
	if !c.Given(i) {
		return nil
	}
	return mcastHandler(c, i)
}

// luaBuffer is a pool's buffer under the handle that the script knows it by.
type luaBuffer struct {
	*mb.Buffer
	handle api.Value
}

func (b luaBuffer) EncodeLua(*api.Runtime) api.Value { return b.handle }

func mcastOnWhere(c api.Call) int {
	group, r := api.Self[*mcast.Group](c), c.Runtime()
	if !c.Given(2) {
		group.SetWhere(nil)
		return 0
	}
	where := api.Arg[*api.Function](c, 2)
	group.SetWhere(func(d *mcast.Delivery) (any, error) {
		place := r.Callback(where, d.Message.Size(), d.Kind, d.From)[0]
		if buffer, ok := api.Held[*mb.Buffer](place); ok {
			return luaBuffer{buffer, place}, nil
		}
		if !api.IsTrue(place) {
			return nil, nil // no place is how a where-procedure discards
		}
		return place, nil
	})
	return 0
}
