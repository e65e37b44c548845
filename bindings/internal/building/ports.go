package building

import (
	"strconv"

	"weft/bindings/internal/api"
	"weft/machine/fabric"
	"weft/machine/sim"
	"weft/machine/units"
)

// A port is how the Lua half sends eager messages apart from the script's own.
type port struct {
	// Send takes two nodes, a size or the bytes themselves, and a value that rides along.
	// Recv takes a node, and returns the value, the sender's id and any bytes.
	Send, Recv *api.Function
}

// ports keep each kind of message apart, so that no process has to sort them.
type ports struct{ Data, Control, Orders, Credits port }

// newPorts gives each run its own, since one may leave messages on their way.
func newPorts(c api.Call, controlClass int) ports {
	suffix := ""
	if serial := c.World().Serial("event builder"); serial > 1 {
		suffix = " " + strconv.Itoa(serial%10_000)
	}
	control := func(name string) port { return newPort(c, name+suffix, uint8(controlClass-1)) }
	return ports{newPort(c, "data"+suffix, 0), control("control"), control("orders"), control("credits")}
}

func newPort(c api.Call, name string, class uint8) port {
	number := fabric.PortNamed(name)
	send := func(c api.Call) int {
		message := fabric.Message{Value: c.Value(4), Class: class}
		if bytes, ok := api.AsString(c.Value(3)); ok {
			message.Data = bytes
		} else {
			message.Pad = units.Size(min(max(c.Number(3), 0), float64(fabric.MaxMessage)))
		}
		c.Check(api.Arg[*fabric.Node](c, 1).Send(c.Process(), api.Arg[*fabric.Node](c, 2), number, message, sim.Never))
		return 0
	}
	recv := func(c api.Call) int {
		message, from, err := api.Arg[*fabric.Node](c, 1).Recv(c.Process(), number, sim.Never)
		c.Check(err)
		return c.Push(message.Value.(api.Value), c.Runtime().Number(float64(from.ID)), api.String(message.Data))
	}
	return port{function(c, send), function(c, recv)}
}

func function(c api.Call, call func(api.Call) int) *api.Function {
	return c.Runtime().Function(api.Func{Name: "event_builder.run", Call: call})
}
