package tm

// Tag is the mark that a time-stamped message carries. It records which
// transactions its sender had answered, and is less than 2^52, so a float64
// holds it exactly.
//
// The low bits are the first transaction not answered. Above them, bit i says
// that the transaction i further on was answered out of turn.
type Tag uint64

const (
	tagCountBits = 36
	// TagSize is the number of bytes that a Tag takes on the wire.
	TagSize = 8
)

func (t Tag) next() int     { return int(t & (1<<tagCountBits - 1)) }
func (t Tag) ahead() uint64 { return uint64(t >> tagCountBits) }

// answered reports whether the sender had answered transaction id.
func (t Tag) answered(id int) bool {
	return id < t.next() || t.ahead()>>(id-t.next())&1 == 1
}

// with returns the tag of a node that has also answered transaction id.
func (t Tag) with(id int) Tag {
	next, ahead := t.next(), t.ahead()|1<<(id-t.next())
	for ahead&1 == 1 {
		next, ahead = next+1, ahead>>1
	}
	return Tag(ahead)<<tagCountBits | Tag(next)
}
