package trace

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/afero"

	"weft/machine/units"
)

const (
	defaultRunLength = 1 << 20
	changeBytes      = 20
)

type change struct {
	at     units.Time
	signal uint32
	value  int64
}

// spool sorts any number of changes by time in bounded memory, keeping the order of equal ones.
// Sorted runs go to a temporary file, and are merged at the end.
type spool struct {
	fsys      afero.Fs
	runLength int
	held      []change
	file      afero.File
	runs      int
	err       error
}

func (s *spool) add(c change) {
	if s.held = append(s.held, c); len(s.held) == s.runLength {
		if s.err == nil {
			s.err = s.writeRun()
		}
		s.held = s.held[:0]
	}
}

func (s *spool) sortHeld() {
	slices.SortStableFunc(s.held, func(a, b change) int { return cmp.Compare(a.at, b.at) })
}

func (s *spool) writeRun() (err error) {
	if s.file == nil {
		if s.file, err = afero.TempFile(s.fsys, "", "weft-trace"); err != nil {
			return err
		}
	}
	s.sortHeld()
	encoded := make([]byte, 0, len(s.held)*changeBytes)
	for _, c := range s.held {
		encoded = binary.LittleEndian.AppendUint64(encoded, uint64(c.at))
		encoded = binary.LittleEndian.AppendUint32(encoded, c.signal)
		encoded = binary.LittleEndian.AppendUint64(encoded, uint64(c.value))
	}
	s.runs++
	_, err = s.file.Write(encoded)
	return err
}

// run is the unread part of a sorted run.
type run struct {
	head change
	rest *bufio.Reader
}

func (r *run) advance() error {
	encoded, err := r.rest.Peek(changeBytes)
	if err != nil {
		return err
	}
	order := binary.LittleEndian
	r.head = change{units.Time(order.Uint64(encoded)), order.Uint32(encoded[8:]), int64(order.Uint64(encoded[12:]))}
	_, err = r.rest.Discard(changeBytes)
	return err
}

// drain yields every change in order, and removes the file.
func (s *spool) drain(yield func(change)) error {
	if s.file == nil && s.err == nil {
		s.sortHeld()
		for _, c := range s.held {
			yield(c)
		}
		return nil
	}
	err := s.err
	if err == nil && len(s.held) > 0 {
		err = s.writeRun()
	}
	if err == nil {
		err = s.merge(yield)
	}
	if err = cmp.Or(err, s.remove()); err != nil {
		return fmt.Errorf("cannot sort the waveforms in a temporary file: %w", err)
	}
	return nil
}

func (s *spool) remove() error {
	if s.file == nil {
		return nil
	}
	return cmp.Or(s.file.Close(), s.fsys.Remove(s.file.Name()))
}

func (s *spool) merge(yield func(change)) error {
	size := int64(s.runLength) * changeBytes
	runs := make([]*run, s.runs)
	for i := range runs {
		runs[i] = &run{rest: bufio.NewReader(io.NewSectionReader(s.file, int64(i)*size, size))}
		if err := runs[i].advance(); err != nil {
			return err
		}
	}
	for len(runs) > 0 {
		first := slices.MinFunc(runs, func(a, b *run) int { return cmp.Compare(a.head.at, b.head.at) })
		yield(first.head)
		if err := first.advance(); errors.Is(err, io.EOF) {
			runs = slices.DeleteFunc(runs, func(r *run) bool { return r == first })
		} else if err != nil {
			return err
		}
	}
	return nil
}
