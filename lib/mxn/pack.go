package mxn

import (
	"fmt"
	"slices"
)

// Sends lists the messages that a rank of the source sends, by receiver.
func (s *Schedule) Sends(rank int) ([]Message, error) { return s.messagesOf(source, rank) }

// Receives lists the messages that a rank of the destination receives, by sender.
func (s *Schedule) Receives(rank int) ([]Message, error) { return s.messagesOf(destination, rank) }

func (s *Schedule) messagesOf(at side, rank int) (messages []Message, err error) {
	if err := s.checkRank(at, rank); err != nil {
		return nil, err
	}
	for q := range s.plan.pairs(at, rank) {
		messages = append(messages, Message{q.ends[source], q.ends[destination], q.size})
	}
	return messages, nil
}

// Pack is for programs that bring their own transport. It appends to buffer all that a rank of the source
// sends from its cells, src: one message after another in the order of [Schedule.Sends], as MPI_Alltoallv takes them.
func Pack[T any](s *Schedule, rank int, buffer, src []T) ([]T, error) {
	size, err := s.checkPart(source, rank, len(src))
	if err != nil {
		return buffer, err
	}
	buffer = slices.Grow(buffer, size)
	for q := range s.plan.pairs(source, rank) {
		buffer = appendPacked(buffer, s.plan, q, src)
	}
	return buffer, nil
}

// Unpack writes all that a rank of the destination receives into its cells, dst. The buffer holds one message
// after another, in the order of [Schedule.Receives]. The senders' schedules must have been made from the same layouts and regions.
func Unpack[T any](s *Schedule, rank int, dst, buffer []T) error {
	size, err := s.checkPart(destination, rank, len(dst))
	if err != nil {
		return err
	}
	if len(buffer) != size {
		return fmt.Errorf("rank %d of the destination receives %d elements, but the buffer has %d", rank+1, size, len(buffer))
	}
	if err := checkSummable[T](s.plan); err != nil {
		return err
	}
	unpackAll(s.plan, rank, dst, buffer)
	return nil
}

func (s *Schedule) checkRank(at side, rank int) error {
	if s.plan == nil {
		return errFreed
	}
	if ranks := s.plan.layouts[at].ranks; rank < 0 || rank >= ranks {
		return fmt.Errorf("the %v has ranks 1 to %d, not %d", at, ranks, rank+1)
	}
	return nil
}

// checkPart returns the number of elements in a rank's messages.
func (s *Schedule) checkPart(at side, rank, cells int) (size int, err error) {
	if err := s.checkRank(at, rank); err != nil {
		return 0, err
	}
	for q := range s.plan.pairs(at, rank) {
		size += q.size
	}
	return size, s.plan.checkCells(at, rank, cells)
}

func (p *plan) checkCells(at side, rank, cells int) error {
	if want := p.layouts[at].Cells(rank); cells != want {
		return fmt.Errorf("rank %d of the %v should have %d elements, but %d were supplied", rank+1, at, want, cells)
	}
	return nil
}

func checkSummable[T any](p *plan) error {
	if p.sums() && accumulator[T]() == nil {
		return fmt.Errorf("the schedule sums shared ids, which needs an element type of MxN or int, not %T", *new(T))
	}
	return nil
}

func appendPacked[T any](buffer []T, p *plan, q pair, src []T) []T {
	at := len(buffer)
	buffer = slices.Grow(buffer, q.size)[:at+q.size]
	executeAll(p.programs(q, source), buffer[at:], src)
	return buffer
}

func unpackAll[T any](p *plan, rank int, dst, buffer []T) {
	for q := range p.pairs(destination, rank) {
		executeAll(p.programs(q, destination), dst, buffer)
		buffer = buffer[q.size:]
	}
}

// programs packs the pair's elements at its source, or unpacks them at its destination.
func (p *plan) programs(q pair, at side) []program {
	var programs []program
	size := 0
	for _, m := range p.moves(q) {
		programs = append(programs, m.packed(at.other(), size).compile())
		size += m.size()
	}
	return programs
}
