// Package rtikit declares the module rti: Fast Messages, buffer pools, multicast, LBTS and federates.
package rtikit

import (
	"errors"
	"reflect"
	"slices"

	"weft/bindings/internal/api"
	"weft/lib/federate"
	"weft/lib/fm"
	"weft/lib/mcast"
	"weft/lib/tm"
	"weft/machine/fabric"
	"weft/machine/sim"
	"weft/machine/units"
)

// rtiWorld is what the rti module remembers of the current world.
type rtiWorld struct {
	kits        map[*fabric.Node]*rtiKit
	byMcast     map[*mcast.Kit]*rtiKit
	used        []fabric.Machine // those that have a kit or a federation
	machines    []fabric.Machine
	federations []*federate.Federation // one for each of machines
}

// rtiKit is one node's libraries.
type rtiKit struct {
	options  rtiOptions
	endpoint *fm.Endpoint
	fm       *rtiFM
	mcast    *mcast.Kit
	tm       *rtiTM
	// everywhere says that the main script of a live run set it up, so that every process has a kit for this node.
	everywhere bool
}

// lbtsOptions are shared by rti.init and rti.federate.
type lbtsOptions struct {
	Fanout          int    `min:"1" max:"65536" doc:"The children of each node in the reduction tree and the barrier's."`
	Algorithm       string `enum:"tree|butterfly" doc:"How an LBTS is reduced."`
	Topology        bool   `doc:"Give each node its own LBTS, from who can reach it."`
	CountTransients bool   `doc:"False ignores messages on their way, which makes an LBTS unsafe."`
}

func defaultLBTSOptions() lbtsOptions {
	return lbtsOptions{Fanout: 2, Algorithm: tm.Tree, CountTransients: true}
}

func (o lbtsOptions) forTM() tm.Options {
	return tm.Options{Fanout: o.Fanout, Algorithm: o.Algorithm, Topology: o.Topology, IgnoreTransients: !o.CountTransients}
}

type rtiOptions struct {
	Libraries []string `enum:"mcast|tm" doc:"The libraries to set up besides FM."`
	lbtsOptions
	MaxPending int          `min:"1" max:"16" doc:"The most LBTS transactions open, counted from the oldest unfinished one."`
	Time       *rtiTimeType `doc:"A type of logical time other than numbers."`
	MaxHandles int          `min:"1" max:"1048576" doc:"The most groups that the node knows, and the most subscriptions that it holds."`
	Poll       units.Time   `min:"1ps" doc:"The longest that a tick waits when nothing has arrived."`
}

// Module declares rti.
func Module() api.Module {
	return api.Module{
		Name: "rti",
		Doc:  "RTI-Kit: Fast Messages, buffer pools, multicast groups and LBTS, with federates built on them.",
		Funcs: []api.Func{
			{
				Name: "init", Sig: "(node: node, options?: table): kit", Call: initKit,
				Doc: "Sets up the libraries on a node, without waiting for the others, which must use the same options. A second call returns the same kit.",
				Options: rtiOptions{
					Libraries: []string{"mcast", "tm"}, lbtsOptions: defaultLBTSOptions(),
					MaxPending: 8, MaxHandles: 1 << 20, Poll: units.Microsecond,
				},
			},
			rtiPoolFunc(), rtiFederateFunc(), rtiStatusFunc(),
		},
		Classes: slices.Concat([]api.Class{forLiveRuns(rtiKitClass(), []string{"serve"}, nil)}, rtiFMClasses(), rtiPoolClasses(), rtiMcastClasses(), rtiTMClasses(),
			[]api.Class{rtiFederateClass()}),
	}
}

func initKit(c api.Call) int {
	world := api.PerWorld[rtiWorld](c.Host())
	node, options := api.Arg[*fabric.Node](c, 1), api.Options[rtiOptions](c, 2)
	if kit := world.kits[node]; kit != nil {
		kit.checkSetUp(c)
		if c.Given(2) && !options.equal(kit.options) {
			c.Raise("%s already has a kit, with other options", node.Name)
		}
		return c.Return(kit)
	}
	forTM := options.forTM()
	forTM.MaxPending = options.MaxPending
	c.Check(forTM.Check())
	options.Time.check(c)
	options.noteUnused(c)
	kit := &rtiKit{options: options, endpoint: fm.Open(node, fm.Options{Poll: options.Poll}), everywhere: everywhere(c)}
	kit.fm = &rtiFM{endpoint: kit.endpoint}
	var err error
	if slices.Contains(options.Libraries, "mcast") {
		kit.mcast, err = mcast.New(kit.endpoint, mcast.Options{Fanout: options.Fanout, MaxHandles: options.MaxHandles})
		c.Check(err)
	}
	if slices.Contains(options.Libraries, "tm") {
		kit.tm = &rtiTM{endpoint: kit.endpoint, custom: options.Time}
		kit.tm.kit, err = tm.New(kit.endpoint, kit.tm.times(c.Runtime()), forTM)
		c.Check(err)
	}
	world.add(node, kit)
	kit.checkSetUp(c)
	return c.Return(kit)
}

func (w *rtiWorld) add(node *fabric.Node, kit *rtiKit) {
	if w.kits == nil {
		w.kits, w.byMcast = map[*fabric.Node]*rtiKit{}, map[*mcast.Kit]*rtiKit{}
	}
	w.kits[node], w.byMcast[kit.mcast] = kit, kit
	w.use(node.Machine)
}

// checkSetUp lets the main script of a live run set up every node, though all but one are only addresses here.
func (k *rtiKit) checkSetUp(c api.Call) {
	if !k.endpoint.Node().Remote || !everywhere(c) {
		c.Check(k.endpoint.Check(c.Process()))
	}
}

func (o rtiOptions) noteUnused(c api.Call) {
	if !slices.Contains(o.Libraries, "tm") {
		c.NoEffect(c.Value(2), `without the library "tm"`, "algorithm", "topology", "count_transients", "max_pending", "time")
	}
	if !slices.Contains(o.Libraries, "mcast") {
		c.NoEffect(c.Value(2), `without the library "mcast"`, "max_handles")
	}
	if len(o.Libraries) == 0 {
		c.NoEffect(c.Value(2), "without a library", "fanout")
	}
}

// equal does not look into the time types, whose functions are new closures each time.
func (o rtiOptions) equal(other rtiOptions) bool {
	alike := (o.Time == nil) == (other.Time == nil)
	o.Time, other.Time = nil, nil
	return alike && reflect.DeepEqual(o, other)
}

func rtiKitClass() api.Class {
	return api.Class{
		Name: "kit", Type: reflect.TypeFor[*rtiKit](), Unique: true,
		Doc: "One node's RTI-Kit. Handlers run only while it ticks, which its waiting calls also do.",
		Fields: []api.Field{
			api.Fixed("node", "node", "The kit's node.", func(k *rtiKit) any { return k.endpoint.Node() }),
			api.Fixed("fm", "fm", "Fast Messages.", func(k *rtiKit) any { return k.fm }),
			api.Fixed("mcast", "mcast", "Groups and the barrier, or nil if left out.", func(k *rtiKit) any { return k.mcast }),
			api.Fixed("tm", "tm", "Time management, or nil if left out.", func(k *rtiKit) any { return k.tm }),
		},
		Methods: []api.Func{
			{
				Name: "tick", Sig: "(): integer",
				Doc:  "Runs the handlers of the messages that have arrived, and returns their number. If there are none, it first waits up to the poll time.",
				Call: func(c api.Call) int { return rtiExtract(c, api.Self[*rtiKit](c).endpoint) },
			},
			{
				Name: "tick_until", Sig: "(condition: function, options?: table): any, string?", Options: api.Wait{}, Call: rtiTickUntil,
				Doc: "Runs handlers, sleeping between messages, until the condition gives a true value, which it returns. It asks first, and after each message.",
			},
			{
				Name: "serve", Sig: "(): process",
				Doc: "Starts a daemon that ticks for ever, so that the node's handlers run while its script computes, and after it ends.",
				Call: func(c api.Call) int {
					api.Self[*rtiKit](c).checkSetUp(c)
					e := api.Self[*rtiKit](c).endpoint
					return c.Return(e.Node().Spawn(sim.Options{Name: "rti server", Daemon: true, High: true}, e.Serve))
				},
			},
		},
	}
}

func rtiExtract(c api.Call, e *fm.Endpoint) int {
	count, err := e.Extract(c.Process())
	c.Check(err)
	return c.Return(count)
}

func rtiTickUntil(c api.Call) int {
	kit, condition := api.Self[*rtiKit](c), api.Arg[*api.Function](c, 2)
	var value api.Value
	err := kit.endpoint.ExtractUntil(c.Process(), kit, c.Deadline(3), func() bool {
		value = c.Runtime().Callback(condition)[0]
		return api.IsTrue(value)
	})
	if err != nil {
		return c.Outcome(err)
	}
	return c.Push(value)
}

// WaitingFor makes the kit the reason of a tick_until.
func (k *rtiKit) WaitingFor() string {
	const what = "a message that ends its tick_until"
	if k.tm != nil {
		if pending := k.tm.kit.Pending(); pending != "" {
			return what + " (" + pending + ")"
		}
	}
	return what
}

// rtiOutcome returns value, or nil and the reason for an outcome that a correct script may meet.
func rtiOutcome(c api.Call, value any, err error) int {
	if err == nil {
		return c.Return(value)
	}
	for _, outcome := range [...]struct {
		err    error
		reason string
	}{
		{mcast.ErrDuplicateName, "duplicate_name"}, {mcast.ErrNoGroup, "no_group"}, {mcast.ErrGroupFull, "group_full"},
		{mcast.ErrNoMemory, "memory_error"}, {federate.ErrEvicted, "evicted"},
		{tm.ErrDuplicateName, "duplicate_name"}, {tm.ErrNoChannel, "no_channel"}, {tm.ErrTooManyPending, "too_many_pending"},
	} {
		if errors.Is(err, outcome.err) {
			return c.Fail(outcome.reason)
		}
	}
	return c.Outcome(err)
}
