package mxn

import (
	"cmp"
	"errors"
	"slices"
)

// The checks of a message on arrival.

func decodeMessage(value any) (*message, error) {
	if m, unencoded := value.(*message); unencoded {
		return m, nil
	}
	m, err := messageCodec.Decode(value)
	if err != nil {
		return nil, err
	}
	if !m.sound() {
		return nil, errMalformed
	}
	return m, nil
}

var errMalformed = errors.New("a message of MxN makes no sense")

// counts says whether the numbers are ones that counting could have reached.
func counts(numbers ...int) bool {
	return !slices.ContainsFunc(numbers, func(n int) bool { return n < 0 || n > 1<<60 })
}

func every[T any](items []T, sound func(*T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !sound(&item) })
}

// sound checks what can be checked without knowing the receiver's state.
func (m *message) sound() bool {
	bodies := 0
	for _, has := range [...]bool{
		m.Clear != nil, m.Elements != nil, m.Ack != nil, m.Step != nil, m.Load != nil, m.Join != nil, m.Call != nil, m.Watch != nil, m.Poll != nil,
		m.Probe != nil, m.Enrol != nil, m.Lookup != nil, m.Strike != nil, m.Adopt != nil, m.Retire != nil, m.Answer != nil, m.Order != nil, m.Release != nil,
	} {
		if has {
			bodies++
		}
	}
	switch l, k := cmp.Or(m.Clear, m.Elements, m.Ack), cmp.Or(m.Join, m.Call); {
	case bodies != 1:
		return false
	case l != nil:
		return counts(l.Round.Number, l.Round.Repeat, l.Ranks[0], l.Ranks[1])
	case k != nil:
		return k.sound() && (m.Join != nil && k.By != nil && k.Verb != toRebind || m.Call != nil && k.Verb <= toRebind)
	case m.Step != nil:
		return m.Step.Side.sound() && counts(m.Step.From, m.Step.To, m.Step.Iteration)
	case m.Poll != nil:
		return m.Poll.Course.sound()
	case m.Answer != nil:
		return counts(m.Answer.Number) && every(m.Answer.Standings, (*standing).sound) && (m.Answer.Terms == nil || m.Answer.Terms.sound())
	case m.Order != nil:
		return m.Order.sound()
	case m.Adopt != nil:
		return counts(m.Adopt.Clock.Iteration)
	}
	return true
}

func (s side) sound() bool { return s == source || s == destination }

func (t *termsForm) sound() bool { return t != nil && t.terms().check() == nil }

func (c *courseForm) sound() bool { return c == nil || counts(c.Epoch, c.First) && c.First > 0 }

func (p *progress) sound() bool { return counts(p.Last.Number, p.Last.Repeat, p.Iteration) }

func (s *standing) sound() bool {
	return s.Side.sound() && counts(s.Rank, s.Iteration, s.Upcoming) && s.Through.Number >= 0 && s.Progress.sound()
}

func (k *call) sound() bool {
	if by := k.By; by != nil && (!counts(by.Rank, by.Ranks, by.Index, by.Iteration) || by.Rank >= by.Ranks) || !every(k.Standings, (*standing).sound) {
		return false
	}
	switch k.Verb {
	case toConnect:
		return k.Terms.sound() && k.Plan != nil && k.Maker != nil && len(k.Objects) == 2
	case toModify:
		return k.Terms.sound()
	case toRebind:
		return len(k.Objects) == 2
	case toRebalance:
		return len(k.Objects) == 2 && k.Clock != nil && counts(k.Clock.Iteration)
	}
	return k.Verb <= toRebalance
}

func (o *order) sound() bool {
	for _, cues := range o.Cues {
		if !every(cues, func(q *cue) bool { return counts(q.First, q.NotBefore) && q.Pace.check(source) == nil }) ||
			!slices.IsSortedFunc(cues, func(a, b cue) int { return a.First - b.First }) {
			return false
		}
	}
	return counts(o.Number, o.Posted, o.Served[0], o.Served[1]) && o.Terms.sound() && o.Course.sound() &&
		(o.Progress == nil || every(o.Progress[:], (*progress).sound))
}
