// Package tape stands between a session and everything outside it. It records what the outside answered, so that
// a second run of the same code gets the same answers and touches nothing, and it notices if that run asks anything else.
package tape

import (
	"errors"
	"hash/crc32"
	"slices"
)

const (
	// maxSize bounds what is kept of the answers.
	maxSize = 512 << 20
	// recordSize is about what a record takes besides its text.
	recordSize = 160
	// affordStep is how much the tape grows before it asks again whether there is room.
	affordStep = 16 << 20
)

// ErrDeparted is the answer to a question that the first run did not ask.
var ErrDeparted = errors.New("it read, wrote or ran something else")

// Mode says what a tape does with questions.
type Mode int

// The modes.
const (
	// Idle passes them on to the outside, and keeps nothing.
	Idle Mode = iota
	// Recording passes them on, and keeps the answers.
	Recording
	// Playing gives the answers that were kept.
	Playing
	// Muted drops what is written, and refuses every question.
	Muted
)

// Place is how far a run has got on its tape. Two runs have the same Place only if they have asked and written the same.
type Place struct {
	count uint64
	sum   uint32
}

// A record is one answer. Writes that succeed, which are nearly all, have none.
type record struct {
	Place
	value any
	err   error
	// These are what the question did to the standard streams.
	inputAt int
	printed string
}

// Reel is the answers that one run has had.
type Reel struct {
	records []record
	*shared
}

// shared is common to all the tapes that descend from one session.
type shared struct {
	texts       map[string]string
	claims      map[string]*claim
	input       []byte
	size, asked int
	full        bool
}

// Tape serves one session.
type Tape struct {
	Mode Mode
	// Afford, if set, may refuse the memory for the tape to grow.
	Afford func(bytes int) error
	// Note tells the user of a file that has changed under a run that goes on.
	Note func(format string, args ...any)
	// Departed hears that a run which is Playing has left the first one.
	Departed func(error)

	reel    Reel
	played  int // records
	place   Place
	inputAt int
	printed []byte
	// reached is the size at which this run has left each file that it appends to.
	reached map[*tail]int64
}

// New returns an empty tape.
func New() *Tape {
	return From(Reel{shared: &shared{texts: map[string]string{}, claims: map[string]*claim{}}})
}

// From returns a tape that can play a reel from its start.
func From(reel Reel) *Tape { return &Tape{reel: reel, reached: map[*tail]int64{}} }

// Reel holds the answers so far. Nothing that happens later changes it.
func (t *Tape) Reel() Reel { return Reel{slices.Clip(t.reel.records), t.reel.shared} }

// Cut drops the answers that have not been played, so that recording can go on from here.
func (t *Tape) Cut() { t.reel.records = slices.Clip(t.reel.records[:t.played]) }

// Place is how far the run has got.
func (t *Tape) Place() Place { return t.place }

// Full reports that the answers did not fit, and are lost.
func (t *Tape) Full() bool { return t.reel.full }

// While calls fn with the tape in another mode.
func (t *Tape) While(mode Mode, fn func()) {
	before := t.Mode
	defer func() { t.Mode = before }()
	t.Mode = mode
	fn()
}

// Ask gets an answer from outside, or from the first run. Whatever ask does through the tape is part of that one
// answer. The value is given to every later run, so nobody may change it.
func Ask[T any](t *Tape, question string, ask func() (T, error)) (value T, err error) {
	switch t.Mode {
	case Idle:
		return ask()
	case Muted:
		return value, errors.ErrUnsupported
	}
	if t.advance([]byte(question)); t.Mode == Recording {
		before := len(t.printed)
		t.While(Idle, func() { value, err = ask() })
		t.keep(record{t.place, value, err, t.inputAt, string(t.printed[before:])})
		return value, err
	}
	kept, found := t.next()
	if !found {
		return value, t.depart()
	}
	t.inputAt = kept.inputAt
	t.print([]byte(kept.printed))
	value, _ = kept.value.(T) // it may be nil
	return value, kept.err
}

// Tell changes something outside, unless the first run has done that already.
func (t *Tape) Tell(what string, tell func() error) error {
	_, err := t.write(what, nil, func([]byte) (int, error) { return 0, tell() })
	return err
}

func (t *Tape) write(where string, data []byte, write func([]byte) (int, error)) (n int, err error) {
	switch t.Mode {
	case Idle:
		return write(data)
	case Muted:
		return len(data), nil
	}
	t.place.sum = crc32.Update(t.place.sum, crc32.IEEETable, data)
	if t.advance([]byte(where)); t.Mode == Recording {
		if t.While(Idle, func() { n, err = write(data) }); err != nil {
			t.keep(record{Place: t.place, value: n, err: err})
		}
		return n, err
	}
	if kept, found := t.next(); found {
		n, _ = kept.value.(int)
		return n, kept.err
	}
	if t.played < len(t.reel.records) && t.reel.records[t.played].count <= t.place.count {
		return 0, t.depart()
	}
	return len(data), nil
}

func (t *Tape) advance(question []byte) {
	t.place = Place{t.place.count + 1, crc32.Update(t.place.sum, crc32.IEEETable, question)}
}

func (t *Tape) next() (record, bool) {
	if t.played == len(t.reel.records) || t.reel.records[t.played].Place != t.place {
		return record{}, false
	}
	t.played++
	return t.reel.records[t.played-1], true
}

func (t *Tape) depart() error {
	if t.Departed != nil {
		t.Departed(ErrDeparted)
	}
	return ErrDeparted
}

func (t *Tape) keep(r record) {
	if t.grow(recordSize + len(r.printed)); t.reel.full {
		t.reel.records = nil
		return
	}
	t.reel.records = append(t.reel.records, r)
}

// text keeps one copy of what may be read many times.
func (t *Tape) text(data []byte) string {
	if known, ok := t.reel.texts[string(data)]; ok {
		return known
	}
	text := string(data)
	if t.grow(len(text)); !t.reel.full {
		t.reel.texts[text] = text
	}
	return text
}

// grow gives up the tape before it can be the reason why a run reaches its limit of memory.
func (t *Tape) grow(bytes int) {
	s := t.reel.shared
	if s.size += bytes; s.full || s.size < s.asked+affordStep {
		return
	}
	if s.asked = s.size; s.size > maxSize || t.Afford != nil && t.Afford(s.size) != nil {
		s.full, s.texts = true, nil
	}
}
