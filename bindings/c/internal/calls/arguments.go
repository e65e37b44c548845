package calls

import (
	"math"

	"weft/machine/fabric"
	"weft/machine/sim"
	"weft/machine/units"
)

// Bounds on what one call may ask Go to copy, since Go cannot survive running out of memory.
const (
	maxMessage = 1 << 30
	maxList    = 1 << 28
)

// call is one call in progress. Its readers take the next argument, and refuse a bad one by a panic
// that guard catches. An operation reads all of its arguments before it changes anything.
type call struct {
	*server
	name      string
	arguments []uint64
	p         *sim.Process // for an operation that runs in the world
	value     uint64       // what the C function returns, if that is not a code
}

func (c *call) word() uint64 {
	next := c.arguments[0]
	c.arguments = c.arguments[1:]
	return next
}

// skipNull takes the next argument if it is NULL, and reports whether it was.
func (c *call) skipNull() bool {
	null := c.arguments[0] == 0
	if null {
		c.word()
	}
	return null
}

func (c *call) int() int   { return int(int64(c.word())) }
func (c *call) bool() bool { return c.word() != 0 }

func (c *call) float(what string) float64 { return number(c.word(), what) }

func number(bits uint64, what string) float64 {
	value := math.Float64frombits(bits)
	if math.IsNaN(value) {
		refuse(invalid, "%s is not a number", what)
	}
	return value
}

func (c *call) within(what string, least, most int) int {
	value := c.int()
	if value < least || value > most {
		refuse(invalid, "%s must be from %d to %d, got %d", what, least, most, value)
	}
	return value
}

// choice takes a constant of the header, which numbers the options from 0.
func choice[T any](c *call, what string, options ...T) T {
	return options[c.within(what, 0, len(options)-1)]
}

func (c *call) pointer(what string) uint64 { return required(c.word(), what) }

func required(address uint64, what string) uint64 {
	if address == 0 {
		refuse(invalid, "%s is NULL", what)
	}
	return address
}

func (c *call) text(what string) string { return cString(c.pointer(what)) }

func (c *call) optionalText() string {
	if address := c.word(); address != 0 {
		return cString(address)
	}
	return ""
}

// texts takes a list of strings that ends with NULL, or NULL for none.
func (c *call) texts() (list []string) {
	for address := c.word(); address != 0 && view[uint64](address, 1)[0] != 0; address += word {
		list = append(list, cString(view[uint64](address, 1)[0]))
	}
	return list
}

// array is the host's array at an address, in place. It may be NULL only if it is empty.
func array[T any](address uint64, count int, what string) []T {
	if count > 0 && required(address, what)%alignment[T]() != 0 {
		refuse(invalid, "%s is not aligned for its type", what)
	}
	return view[T](address, count)
}

// bytes takes an address and a size.
func (c *call) bytes(what string) []byte {
	address := c.word()
	return array[byte](address, c.within("the size of "+what, 0, maxMessage), what)
}

// ints copies so many int64_t.
func (c *call) ints(what string, count int) []int {
	return append([]int{}, array[int](c.word(), count, what)...)
}

// result takes the place for a result that the caller cannot do without.
func result[T any](c *call, what string) *T {
	place := &array[T](c.word(), 1, "the place for "+what)[0]
	*place = *new(T) // a wild pointer shows now, before the call has any effect
	return place
}

// optionalResult takes the place for a result, which may be NULL.
func optionalResult[T any](c *call, what string) *T {
	if c.skipNull() {
		return new(T)
	}
	return result[T](c, what)
}

// deadline takes a timeout in seconds.
func (c *call) deadline() units.Time {
	const longest = 1e6 // seconds; the clock's range is nine times that
	switch seconds := c.float("the timeout"); {
	case seconds < 0:
		panic(fail(invalid, "the timeout cannot be negative, got %v", seconds))
	case seconds > longest:
		return sim.Never
	default:
		return c.world.In(units.Time(seconds * 1e12))
	}
}

func (c *call) node(what string) *fabric.Node {
	nodes := c.machine.Nodes()
	return nodes[c.within(what, 0, len(nodes)-1)]
}

// handles are what the host holds. A number is never used twice, so a stale one is always caught.
type handles struct {
	live  map[uint64]any
	last  uint64
	found map[any]uint64 // by what was looked up
}

func (h *handles) add(object any) uint64 {
	h.last++
	h.live[h.last] = object
	return h.last
}

// addOnce is for a look-up, whose handle has no call to end it. The same key gives the same handle.
func (h *handles) addOnce(key, object any) uint64 {
	if h.found[key] == 0 {
		h.found[key] = h.add(object)
	}
	return h.found[key]
}

func handle[T any](c *call, what string) T { return lookUp[T](c, c.word(), what) }

// takeHandle is handle for the call that ends the handle's life.
func takeHandle[T any](c *call, what string) T {
	id := c.word()
	object := lookUp[T](c, id, what)
	delete(c.handles.live, id)
	return object
}

func lookUp[T any](c *call, id uint64, what string) T {
	held, known := c.handles.live[id]
	object, fits := held.(T)
	switch {
	case id == 0:
		refuse(badHandle, "%s is NULL", what)
	case !known && id <= c.handles.last:
		refuse(badHandle, "%s is a handle that is no longer valid", what)
	case !known:
		refuse(badHandle, "%s is not a handle", what)
	case !fits:
		refuse(badHandle, "%s is a handle of another kind", what)
	}
	return object
}

// A loan is memory that the host reads until the next use of the same loan.
type loan struct {
	address uint64
	size    int
}

func (l *loan) reserve(host Host, size int) []byte {
	if size > l.size || l.address == 0 {
		l.end(host)
		if l.address = host.Alloc(size); l.address == 0 {
			refuse(noMemory, "there is no memory for %d bytes", size)
		}
		l.size = size
	}
	return view[byte](l.address, size)
}

func (l *loan) text(host Host, text string) uint64 {
	copy(l.reserve(host, len(text)+1), text+"\x00")
	return l.address
}

func (l *loan) end(host Host) {
	host.Free(l.address)
	*l = loan{}
}
