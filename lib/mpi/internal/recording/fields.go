package recording

import (
	"bytes"
	"fmt"
	"math"

	"weft/lib/mpi/internal/ops"
	"weft/machine/units"
)

// longestTime leaves room to add a few times together.
const longestTime = math.MaxInt64 / 4 / int64(units.Nanosecond)

// fields reads the rest of a line. It keeps its first error, and gives zeros from then on.
type fields struct {
	words ops.Words
	err   error
}

func (f *fields) fail(format string, args ...any) {
	if f.err == nil {
		f.err = fmt.Errorf(format, args...)
	}
}

func (f *fields) peek() []byte {
	rest := f.words
	return rest.Next()
}

func (f *fields) more() bool { return f.err == nil && len(f.peek()) > 0 }

func (f *fields) end() {
	if f.more() {
		f.fail("%.40q is one field too many", f.peek())
	}
}

func (f *fields) parse(word []byte, what string, most int64) int64 {
	switch n, ok := ops.Whole(word); {
	case f.err != nil:
	case len(word) == 0:
		f.fail("%s is missing", what)
	case !ok || n < 0:
		f.fail("%s must be a whole number from 0 up, not %.40q", what, word)
	case n > most:
		f.fail("%s is %d, and can be at most %d", what, n, most)
	default:
		return n
	}
	return 0
}

func (f *fields) number(what string) int64 { return f.parse(f.words.Next(), what, math.MaxInt64) }

func (f *fields) index(what string) int { return int(f.parse(f.words.Next(), what, math.MaxInt32)) }

func (f *fields) size() units.Size { return units.Size(f.number("the size")) }

func (f *fields) time(what string) units.Time {
	return units.Time(f.parse(f.words.Next(), what, longestTime)) * units.Nanosecond
}

func (f *fields) request() int {
	request := f.index("the request")
	if request == ops.Blocking {
		f.fail("requests count from 1")
	}
	return request
}

// choice reads a source or a tag. A wildcard is a star, followed by what it matched if it did.
func (f *fields) choice(what string) int {
	word, wildcard := bytes.CutPrefix(f.words.Next(), []byte("*"))
	if wildcard && len(word) == 0 {
		return ops.Any
	}
	return int(f.parse(word, what, math.MaxInt32))
}

// members appends the ranks that end a line, of which there are at most so many. A word is RANK, FIRST-LAST or FIRST-LAST/STEP.
func (f *fields) members(list []int, ranks int) []int {
	for f.more() {
		span, by, stepped := bytes.Cut(f.words.Next(), []byte("/"))
		from, to, ranged := bytes.Cut(span, []byte("-"))
		first := f.parse(from, "a member", int64(ranks-1))
		last, step := first, int64(1)
		if ranged || stepped {
			last = f.parse(to, "the last member of a range", int64(ranks-1))
		}
		if stepped {
			step = f.parse(by, "the step of a range", int64(ranks))
		}
		switch {
		case step == 0 || last < first:
			f.fail("a range of members must rise")
		case len(list)+int((last-first)/step) >= ranks:
			f.fail("there are more members than the job's %d ranks", ranks)
		}
		for rank := first; rank <= last && f.err == nil; rank += step {
			list = append(list, int(rank))
		}
	}
	if len(list) == 0 {
		f.fail("the members are missing")
	}
	return list
}

// blocks appends at most so many sizes, up to a slash or the end of the line. A word is SIZE or SIZExCOUNT.
func (f *fields) blocks(list []units.Size, ranks int) []units.Size {
	for f.more() && string(f.peek()) != "/" {
		word, times, repeated := bytes.Cut(f.words.Next(), []byte("x"))
		size, count := units.Size(f.parse(word, "a size", math.MaxInt64)), 1
		if repeated {
			count = int(f.parse(times, "the count of a size", math.MaxInt32))
		}
		if count > ranks-len(list) {
			f.fail("there are more sizes than the job's %d ranks", ranks)
			break
		}
		for range count {
			list = append(list, size)
		}
	}
	if len(list) == 0 {
		f.fail("the ranks' sizes are missing")
	}
	return list
}
