package rtikit

import (
	"errors"
	"fmt"
	"math"
	"reflect"

	"weft/bindings/internal/api"
	"weft/lib/fm"
	"weft/lib/tm"
	"weft/machine/fabric"
	"weft/machine/sim"
	"weft/machine/units"
)

// rtiTM is TM-Kit over Lua values.
type rtiTM struct {
	kit      *tm.Kit[api.Value]
	endpoint *fm.Endpoint
	custom   *rtiTimeType
	// computing is set while the script's less, add, encode or decode runs, in the middle of the protocol's work.
	computing bool
	channels  map[*tm.Channel[api.Value]]*rtiChannel
}

type rtiChannel struct {
	*tm.Channel[api.Value]
	owner *rtiTM
}

// lbtsStep describes a protocol message to a script.
type lbtsStep struct {
	Kind        string       `doc:"One of start, report, update, more, result and exchange."`
	From        *fabric.Node `doc:"The sender."`
	Transaction int          `doc:"The transaction's number."`
	Time        api.Value    `doc:"The minimum so far, or the result; start and more have none."`
	Balance     int          `doc:"Time-stamped messages counted as sent, less those counted as received."`
}

const lbtsDoneType = "fun(lbts: any, transaction: integer, holder: node?, transient: boolean)"

func (t *rtiTM) done(r *api.Runtime, fn *api.Function) tm.Done[api.Value] {
	if fn == nil {
		return nil
	}
	return func(b tm.Bound[api.Value], transaction int) {
		var holder *fabric.Node
		if b.Holder > 0 {
			holder = t.endpoint.Nodes()[b.Holder-1]
		}
		r.Callback(fn, copyTime(r, b.Time), transaction, holder, b.Transient)
	}
}

func (t *rtiTM) usable(c api.Call) *rtiTM {
	if t.computing {
		c.Raise("the functions of a time type must only compute")
	}
	c.Check(t.endpoint.Check(c.Process()))
	return t
}

func tmSelf(c api.Call) *rtiTM { return api.Self[*rtiTM](c).usable(c) }

// tmSetUp is tmSelf for the calls that the main script of a live run may make for every node.
func tmSetUp(c api.Call) *rtiTM {
	if t := api.Self[*rtiTM](c); t.endpoint.Node().Remote && everywhere(c) {
		return t
	}
	return tmSelf(c)
}

func rtiTMClasses() []api.Class {
	return []api.Class{forLiveRuns(tmClass(), []string{"on_start", "on_message"}, []string{"create_channel", "find_channel"}), tmChannelClass()}
}

func tmClass() api.Class {
	return api.Class{
		Name: "tm", Type: reflect.TypeFor[*rtiTM](), Unique: true,
		Doc: "TM-Kit computes LBTS, a lower bound on the time stamps that a node may still receive. It carries no time-stamped messages itself.",
		Methods: []api.Func{
			{
				Name: "start", Sig: "(minimum: any, done?: " + lbtsDoneType + "): integer?, string?",
				Doc: `Answers the oldest deferred transaction, or begins one, and returns its number from 0, or nil, "too_many_pending". done may run before the call returns.`,
				Call: func(c api.Call) int {
					t := tmSelf(c)
					transaction, err := t.kit.Start(t.time(c, 2), t.done(c.Runtime(), api.Opt[*api.Function](c, 3, nil)))
					return rtiOutcome(c, transaction, err)
				},
			},
			{
				Name: "on_start", Sig: "(handler: fun(transaction: integer): (any, function?))", Call: tmOnStart,
				Doc: "Sets the handler for transactions that other nodes begin. It returns this node's minimum and a done function, or nothing to defer until the next start.",
			},
			{
				Name: "tag", Sig: "(): integer", Doc: `Returns the number that a time-stamped message must carry. It fits string.pack's "d".`,
				Call: func(c api.Call) int { return c.Return(tmSelf(c).kit.Tag()) },
			},
			{
				Name: "sent", Sig: "(count: integer)", Doc: "Says that the message just tagged went to this many destinations.",
				Call: func(c api.Call) int {
					c.Check(tmSelf(c).kit.Sent(c.Int(2, 0, math.MaxInt32)))
					return 0
				},
			},
			{
				Name: "received", Sig: "(stamp: any, tag: integer)", Doc: "Says that a time-stamped message has arrived. Each destination calls it exactly once.",
				Call: func(c api.Call) int {
					t := tmSelf(c)
					c.Check(t.kit.Received(t.time(c, 2), api.Arg[tm.Tag](c, 3)))
					return 0
				},
			},
			{
				Name: "create_channel", Sig: "(name: string, options?: table): tm_channel?, string?", Options: api.Wait{},
				Doc:  `Makes a channel, or returns nil, "duplicate_name". It needs the topology option.`,
				Call: func(c api.Call) int { return tmOpenChannel(c, tmSelf(c).kit.CreateChannel) },
			},
			{
				Name: "find_channel", Sig: "(name: string, options?: table): tm_channel?, string?", Options: api.Wait{},
				Doc:  `Returns this node's handle on a channel, or nil, "no_channel".`,
				Call: func(c api.Call) int { return tmOpenChannel(c, tmSelf(c).kit.FindChannel) },
			},
			{
				Name: "on_message", Sig: "(watcher: fun(step: table))", Record: lbtsStep{}, Call: tmOnMessage,
				Doc: "Shows the watcher each protocol message just before this node acts on it.",
			},
			{
				Name: "counters", Sig: "(): table", Record: tm.Counters{}, Doc: "Returns this node's totals.",
				Call: func(c api.Call) int { return c.Return(api.Self[*rtiTM](c).kit.Counters()) },
			},
		},
	}
}

func tmOnStart(c api.Call) int {
	t, handler, r := tmSetUp(c), api.Arg[*api.Function](c, 2), c.Runtime()
	t.kit.OnStart(func(transaction int) (api.Value, tm.Done[api.Value], bool) {
		answer := r.Callback(handler, transaction)
		if api.IsNil(answer[0]) {
			return nil, nil, false
		}
		minimum, err := t.decodeTime(r, answer[0])
		done, ok := api.AsFunction(answer[1])
		if !ok && !api.IsNil(answer[1]) {
			err = errors.Join(err, r.Mismatch("a done function", answer[1]))
		}
		if err != nil {
			panic(sim.Unwind{Err: fmt.Errorf("%s: the result of the started handler: %w", api.Definition(handler), err)})
		}
		return minimum, t.done(r, done), true
	})
	return 0
}

func tmOnMessage(c api.Call) int {
	t, watcher, r := tmSetUp(c), api.Arg[*api.Function](c, 2), c.Runtime()
	t.kit.Watch(func(s tm.Step[api.Value]) {
		step := lbtsStep{Kind: s.Kind, From: s.From, Transaction: s.Transaction, Balance: s.Balance}
		if s.HasTime {
			step.Time = copyTime(r, s.Time)
		}
		r.Callback(watcher, step)
	})
	return 0
}

func tmOpenChannel(c api.Call, open func(*sim.Process, string, units.Time) (*tm.Channel[api.Value], error)) int {
	t := api.Self[*rtiTM](c)
	channel, err := open(c.Process(), c.String(2), c.Deadline(3))
	if err == nil && t.channels[channel] == nil {
		if t.channels == nil {
			t.channels = map[*tm.Channel[api.Value]]*rtiChannel{}
		}
		t.channels[channel] = &rtiChannel{channel, t}
	}
	return rtiOutcome(c, t.channels[channel], err)
}

func tmChannelClass() api.Class {
	type channel = tm.Channel[api.Value]
	plain := func(name, doc string, act func(*channel)) api.Func {
		return api.Func{Name: name, Sig: "()", Doc: doc, Call: func(c api.Call) int {
			self := api.Self[*rtiChannel](c)
			self.owner.usable(c)
			act(self.Channel)
			return 0
		}}
	}
	timed := func(name, argument, doc string, act func(*channel, api.Value) error) api.Func {
		return api.Func{Name: name, Sig: "(" + argument + ": any)", Doc: doc, Call: func(c api.Call) int {
			self := api.Self[*rtiChannel](c)
			c.Check(act(self.Channel, self.owner.usable(c).time(c, 2)))
			return 0
		}}
	}
	return api.Class{
		Name: "tm_channel", Type: reflect.TypeFor[*rtiChannel](), Unique: true,
		Doc:    "Tells TM-Kit who can reach whom. A change counts from the next transaction that this node answers.",
		Fields: []api.Field{api.Fixed("name", "string", "The channel's name.", func(ch *rtiChannel) any { return ch.Name() })},
		Methods: []api.Func{
			timed("publish", "as_of", "Declares that this node may send on the channel from a logical time on.", (*channel).Publish),
			plain("unpublish", "Declares that this node no longer sends on the channel.", (*channel).Unpublish),
			plain("subscribe", "Declares that this node receives from the channel.", (*channel).Subscribe),
			plain("unsubscribe", "Declares that this node no longer receives from the channel.", (*channel).Unsubscribe),
			timed("set_lookahead", "lookahead", "Declares how far ahead of its own time this node stamps what it sends here; zero at first.",
				(*channel).SetLookahead),
			timed("set_connection_lookahead", "lookahead", "Declares how far ahead of its own time this node may begin to publish.",
				(*channel).SetConnectionLookahead),
		},
	}
}
