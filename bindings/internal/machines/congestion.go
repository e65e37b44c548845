package machines

import (
	"fmt"
	"math"

	"weft/bindings/internal/api"
	"weft/lib/option"
	"weft/machine/packetnet"
	"weft/machine/sim"
	"weft/machine/units"
)

// controlFunctions is the script's own congestion control.
type controlFunctions struct {
	OnStart, OnAck, OnMark, OnLoss, OnTimer *api.Function
}

// takeControlFunctions puts Go's form of the option congestion in its place, if argument i has functions there.
func takeControlFunctions(c api.Call, i int, options *option.Table) {
	given, ok := api.AsTable(c.Value(i))
	if ok {
		given, ok = api.AsTable(given.Field("congestion"))
	}
	if !ok {
		return
	}
	for _, value := range given.All() {
		if _, isFunction := api.AsFunction(value); isFunction {
			s := &scriptedControl{runtime: c.Runtime(), world: c.World()}
			c.Check(option.At("congestion", c.Runtime().Decode(given.Value(), &s.controlFunctions)))
			options.Set("congestion", func() packetnet.Controller { return &controller{s, s.runtime.NewTable()} })
			return
		}
	}
}

type scriptedControl struct {
	controlFunctions
	runtime *api.Runtime
	world   *sim.World
}

// A controller calls the script's functions with one connection's table.
type controller struct {
	*scriptedControl
	state api.Table
}

func (c *controller) Start(control *packetnet.Control) {
	c.state.SetField("from", api.Number(float64(control.From)))
	c.state.SetField("to", api.Number(float64(control.To)))
	c.state.SetField("payload", api.Number(float64(control.Payload)))
	c.state.SetField("line_rate", api.Number(float64(control.LineRate)))
	c.call("on_start", c.OnStart, control, c.state.Value())
}

func (c *controller) Ack(control *packetnet.Control, bytes units.Size, rtt units.Time) {
	c.call("on_ack", c.OnAck, control, c.state.Value(), c.runtime.Number(float64(bytes)), c.runtime.Number(rtt.Seconds()))
}

func (c *controller) Mark(control *packetnet.Control) {
	c.call("on_mark", c.OnMark, control, c.state.Value())
}

func (c *controller) Loss(control *packetnet.Control, timeout bool) {
	c.call("on_loss", c.OnLoss, control, c.state.Value(), c.runtime.Encode(timeout))
}

func (c *controller) Timer(control *packetnet.Control) {
	c.call("on_timer", c.OnTimer, control, c.state.Value())
}

// call runs in an event, where there is nobody to raise an error in, so one ends the run.
func (c *controller) call(name string, fn *api.Function, control *packetnet.Control, args ...api.Value) {
	if fn == nil {
		return
	}
	c.state.SetField("in_flight", c.runtime.Number(float64(control.InFlight)))
	if _, err := c.runtime.Try(fn, args...); err != nil {
		c.world.Fail(fmt.Errorf("congestion.%s failed at %v: %w", name, c.world.Now(), err))
	} else if err := c.read(control); err != nil {
		c.world.Fail(fmt.Errorf("%s: congestion.%s, at %v: %w", api.Definition(fn), name, c.world.Now(), err))
	}
}

// read takes what the script has set.
func (c *controller) read(control *packetnet.Control) error {
	window, err := c.quantity("window", units.OfSize)
	if err != nil {
		return err
	}
	rate, err := c.quantity("rate", units.OfRate)
	if err != nil {
		return err
	}
	timer, err := c.quantity("timer", units.OfTime)
	if err != nil {
		return err
	}
	const widest, longest = 1 << 50, 1e6
	control.Window, control.Rate, control.Timer = 0, 0, 0
	if window < widest {
		control.Window = max(units.Size(window), 1)
	}
	if rate < float64(control.LineRate) {
		control.Rate = units.Rate(max(rate, 1))
	}
	if timer < longest && c.OnTimer != nil {
		control.Timer = units.Time(math.Round(timer * float64(units.Second)))
	}
	return nil
}

// quantity reads a field of the connection, which is infinite if it is nil or false.
func (c *controller) quantity(name string, dimension units.Dimension) (x float64, err error) {
	value := c.state.Field(name)
	x, ok := api.AsNumber(value)
	if !ok {
		if !api.IsTrue(value) {
			return math.Inf(1), nil
		}
		var text string
		if text, ok = api.AsString(value); ok {
			if x, err = units.ParseAs(text, dimension); err != nil {
				return 0, fmt.Errorf("the connection's %s: %w", name, err)
			}
		}
	}
	if !ok || !(x >= 0) {
		return 0, fmt.Errorf("the connection's %s: %w", name, c.runtime.Mismatch("nil or a "+string(dimension)+" that is not negative", value))
	}
	return x, nil
}
