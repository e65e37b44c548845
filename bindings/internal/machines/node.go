package machines

import (
	"reflect"

	"weft/bindings/internal/api"
	"weft/bindings/internal/simulation"
	"weft/machine/fabric"
	"weft/machine/packetnet"
	"weft/machine/sim"
	"weft/machine/units"
)

func nodeModule() api.Module {
	return api.Module{Name: "machine", Classes: []api.Class{{
		Name: "node", Doc: "One computer of a machine.", Type: reflect.TypeFor[*fabric.Node](), Unique: true, Show: api.Shows(showNode),
		Fields: []api.Field{
			api.Fixed("id", "integer", "Its place in the machine's nodes, from 1.", func(n *fabric.Node) any { return n.ID }),
			api.Fixed("name", "string", "What reports call it.", func(n *fabric.Node) any { return n.Name }),
			api.Fixed("machine", "machine", "The machine that it belongs to.", func(n *fabric.Node) any { return n.Machine }),
			api.Fixed("cores", "integer", "How many of its processes can compute at once.", func(n *fabric.Node) any { return n.CPU.Cores() }),
			api.Fixed("links", "link[]", "Its cables.", func(n *fabric.Node) any { return n.Links }),
		},
		Methods: []api.Func{
			{
				Name: "spawn", Sig: "(options?: string|table, fn: function, ...: any): process", Options: simulation.SpawnOptions{},
				Doc:  "Starts fn(...) as a process that shares the node's processor.",
				Call: func(c api.Call) int { return simulation.SpawnOn(c, 2, api.Self[*fabric.Node](c).CPU) },
			},
			{
				Name: "compute", Sig: "(duration: time)", Doc: "Uses the node's processor for this long.",
				Call: func(c api.Call) int {
					c.Check(api.Self[*fabric.Node](c).Compute(c.Process(), c.Time(2)))
					return 0
				},
			},
			{
				Name: "send", Sig: "(to: node, message: message, options?: table): boolean?, string?", Options: sendOptions{},
				Doc: "Sends an eager message, blocking only while the buffers to that node are full. Returns true, or nil and \"timeout\" having sent nothing.",
				Call: func(c api.Call) int {
					node, to, message, deadline := api.Self[*fabric.Node](c), api.Arg[*fabric.Node](c, 2), c.Message(3), sim.Never
					if c.Given(4) {
						deadline, message.Class = readSendOptions(c, 4, node.Machine)
					}
					return c.Outcome(node.Send(c.Process(), to, fabric.ScriptPort, message, deadline))
				},
			},
			{
				Name: "recv", Sig: "(options?: table): message?, node|string", Options: api.Wait{},
				Doc:  "Blocks until an eager message has arrived. Returns it and its sender, or nil and \"timeout\".",
				Call: func(c api.Call) int { return recvEager(c, api.Self[*fabric.Node](c), c.Deadline(2)) },
			},
			api.Action("stall", "Freezes the node's processes until restore. Its links and buffers go on working.", (*fabric.Node).Stall),
			api.Action("crash", "Kills the node's processes, and runs no others until restore.", (*fabric.Node).Crash),
			api.Action("restore", "Ends a stall or a crash.", (*fabric.Node).Restore),
		},
	}}}
}

func recvEager(c api.Call, node *fabric.Node, deadline units.Time) int {
	message, from, err := node.Recv(c.Process(), fabric.ScriptPort, deadline)
	if err != nil {
		return c.Outcome(err)
	}
	return c.Push(c.Runtime().EncodeMessage(message), c.Runtime().Handle(from))
}

type sendOptions struct {
	api.Wait
	Class int `min:"1" max:"8" doc:"The class of traffic, on InfiniBand and Ethernet; by default 1. Messages keep their order only within a class."`
}

// readSendOptions decodes argument i for a send on m.
func readSendOptions(c api.Call, i int, m fabric.Machine) (deadline units.Time, class uint8) {
	options := api.Arg[sendOptions](c, i)
	if _, hasClasses := m.(*packetnet.Machine); hasClasses && options.Class > 1 {
		class = uint8(options.Class - 1)
	} else if options.Class > 1 {
		c.Note("class has no effect on a machine that is not InfiniBand or Ethernet")
	}
	return options.Deadline(c.World()), class
}
