package tm

import (
	"cmp"
	"errors"
	"fmt"

	"weft/lib/internal/wire"
	"weft/machine/fabric"
)

var codec = wire.NewCodec[packet]("TM-Kit", 1) //nolint:gochecknoglobals // it never changes

// packet is a message as it travels. Its times are what Times.Encode gave.
type packet struct {
	_           struct{} `cbor:",toarray"`
	Kind        kind
	Transaction int
	Trial, Step int
	Balance     int
	Bound       packedBound
	Entries     []packedEntry
	Results     []packedResult
}

type packedBound struct {
	_         struct{} `cbor:",toarray"`
	Time      string
	Holder    int
	Transient bool
}

type packedEntry struct {
	_     struct{} `cbor:",toarray"`
	Bound packedBound
	Links []packedLink
}

type packedLink struct {
	_                           struct{} `cbor:",toarray"`
	Channel                     int
	Subscribes                  bool
	AsOf, Lookahead, Connection *string
}

type packedResult struct {
	_     struct{} `cbor:",toarray"`
	Node  int
	Bound packedBound
}

// withTimes is a packet of a simulation whose times have no encoder. They go beside it, in the order of their places in it.
type withTimes[T any] struct {
	packet fabric.Encoded
	times  []T
}

// coder converts the times of one message, and keeps the first error.
type coder[T any] struct {
	*Times[T]
	beside []T
	err    error
}

// encode returns the Value of a fabric.Message.
func encode[T any](times *Times[T], m *message[T]) (any, error) {
	c := coder[T]{Times: times}
	k := packet{Kind: m.kind, Transaction: m.transaction, Trial: m.trial, Step: m.step, Balance: m.sum.balance}
	if m.kind.hasTime() {
		k.Bound = c.packBound(m.sum.bound)
	}
	k.Entries = convert(m.sum.entries, func(e entry[T]) packedEntry {
		return packedEntry{Bound: c.packBound(e.bound), Links: convert(e.links, c.packLink)}
	})
	k.Results = convert(m.results, func(r result[T]) packedResult { return packedResult{Node: r.node, Bound: c.packBound(r.bound)} })
	if times.Encode == nil {
		return withTimes[T]{codec.Encode(&k), c.beside}, nil
	}
	return codec.Encode(&k), c.err
}

// decode reads what encode gave. The protocol must still check the message.
func decode[T any](times *Times[T], value any) (*message[T], error) {
	c := coder[T]{Times: times}
	if with, ok := value.(withTimes[T]); ok && times.Decode == nil {
		value, c.beside = with.packet, with.times
	} else if _, bytes := value.(fabric.Encoded); !bytes || times.Decode == nil {
		return nil, errors.New("TM-Kit there has another type of time")
	}
	k, err := codec.Decode(value)
	if err != nil {
		return nil, err
	} else if k.Kind >= kinds {
		return nil, fmt.Errorf("TM-Kit has no message of kind %d", k.Kind)
	}
	m := &message[T]{kind: k.Kind, transaction: k.Transaction, trial: k.Trial, step: k.Step, sum: tally[T]{balance: k.Balance}}
	if m.kind.hasTime() {
		m.sum.bound = c.unpackBound(k.Bound)
	}
	m.sum.entries = convert(k.Entries, func(e packedEntry) entry[T] {
		return entry[T]{c.unpackBound(e.Bound), convert(e.Links, c.unpackLink)}
	})
	m.results = convert(k.Results, func(r packedResult) result[T] { return result[T]{r.Node, c.unpackBound(r.Bound)} })
	if c.err != nil {
		return nil, fmt.Errorf("a logical time in it cannot be read: %w", c.err)
	}
	return m, nil
}

// convert returns nil for an empty list.
func convert[A, B any](list []A, each func(A) B) []B {
	if len(list) == 0 {
		return nil
	}
	converted := make([]B, len(list))
	for i, item := range list {
		converted[i] = each(item)
	}
	return converted
}

func (c *coder[T]) pack(t T) string {
	if c.Encode == nil {
		c.beside = append(c.beside, t)
		return ""
	}
	bytes, err := c.Encode(t)
	c.err = cmp.Or(c.err, err)
	return bytes
}

func (c *coder[T]) unpack(bytes string) (t T) {
	if c.Decode == nil {
		t, c.beside = c.beside[0], c.beside[1:] // only encode makes a withTimes
		return t
	}
	t, err := c.Decode(bytes)
	c.err = cmp.Or(c.err, err)
	return t
}

func (c *coder[T]) packBound(b Bound[T]) packedBound {
	return packedBound{Time: c.pack(b.Time), Holder: b.Holder, Transient: b.Transient}
}

func (c *coder[T]) unpackBound(b packedBound) Bound[T] {
	return Bound[T]{c.unpack(b.Time), b.Holder, b.Transient}
}

func (c *coder[T]) packLink(l link[T]) packedLink {
	pack := func(o optional[T]) *string {
		if !o.set {
			return nil
		}
		bytes := c.pack(o.value)
		return &bytes
	}
	return packedLink{Channel: l.channel, Subscribes: l.subscribes, AsOf: pack(l.asOf), Lookahead: pack(l.lookahead), Connection: pack(l.connection)}
}

func (c *coder[T]) unpackLink(l packedLink) link[T] {
	unpack := func(bytes *string) optional[T] {
		if bytes == nil {
			return optional[T]{}
		}
		return optional[T]{c.unpack(*bytes), true}
	}
	return link[T]{l.Channel, l.Subscribes, unpack(l.AsOf), unpack(l.Lookahead), unpack(l.Connection)}
}
