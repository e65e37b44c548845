package machines

import (
	"reflect"
	"slices"

	"weft/bindings/internal/api"
	"weft/machine/fabric"
	"weft/machine/packetnet"
	"weft/machine/switched"
)

type packetCounters struct {
	CountersRecord
	packetnet.Congestion
}

// PacketModule declares what InfiniBand and Ethernet add to a machine and its links.
func PacketModule() api.Module {
	return api.Module{Name: "machine", Classes: []api.Class{
		{
			Name: "packet_machine", Doc: "An InfiniBand, RoCE or TCP machine.", Type: reflect.TypeFor[*packetnet.Machine](), Unique: true,
			Show: api.Shows(showCongestion),
			Fields: []api.Field{
				api.Fixed("window", "integer", "The window of its eager messages, in bytes.", func(m *packetnet.Machine) any { return m.Nodes()[0].Window }),
			},
			Methods: []api.Func{{
				Name: "counters", Sig: "(): table", Doc: "Accounts for every packet so far, and for what was done about congestion.", Record: packetCounters{},
				Call: func(c api.Call) int {
					m := api.Self[*packetnet.Machine](c)
					return c.Return(packetCounters{CountersRecord(m.Counters()), m.Congestion()})
				},
			}},
		},
		{
			Name: "packet_link", Doc: "A link of InfiniBand or Ethernet.", Type: reflect.TypeFor[packetnet.Link](), Unique: true,
			Fields: []api.Field{DelayField()},
			Methods: []api.Func{
				SetDelayMethod(),
				{
					Name: "queue", Sig: "(device: node|switch|string): integer", Doc: "The bytes that wait to leave that device by this link.",
					Call: func(c api.Call) int {
						link := api.Self[packetnet.Link](c)
						return c.PushNumber(float64(link.Queue(endAt(c, link, c.Value(2)))))
					},
				},
				{
					Name: "storm", Sig: "(device: node|switch|string)",
					Doc: "Makes that device hold back the lossless traffic that comes to it by this link, as a faulty interface does, until restore.",
					Call: func(c api.Call) int {
						link := api.Self[packetnet.Link](c)
						c.Check(link.Storm(endAt(c, link, c.Value(2))))
						return 0
					},
				},
			},
		},
	}}
}

// endAt finds the end of a link that is in a device, which argument 2 gave.
func endAt(c api.Call, link fabric.Link, device api.Value) int {
	name, isName := api.AsString(device)
	cabled := isName
	if _, isSwitch := api.Held[*switched.Switch](device); isSwitch {
		var s *switched.Switch
		c.CheckArg(2, c.Runtime().Decode(device, &s))
		name, cabled = s.Name(), slices.Contains(s.Links(), link)
	} else if _, isNode := api.Held[*fabric.Node](device); isNode {
		var node *fabric.Node
		c.CheckArg(2, c.Runtime().Decode(device, &node))
		name, cabled = node.Name, slices.Contains(node.Links, link)
	} else if !isName {
		c.CheckArg(2, c.Runtime().Mismatch("a node, a switch or the name of one", device))
	}
	a, b := link.Ends()
	end := slices.Index([]string{a.Device, b.Device}, name)
	if end < 0 {
		c.Raise("%s is at neither end of %s", name, link.Name())
	} else if !cabled {
		c.Raise("%s belongs to another machine", name)
	}
	return end
}
