package tm

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"

	"weft/lib/internal/wire"
	"weft/machine/fabric"
)

// A message travels as this byte, and then its fields as varints, in the order in which coder.message visits them. A list follows
// its length, and so does a time, which is what Times.Encode gave. CBOR, as in the other protocols, cost a sixth of a simulated round.
const version = 1

var errMalformed = errors.New("a message of TM-Kit is malformed")

// withTimes is a message of a simulation whose times have no encoder. They go beside it, in the order of their places in it.
type withTimes[T any] struct {
	bytes fabric.Encoded
	times []T
}

// coder writes or reads the fields of one message, and keeps the first error.
type coder[T any] struct {
	*Times[T]
	reading bool
	written []byte
	unread  string
	beside  []T
	err     error
}

// encode returns the Value of a fabric.Message.
func encode[T any](times *Times[T], m *message[T]) (any, error) {
	const usual = 32
	c := coder[T]{Times: times, written: append(make([]byte, 0, usual), version)}
	if c.message(m); times.Encode == nil {
		return withTimes[T]{fabric.Encoded(c.written), c.beside}, nil
	}
	return fabric.Encoded(c.written), c.err
}

// decode reads what encode gave. The protocol must still check the message.
func decode[T any](times *Times[T], value any) (*message[T], error) {
	c, m := coder[T]{Times: times, reading: true}, &message[T]{}
	if with, ok := value.(withTimes[T]); ok && times.Decode == nil {
		value, c.beside = with.bytes, with.times
	} else if _, bytes := value.(fabric.Encoded); !bytes || times.Decode == nil {
		return nil, errors.New("TM-Kit there has another type of time")
	}
	c.unread, c.err = wire.Body(value, "TM-Kit", version)
	if c.message(m); c.unread != "" {
		c.fail(errMalformed)
	}
	return m, c.err
}

func (c *coder[T]) fail(err error) { c.err, c.unread = cmp.Or(c.err, err), "" }

func (c *coder[T]) message(m *message[T]) {
	k := int(m.kind)
	if c.int(&k); k < 0 || k >= int(kinds) {
		c.fail(fmt.Errorf("TM-Kit has no message of kind %d", int64(k)))
	} else if c.reading {
		m.kind = kind(k)
	}
	for _, n := range [...]*int{&m.transaction, &m.trial, &m.step, &m.sum.balance} {
		c.int(n)
	}
	if m.kind.hasTime() {
		c.bound(&m.sum.bound)
	}
	list(c, &m.sum.entries, func(e *entry[T]) {
		c.bound(&e.bound)
		list(c, &e.links, c.link)
	})
	list(c, &m.results, func(r *result[T]) {
		c.int(&r.node)
		c.bound(&r.bound)
	})
}

// list reads an empty list as nil.
func list[T, E any](c *coder[T], items *[]E, each func(*E)) {
	count := len(*items)
	if c.int(&count); count < 0 {
		c.fail(errMalformed)
	}
	for i := 0; i < count && c.err == nil; i++ {
		if c.reading {
			*items = append(*items, *new(E))
		}
		each(&(*items)[i])
	}
}

func (c *coder[T]) bound(b *Bound[T]) {
	c.time(&b.Time)
	c.int(&b.Holder)
	c.bool(&b.Transient)
}

func (c *coder[T]) link(l *link[T]) {
	c.int(&l.channel)
	c.bool(&l.subscribes)
	for _, o := range [...]*optional[T]{&l.asOf, &l.lookahead, &l.connection} {
		if c.bool(&o.set); o.set {
			c.time(&o.value)
		}
	}
}

func (c *coder[T]) int(n *int) {
	if !c.reading {
		c.written = binary.AppendVarint(c.written, int64(*n))
	} else if read, size := binary.Varint([]byte(c.unread[:min(len(c.unread), binary.MaxVarintLen64)])); size > 0 {
		*n, c.unread = int(read), c.unread[size:]
	} else {
		c.fail(errMalformed)
	}
}

func (c *coder[T]) bool(b *bool) {
	n := 0
	if *b {
		n = 1
	}
	if c.int(&n); c.reading {
		*b = n != 0
	}
}

func (c *coder[T]) time(t *T) {
	switch {
	case c.err != nil:
	case c.Encode == nil && c.reading:
		*t, c.beside = c.beside[0], c.beside[1:] // only encode makes a withTimes
	case c.Encode == nil:
		c.beside = append(c.beside, *t)
	case c.reading:
		c.readTime(t)
	default:
		var bytes string
		bytes, c.err = c.Encode(*t)
		c.written = append(binary.AppendVarint(c.written, int64(len(bytes))), bytes...)
	}
}

func (c *coder[T]) readTime(t *T) {
	var size int
	if c.int(&size); c.err != nil || size < 0 || size > len(c.unread) {
		c.fail(errMalformed)
		return
	}
	read, err := c.Decode(c.unread[:size])
	if *t, c.unread = read, c.unread[size:]; err != nil {
		c.fail(fmt.Errorf("a logical time in it cannot be read: %w", err))
	}
}
