package calls

import (
	"encoding/binary"
	"maps"
	"math"
	"slices"

	"weft/lib/federate"
	"weft/lib/tm"
	"weft/machine/fabric"
)

type federation struct {
	federates *federate.Federation
	declared  map[string][]*fabric.Node
	algorithm string
}

// member is a federate of this process, with the events of its last grant.
type member struct {
	*federate.Federate
	events   loan
	declared map[string][]*fabric.Node
}

// The flags of weft_advance.
const (
	nextEvent = 1 << iota
	available
)

func federateCalls() map[string]operation {
	with := func(do func(*call, *member) error) operation {
		return inWorld(func(c *call) error { return do(c, handle[*member](c, "the federate")) })
	}
	return map[string]operation{
		"weft_declare_federate":  inWorld(declareFederate),
		"weft_declare_algorithm": inWorld(declareAlgorithm),
		"weft_federate_join":     inWorld(joinFederation),
		"weft_send":              with(sendEvent),
		"weft_advance":           with(advance),
		"weft_subscribe":         with(func(c *call, f *member) error { return f.Subscribe(c.p, c.text("the topic")) }),
		"weft_unsubscribe":       with(func(c *call, f *member) error { return f.Unsubscribe(c.p, c.text("the topic")) }),
		"weft_set_lookahead":     with(func(c *call, f *member) error { return f.SetLookahead(c.p, c.float("the lookahead")) }),
		"weft_evict":             with(func(c *call, f *member) error { return f.Evict(c.p, c.text("the name")) }),
		"weft_is_evicted":        with(isEvicted),
		"weft_resign":            inWorld(resign),
	}
}

func declareFederate(c *call) error {
	if c.arguments[0] == 0 && c.arguments[2] == 0 {
		c.declared = nil
		return nil
	}
	nodes := c.machine.Nodes()
	name, first := c.text("the name"), c.within("the first rank", 0, len(nodes)-1)
	count := c.within("the count", 1, len(nodes)-first)
	if c.declared == nil {
		c.declared = map[string][]*fabric.Node{}
	}
	all := slices.Concat(c.declared[name], nodes[first:first+count])
	slices.SortFunc(all, func(a, b *fabric.Node) int { return a.ID - b.ID })
	c.declared[name] = slices.Compact(all)
	return nil
}

func declareAlgorithm(c *call) error {
	name := c.optionalText()
	if !slices.Contains([]string{"", tm.Tree, tm.Butterfly, federate.Star}, name) {
		return fail(invalid, "the algorithm must be %q, %q or %q, got %q", tm.Tree, tm.Butterfly, federate.Star, name)
	}
	c.algorithm = name
	return nil
}

func joinFederation(c *call) error {
	o := federate.Options{
		Name: c.optionalText(), Lookahead: c.float("the lookahead"), Subscribe: c.texts(), Publish: c.texts(),
		TM: tm.Options{Algorithm: c.algorithm, Topology: c.bool()}, Survive: c.bool(), Federates: maps.Clone(c.declared),
	}
	deadline, place := c.deadline(), result[uint64](c, "the federate")
	if c.federates == nil {
		c.federates = federate.New(c.machine)
	}
	f, err := c.federates.Join(c.p, c.self, o, deadline)
	if err == nil {
		*place = c.handles.add(&member{Federate: f, declared: o.Federates})
	}
	return err
}

func sendEvent(c *call, f *member) error {
	_, err := f.Send(c.p, c.text("the topic"), c.float("the time"), fabric.Message{Data: string(c.bytes("the data"))})
	return err
}

// grant is weft_grant.
type grant struct {
	time          float64
	count, events uint64
}

func advance(c *call, f *member) error {
	time, flags := c.float("the time"), c.within("the flags", 0, nextEvent|available)
	deadline, place := c.deadline(), optionalResult[grant](c, "the grant")
	request := federate.Request{Time: time, NextEvent: flags&nextEvent != 0, Available: flags&available != 0}
	granted, events, err := f.Advance(c.p, request, deadline)
	if err == nil {
		*place = grant{granted, uint64(len(events)), f.lendEvents(c.server, events)}
	}
	return err
}

// lendEvents lays out an array of weft_event, followed by what its entries point to.
func (f *member) lendEvents(s *server, events []federate.Event) uint64 {
	if len(events) == 0 {
		return 0
	}
	const eventSize = 6 * word
	next := len(events) * eventSize
	size := next
	for _, e := range events {
		size += aligned(int(e.Data.Size())+1) + aligned(len(e.Topic)+1) + aligned(len(e.Federate)+1)
	}
	memory := f.events.reserve(s.host, size)
	put := func(text string) uint64 {
		at := next
		memory[at+copy(memory[at:], text)] = 0
		next += aligned(len(text) + 1)
		return f.events.address + uint64(at)
	}
	for i, e := range events {
		fields := [...]uint64{
			math.Float64bits(e.Time), put(e.Topic), put(e.Federate), uint64(e.From.ID - 1), put(s.bytesOf(e.Data)), uint64(e.Data.Size()),
		}
		for j, field := range fields {
			binary.NativeEndian.PutUint64(memory[i*eventSize+j*word:], field)
		}
	}
	return f.events.address
}

func isEvicted(c *call, f *member) error {
	name, answer := c.text("the name"), result[int32](c, "the answer")
	byNode := f.declared == nil && slices.ContainsFunc(c.machine.Nodes(), func(n *fabric.Node) bool { return n.Name == name })
	if !byNode && f.declared[name] == nil {
		return fail(invalid, "no federate is named %q", name)
	}
	if slices.Contains(f.Evicted(), name) {
		*answer = 1
	}
	return nil
}

func resign(c *call) error {
	f := takeHandle[*member](c, "the federate")
	f.events.end(c.host)
	return f.Resign(c.p)
}
