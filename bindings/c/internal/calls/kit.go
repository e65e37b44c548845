package calls

import (
	"errors"

	"weft/lib/fm"
	"weft/lib/mcast"
	"weft/lib/tm"
)

// rtiKit is the state behind the calls of the RTI-Kit manual.
type rtiKit struct {
	usingMCAST, usingTM bool
	mcastOptions        mcast.Options
	tmOptions           tm.Options
	topologyStated      bool

	endpoint *fm.Endpoint
	ready    bool // RTIKIT_Init has succeeded
	handled  int  // counts the host's handlers that have run, for weft_wait_tick

	fmState
	mcastState
	tmState
}

// The parameters, as weft.h numbers them.
const (
	mcastFanOut = iota + 1
	mcastMaxHandles
	tmFanOut
	tmMaxPending
	tmButterfly
	tmTopology
)

func kitCalls() map[string]operation {
	return map[string]operation{
		"RTIKIT_UsingMCAST":     beforeInit(func(c *call) error { c.usingMCAST = true; return nil }),
		"TM_UsingTM":            beforeInit(func(c *call) error { c.usingTM = true; return nil }),
		"RTIKIT_MCASTParameter": beforeInit(setMCASTParameter),
		"TM_Parameter":          beforeInit(setTMParameter),
		"RTIKIT_Init":           beforeInit(initKit),
		"RTIKIT_Tick":           inKit(extract),
		"FM_extract":            inKit(extract),
		"weft_wait_tick":        inKit(waitTick),
	}
}

func beforeInit(op operation) operation {
	return func(c *call) error {
		if c.endpoint != nil {
			return fail(badState, "RTIKIT_Init has already been called")
		}
		return op(c)
	}
}

func inKit(op operation) operation {
	run := inWorld(func(c *call) error {
		err := op(c)
		if c.depth == 1 {
			err, c.handlerError = errors.Join(err, c.handlerError), nil
		}
		return err
	})
	return func(c *call) error {
		if !c.ready {
			return fail(badState, "RTIKIT_Init must come first")
		}
		return run(c)
	}
}

func setMCASTParameter(c *call) error {
	switch parameter := c.int(); parameter {
	case mcastFanOut:
		c.mcastOptions.Fanout = c.within("MCAST_FanOut", 1, 1<<20)
	case mcastMaxHandles:
		c.mcastOptions.MaxHandles = c.within("MCAST_MaxHandles", 1, 1<<30)
	default:
		return fail(invalid, "%d is not a parameter of MCAST", parameter)
	}
	return nil
}

func setTMParameter(c *call) error {
	o, stated := c.tmOptions, c.topologyStated
	switch parameter := c.int(); parameter {
	case tmFanOut:
		o.Fanout = c.within("TM_FanOut", 1, 1<<20)
	case tmMaxPending:
		o.MaxPending = c.within("TM_MaxPending", 1, 16)
	case tmButterfly:
		o.Algorithm = choice(c, "TM_Butterfly", tm.Tree, tm.Butterfly)
	case tmTopology:
		o.Topology, stated = choice(c, "TM_Topology", false, true), true
	default:
		return fail(invalid, "%d is not a parameter of TM-Kit", parameter)
	}
	if err := o.Check(); err != nil {
		return err
	}
	c.tmOptions, c.topologyStated = o, stated
	return nil
}

func initKit(c *call) error {
	if c.caller == nil {
		if err := c.join(c.placeAt()); err != nil {
			c.initFailed = true
			return err
		}
	}
	return inWorld(openKit)(c)
}

// openKit registers the libraries in the order that Lua does, so that the two can share a job.
func openKit(c *call) (err error) {
	c.endpoint = fm.Open(c.self, fm.Options{})
	if c.usingMCAST {
		if c.groups, err = mcast.New(c.endpoint, c.mcastOptions); err != nil {
			return err
		}
	}
	if c.usingTM {
		if err := c.openTM(); err != nil {
			return err
		}
	}
	for _, function := range c.earlyHandlers {
		if err := c.registerHandler(function); err != nil {
			return err
		}
	}
	c.ready = true
	return nil
}

func extract(c *call) error {
	_, err := c.endpoint.Extract(c.p)
	return err
}

func waitTick(c *call) error {
	deadline, before := c.deadline(), c.handled
	return c.endpoint.ExtractUntil(c.p, (*awaitingHandler)(c.server), deadline, func() bool { return c.handled > before })
}

type awaitingHandler server

func (s *awaitingHandler) WaitingFor() string {
	if s.clock != nil && s.clock.Pending() != "" {
		return "a message to handle, while " + s.clock.Pending()
	}
	return "a message to handle"
}
