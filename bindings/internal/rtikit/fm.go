package rtikit

import (
	"math"
	"reflect"
	"slices"

	"weft/bindings/internal/api"
	"weft/lib/fm"
	"weft/lib/mb"
	"weft/machine/fabric"
	"weft/machine/units"
)

// rtiFM is FM as a script sees it: the libraries' own handlers are out of its reach.
type rtiFM struct {
	endpoint *fm.Endpoint
	numbers  []int
}

func rtiFMClasses() []api.Class {
	return []api.Class{forLiveRuns(api.Class{
		Name: "fm", Type: reflect.TypeFor[*rtiFM](), Unique: true,
		Doc: "Fast Messages: reliable, ordered messages that each name a handler at their destination.",
		Methods: []api.Func{
			{
				Name: "register", Sig: "(name: string, handler: fun(message: fm_message, from: node)): integer", Call: fmRegister,
				Doc: "Adds a handler and returns the next number. Every node must register the same names in the same order.",
			},
			{
				Name: "begin", Sig: "(to: node, handler: integer): fm_stream",
				Doc:  "Opens a message to be written in pieces.",
				Call: func(c api.Call) int { return c.Return(fmBegin(c)) },
			},
			{
				Name: "send", Sig: "(to: node, handler: integer, ...: message): boolean",
				Doc: "Sends the pieces as one message. It waits for the network, but never for the receiver to tick.",
				Call: func(c api.Call) int {
					stream := fmBegin(c)
					fmWrite(c, stream, 4)
					return c.Outcome(stream.End(c.Process()))
				},
			},
			{
				Name: "extract", Sig: "(): integer", Doc: "The same as the kit's tick, under FM's name.",
				Call: func(c api.Call) int { return rtiExtract(c, api.Self[*rtiFM](c).endpoint) },
			},
		},
	}, []string{"register"}, []string{"begin"}), {
		Name: "fm_stream", Type: reflect.TypeFor[*fm.Stream](), Doc: "A message that is being written.",
		Methods: []api.Func{
			{
				Name: "write", Sig: "(...: message): fm_stream", Doc: "Adds pieces. Only a message's last piece may be a blob.",
				Call: func(c api.Call) int {
					fmWrite(c, api.Self[*fm.Stream](c), 2)
					return c.Push(c.Value(1))
				},
			},
			{
				Name: "finish", Sig: "(): boolean", Doc: "Sends the message. Messages to one node arrive in the order finished.",
				Call: func(c api.Call) int { return c.Outcome(api.Self[*fm.Stream](c).End(c.Process())) },
			},
		},
	}, {
		Name: "fm_message", Type: reflect.TypeFor[*fm.Message](), Doc: "A message that has arrived. Its length is the bytes not yet read.",
		Len: func(c api.Call) int { return c.Return(api.Self[*fm.Message](c).Body.Size()) },
		Methods: []api.Func{{
			Name: "read", Sig: "(size?: integer): message", Call: fmRead,
			Doc: "Takes the next bytes, however the sender divided them. With no size it takes all that remain, or, once they are gone, the final blob.",
		}},
	}}
}

func fmRegister(c api.Call) int {
	self, name, handler, r := api.Self[*rtiFM](c), c.String(2), api.Arg[*api.Function](c, 3), c.Runtime()
	number, err := self.endpoint.Register(fm.Handler{Name: name, Extract: func(m *fm.Message) error {
		r.Callback(handler, m, m.From)
		return nil
	}})
	c.Check(err)
	self.numbers = append(self.numbers, number)
	return c.Return(number)
}

func fmBegin(c api.Call) *fm.Stream {
	self := api.Self[*rtiFM](c)
	to, handler := api.Arg[*fabric.Node](c, 2), c.Int(3, 0, math.MaxInt32)
	if !slices.Contains(self.numbers, handler) {
		c.Raise("%d is not the number of a handler that the script has registered on %s", handler, self.endpoint.Node().Name)
	}
	stream, err := self.endpoint.Begin(to, handler)
	c.Check(err)
	return stream
}

func fmWrite(c api.Call, stream *fm.Stream, first int) {
	size := 0
	for i := first; i <= c.Count(); i++ {
		size += len(c.Message(i).Data)
	}
	c.Reserve(2 * size) // once in the stream, and once behind its header
	for i := first; i <= c.Count(); i++ {
		c.Check(stream.Write(c.Message(i)))
	}
}

func fmRead(c api.Call) int {
	m := api.Self[*fm.Message](c)
	count := len(m.Body.Data)
	if c.Given(2) {
		count = c.Int(2, 0, math.MaxInt32)
	} else if count == 0 {
		last := m.Body
		m.Body = fabric.Message{}
		return c.Return(last)
	}
	piece, err := m.Read(count)
	c.Check(err)
	return c.Return(piece)
}

func rtiPoolFunc() api.Func {
	return api.Func{
		Name: "pool", Sig: "(count: integer, size: size): pool", Doc: "Makes a pool of buffers of one size. It needs no kit.",
		Call: func(c api.Call) int {
			pool, err := mb.NewPool(api.Arg[int](c, 1), int(api.Arg[units.Size](c, 2)))
			c.Check(err)
			return c.Return(pool)
		},
	}
}

func rtiPoolClasses() []api.Class {
	return []api.Class{{
		Name: "pool", Type: reflect.TypeFor[*mb.Pool](), Doc: "A fixed number of message buffers.",
		Fields: []api.Field{
			api.Getter("available", "integer", "The buffers not lent out.", func(p *mb.Pool) any { return p.Available() }),
		},
		Methods: []api.Func{
			{
				Name: "get", Sig: "(): pool_buffer?, string?", Doc: `Lends a buffer, or returns nil, "empty".`,
				Call: func(c api.Call) int {
					if buffer := api.Self[*mb.Pool](c).Get(); buffer != nil {
						return c.Return(buffer)
					}
					return c.Fail("empty")
				},
			},
			{
				Name: "free", Sig: "(buffer: pool_buffer)", Doc: "Takes a buffer back. A second free, or another pool's buffer, is an error.",
				Call: func(c api.Call) int {
					c.Check(api.Self[*mb.Pool](c).Free(api.Arg[*mb.Buffer](c, 2)))
					return 0
				},
			},
		},
	}, {
		Name: "pool_buffer", Type: reflect.TypeFor[*mb.Buffer](), Doc: "A buffer lent by a pool. Using it after it is freed is an error.",
		Fields: []api.Field{
			api.Fixed("size", "integer", "The most bytes that it holds.", func(b *mb.Buffer) any { return b.Size() }),
		},
		Methods: []api.Func{
			{
				Name: "write", Sig: "(message: message)", Doc: "Replaces what the buffer holds.",
				Call: func(c api.Call) int {
					c.Check(api.Self[*mb.Buffer](c).Store(c.Message(2)))
					return 0
				},
			},
			{
				Name: "read", Sig: "(): message", Doc: "Returns what the buffer holds.",
				Call: func(c api.Call) int {
					message, err := api.Self[*mb.Buffer](c).Load()
					c.Check(err)
					return c.Return(message)
				},
			},
		},
	}}
}
