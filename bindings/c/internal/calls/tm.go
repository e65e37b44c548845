package calls

import (
	"encoding/binary"
	"errors"
	"math"

	"weft/lib/tm"
	"weft/machine/fabric"
	"weft/machine/sim"
)

type tmState struct {
	clock   *tm.Kit[float64]
	started uint64 // the host's LBTS-started handler
	// everyone is a channel on which every process publishes. A process listens to it until it states
	// channels of its own, so a program that states none gets the one global bound, as the manual has it.
	everyone *tm.Channel[float64]
	// handlerError is for the outermost call, since TM-Kit's handlers return no error.
	handlerError error
}

// What an LBTS-started handler returns.
const (
	tmDefer = iota
	tmAccept
)

func tmCalls() map[string]operation {
	type channel = *tm.Channel[float64]
	onChannel := func(do func(*call, channel) error) operation {
		return func(c *call) error { return do(c, handle[channel](c, "the channel")) }
	}
	calls := map[string]operation{
		"TM_Channel":      func(c *call) error { return c.giveChannel(c.clock.CreateChannel(c.p, c.text("the name"), sim.Never)) },
		"TM_GetChannel":   func(c *call) error { return c.giveChannel(c.clock.FindChannel(c.p, c.text("the name"), sim.Never)) },
		"TM_Publish":      onChannel(func(c *call, ch channel) error { return c.stated(ch.Publish(c.float("the time"))) }),
		"TM_UnPublish":    onChannel(func(_ *call, ch channel) error { ch.Unpublish(); return nil }),
		"TM_Subscribe":    onChannel(func(c *call, ch channel) error { ch.Subscribe(); return c.stated(nil) }),
		"TM_UnSubscribe":  onChannel(func(_ *call, ch channel) error { ch.Unsubscribe(); return nil }),
		"TM_SetLookahead": onChannel(func(c *call, ch channel) error { return ch.SetLookahead(c.float("the lookahead")) }),
		"TM_SetConnectionLookahead": onChannel(func(c *call, ch channel) error {
			return ch.SetConnectionLookahead(c.float("the lookahead"))
		}),
		"TM_PutTag":    putTag,
		"TM_Out":       func(c *call) error { return c.clock.Sent(c.int()) },
		"TM_In":        takeIn,
		"TM_StartLBTS": startLBTS,
	}
	for name, op := range calls {
		calls[name] = inKit(func(c *call) error {
			if c.clock == nil {
				return fail(badState, "TM_UsingTM was not called before RTIKIT_Init")
			}
			return op(c)
		})
	}
	calls["TM_SetLBTSStartProc"] = setStarted
	return calls
}

func (c *call) openTM() (err error) {
	options := c.tmOptions
	automatic := !c.topologyStated && options.Algorithm != tm.Butterfly
	options.Topology = options.Topology || automatic
	if c.clock, err = tm.New(c.endpoint, tm.Float64(), options); err != nil {
		return err
	}
	if c.listenForStarts(); !automatic {
		return nil
	}
	const name = "\x00everyone" // no C string is this
	if c.everyone, err = c.clock.CreateChannel(c.p, name, sim.Never); errors.Is(err, tm.ErrDuplicateName) {
		c.everyone, err = c.clock.FindChannel(c.p, name, sim.Never)
	}
	if err != nil {
		return err
	}
	c.everyone.Subscribe()
	if err := c.everyone.Publish(math.Inf(-1)); err != nil {
		return err
	}
	// Finding the channel ticks, and nobody has handlers yet, so none may send until all have found it.
	return c.awaitAll()
}

// awaitAll is a barrier that does not tick.
func (c *call) awaitAll() error {
	port, nodes := fabric.PortNamed("c init"), c.machine.Nodes()
	if c.self != nodes[0] {
		if err := c.self.Send(c.p, nodes[0], port, fabric.Message{}, sim.Never); err != nil {
			return err
		}
		_, _, err := c.self.Recv(c.p, port, sim.Never)
		return err
	}
	for range nodes[1:] {
		if _, _, err := c.self.Recv(c.p, port, sim.Never); err != nil {
			return err
		}
	}
	for _, node := range nodes[1:] {
		if err := c.self.Send(c.p, node, port, fabric.Message{}, sim.Never); err != nil {
			return err
		}
	}
	return nil
}

func (c *call) giveChannel(channel *tm.Channel[float64], err error) error {
	if err == nil {
		c.value = c.handles.addOnce(channel, channel)
	}
	return err
}

// stated notes that the process has described its own channels, unless that failed.
func (c *call) stated(err error) error {
	if err == nil && c.everyone != nil {
		c.everyone.Unsubscribe()
	}
	return err
}

// tagAt takes the address of a tag, which need not be aligned in its message.
func (c *call) tagAt() []byte { return view[byte](c.pointer("the tag"), tm.TagSize) }

func putTag(c *call) error {
	binary.BigEndian.PutUint64(c.tagAt(), uint64(c.clock.Tag()))
	return nil
}

func takeIn(c *call) error {
	return c.clock.Received(c.float("the time stamp"), tm.Tag(binary.BigEndian.Uint64(c.tagAt())))
}

func startLBTS(c *call) error {
	minimum, done, number := c.float("the minimum"), c.doneOf(c.word()), optionalResult[int](c, "the transaction's number")
	var err error
	*number, err = c.clock.Start(minimum, done)
	return err
}

func (s *server) doneOf(function uint64) tm.Done[float64] {
	if function == 0 {
		return nil
	}
	return func(bound tm.Bound[float64], transaction int) {
		s.handled++
		_, err := s.runHandler(doneProc, function, math.Float64bits(bound.Time), uint64(transaction))
		s.handlerError = errors.Join(s.handlerError, err)
	}
}

// setStarted may come before RTIKIT_Init.
func setStarted(c *call) error {
	if c.started = c.word(); c.clock == nil {
		return nil
	}
	return inKit(func(c *call) error { c.listenForStarts(); return nil })(c)
}

func (s *server) listenForStarts() {
	if s.started == 0 {
		s.clock.OnStart(nil)
	} else {
		s.clock.OnStart(s.hearStart)
	}
}

func (s *server) hearStart(transaction int) (float64, tm.Done[float64], bool) {
	s.handled++
	results, err := s.runHandler(startedProc, s.started, uint64(transaction))
	answer, minimum := int64(results[0]), math.Float64frombits(results[1])
	switch {
	case answer == tmAccept && math.IsNaN(minimum):
		err = fail(invalid, "the LBTS-started handler gave a minimum that is not a number, so transaction %d is deferred", transaction)
	case answer != tmAccept && answer != tmDefer:
		err = fail(invalid, "the LBTS-started handler returned %d, not TM_ACCEPT or TM_DEFER, so transaction %d is deferred", answer, transaction)
	}
	s.handlerError = errors.Join(s.handlerError, err)
	return minimum, s.doneOf(results[2]), answer == tmAccept && err == nil
}
