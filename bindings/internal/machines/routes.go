package machines

import (
	"reflect"
	"slices"

	"weft/bindings/internal/api"
	"weft/lib/factory"
	"weft/lib/option"
	"weft/machine/fabric"
	"weft/machine/switched"
	"weft/machine/topology"
)

type choiceOptions struct {
	Link int `min:"1" max:"4096" doc:"Which of the sender's links that lead there to take, counting from 1."`
}

type relabelOptions struct {
	Routing string `doc:"How to route from now on, in one of the profile's ways; by default as before."`
}

type stepRecord struct {
	From     string      `doc:"The device that the packet leaves."`
	FromPort int         `doc:"Its output."`
	To       string      `doc:"The device that the packet enters."`
	ToPort   int         `doc:"Its input."`
	Link     fabric.Link `doc:"The cable between them."`
	Header   []int32     `doc:"The packet's labels on that cable."`
	Group    []int       `omit:"true" doc:"All the outputs that could be taken here, if there are several."`
	Lane     int         `omit:"true" doc:"The virtual lane on that cable, unless it is 0."`
}

// WiringModule declares what a machine has if it was built from a topology.
func WiringModule() api.Module {
	return api.Module{Name: "machine", Classes: []api.Class{
		{
			Name: "machine", Type: reflect.TypeFor[fabric.Machine](),
			Methods: []api.Func{{
				Name: "save", Sig: "(file: string)", Call: saveMachine,
				Doc: "Writes the machine as Graphviz DOT, with its options and any tables set by hand, for machine.load. Faults are not saved.",
			}},
		},
		wiredClass(),
		{
			Name: "gpmimd_machine", Doc: "A GPMIMD machine.", Type: reflect.TypeFor[switched.Wired](),
			When: func(m any) bool { return m.(switched.Wired).Wiring().Graph().Boards != nil },
			Fields: []api.Field{api.Fixed("boards", "node[][]", "The nodes of each board: [1] to [7] are on the Clos, and [0] is slot zero.",
				func(m switched.Wired) any { return Boards(m.Wiring().Graph(), m) })},
		},
		{
			Name: "switched_node", Doc: "A node of a switched machine.", Type: reflect.TypeFor[*fabric.Node](),
			When:   func(n any) bool { return isWired(n.(*fabric.Node).Machine) },
			Fields: []api.Field{api.Fixed("label", "integer?", "The label of its first link to a switch, as interval tables know it.", firstLabel)},
		},
		switchClass(),
	}}
}

func wiredClass() api.Class {
	return api.Class{
		Name: "switched_machine", Doc: "A machine that was built from a topology.", Type: reflect.TypeFor[switched.Wired](),
		Fields: []api.Field{api.Fixed("switches", "switch[]", "The switches.", func(m switched.Wired) any { return m.Wiring().Switches() })},
		Methods: []api.Func{
			{
				Name: "node", Sig: "(name: string): node", Doc: "The node with this name, or with this id or GUID in the file that it came from.",
				Call: func(c api.Call) int { return c.Return(api.Self[switched.Wired](c).Nodes()[numberOf(c, "node")]) },
			},
			{
				Name: "switch", Sig: "(name: string): switch", Doc: "The switch with this name.",
				Call: func(c api.Call) int {
					return c.Return(api.Self[switched.Wired](c).Wiring().Switches()[numberOf(c, "switch")])
				},
			},
			{
				Name: "route", Sig: "(from: node, to: node|integer[], options?: table): table[]?, string?", Options: choiceOptions{1}, Record: stepRecord{}, Call: queryRoute,
				Doc: "Follows the live tables to a node, or wherever a list of labels leads. Returns a row for each link, or nil and why the packet would be lost.",
			},
			{
				Name: "set_header", Sig: "(from: node, to: node, labels: integer[], options?: table)", Options: choiceOptions{1}, Call: setHeader,
				Doc: "Gives the labels that one node puts on its packets for another. Outputs that delete headers uncover them in turn.",
			},
			{
				Name: "relabel", Sig: "(options?: table): boolean?, string?", Options: relabelOptions{}, Call: relabel,
				Doc: "Gives every switch new tables that go round the failed links and switches, and forgets what was set by hand. " +
					"Returns true, or nil and a reason if that routing is not possible; m:check says whether any node is cut off.",
			},
			spyMethod(),
		},
	}
}

func numberOf(c api.Call, kind string) int {
	return NumberIn(c, api.Self[switched.Wired](c).Wiring().Graph(), kind)
}

// NumberIn finds the "node" or the "switch" that argument 2 names, and returns its place among those of a graph.
func NumberIn(c api.Call, g *topology.Graph, kind string) int {
	device, err := factory.FindDevice(g, kind, c.String(2))
	c.Check(err)
	return g.Devices[device].Number
}

// labelsOf returns the routes of a machine that goes by labels.
func labelsOf(c api.Call, wiring *switched.Wiring) *topology.Routes {
	if wiring.Routes() == nil {
		c.Raise("this machine's routes have no labels")
	}
	return wiring.Routes()
}

func isWired(m fabric.Machine) bool {
	_, wired := m.(switched.Wired)
	return wired
}

// Boards encodes a machine's nodes by the boards of a graph, each as a table that starts at 0.
func Boards(g *topology.Graph, m fabric.Machine) api.Encoder { return boards{g, m} }

type boards struct {
	graph   *topology.Graph
	machine fabric.Machine
}

func (b boards) EncodeLua(r *api.Runtime) api.Value {
	list := r.NewTable()
	for i, slots := range b.graph.Boards {
		board := r.NewTable()
		for slot, node := range slots {
			board.SetAt(slot, r.Encode(b.machine.Nodes()[node]))
		}
		list.SetAt(i+1, board.Value())
	}
	return list.Value()
}

func firstLabel(n *fabric.Node) any {
	routes := n.Machine.(switched.Wired).Wiring().Routes()
	if routes == nil {
		return nil
	}
	g := routes.Graph()
	for port := range g.Devices[g.Nodes[n.ID-1]].Ports {
		if label, ok := routes.LabelOf(n.ID-1, port); ok {
			return label
		}
	}
	return nil
}

func queryRoute(c api.Call) int {
	m := api.Self[switched.Wired](c)
	wiring, from, link := m.Wiring(), c.NodeOf(2, m), api.Options[choiceOptions](c, 4).Link
	var steps []topology.Step
	var err error
	if api.IsTable(c.Value(3)) {
		labels := api.Arg[[]int32](c, 3)
		if len(labels) == 0 || len(labels) > topology.MaxHeader || slices.Min(labels) < 0 {
			c.Raise("a header is 1 to %d labels, which count from 0", topology.MaxHeader)
		}
		steps, err = labelsOf(c, wiring).Follow(from.ID-1, portOf(c, from, link), labels, wiring.Down)
	} else {
		to := c.NodeOf(3, m)
		checkChoice(c, wiring, from, to, link)
		steps, err = topology.Trace(wiring.Router(), from.ID-1, to.ID-1, link-1, wiring.Down)
	}
	if err != nil {
		return c.Fail(err.Error())
	}
	g, rows := wiring.Graph(), make([]stepRecord, len(steps))
	for i, s := range steps {
		rows[i] = stepRecord{
			g.Devices[s.From.Device].Name, s.From.Port, g.Devices[s.To.Device].Name, s.To.Port,
			m.Links()[g.LinkAt(s.From)], s.Header, s.Group, s.Lane,
		}
	}
	return c.Return(rows)
}

// portOf is the hardware port of one of a node's links.
func portOf(c api.Call, node *fabric.Node, link int) int {
	if link > len(node.Links) {
		c.Raise("link: %s has %d, not %d", node.Name, len(node.Links), link)
	}
	a, b := node.Links[link-1].Ends()
	if a.Device == node.Name {
		return a.Port
	}
	return b.Port
}

func checkChoice(c api.Call, wiring *switched.Wiring, from, to *fabric.Node, link int) {
	sender := topology.End{Device: wiring.Graph().Nodes[from.ID-1], Port: topology.AnyPort}
	choices, _ := wiring.Router().Next(nil, topology.Packet{At: sender, To: to.ID - 1}, wiring.Down) // an error leaves fewer
	if link > max(len(choices), 1) {
		c.Raise("link: %s has %d towards %s, not %d", from.Name, len(choices), to.Name, link)
	}
}

func setHeader(c api.Call) int {
	m := api.Self[switched.Wired](c)
	from, to, labels, link := c.NodeOf(2, m), c.NodeOf(3, m), api.Arg[[]int](c, 4), api.Options[choiceOptions](c, 5).Link
	checkChoice(c, m.Wiring(), from, to, link)
	c.Check(m.Wiring().Apply(switched.Edit{Set: "header", Device: from.Name, To: to.Name, Port: link - 1, Header: labels}))
	return 0
}

func relabel(c api.Call) int {
	m := api.Self[switched.Wired](c)
	options := api.Opt(c, 2, relabelOptions{string(m.Wiring().Router().Routing())})
	c.Check(option.At("routing", option.OneOf(options.Routing, FactoryOf(c).Routings())))
	if err := FactoryOf(c).Relabel(m, topology.Routing(options.Routing)); err != nil {
		return c.Fail(err.Error())
	}
	return c.Return(true)
}
