package tm

import "container/heap"

// solve works out each node's own LBTS from all the entries of a transaction.
//
// A node can act no earlier than the lesser of its minimum and its LBTS. A
// channel is bounded by what its publishers can then send, and a node's LBTS is
// the least of its channels and of the transient messages that it received.
// That is a shortest-path problem over nodes and channels.
func solve[T any](times *Times[T], nodes int, entries []entry[T]) []result[T] {
	if entries == nil {
		return nil
	}
	s := search[T]{times: times, results: make([]result[T], nodes), links: make([][]link[T], nodes), places: map[int]int{}}
	for i := range s.results {
		s.results[i] = result[T]{i, times.unbounded()}
	}
	for _, e := range entries {
		s.load(e)
	}
	settled := make([]bool, nodes+len(s.subscribers))
	for len(s.queue) > 0 {
		v := heap.Pop(&s).(vertex[T])
		if settled[v.index] {
			continue
		}
		settled[v.index] = true
		if v.index < nodes {
			s.leaveNode(v)
		} else {
			s.leaveChannel(v)
		}
	}
	return s.results
}

// vertex is a node, or a channel numbered after the nodes.
type vertex[T any] struct {
	index int
	bound Bound[T]
}

type search[T any] struct {
	times       *Times[T]
	results     []result[T]
	links       [][]link[T] // by node
	places      map[int]int // numbers from 0 the channels that are in use
	subscribers [][]int     // by place
	queue       []vertex[T]
}

func (s *search[T]) load(e entry[T]) {
	node := e.bound.Holder - 1
	heap.Push(s, vertex[T]{node, e.bound})
	if e.bound.Transient {
		s.results[node].bound = s.times.lower(s.results[node].bound, e.bound)
		return
	}
	s.links[node] = e.links
	for _, l := range e.links {
		place, known := s.places[l.channel]
		if !known {
			place = len(s.subscribers)
			s.places[l.channel], s.subscribers = place, append(s.subscribers, nil)
		}
		if l.subscribes {
			s.subscribers[place] = append(s.subscribers[place], node)
		}
	}
}

func (s *search[T]) leaveNode(v vertex[T]) {
	for _, l := range s.links[v.index] {
		open := l.opens(s.times, v.bound.Time)
		if !open.set {
			continue
		}
		if l.lookahead.set {
			open.value = s.times.Add(open.value, l.lookahead.value)
		}
		heap.Push(s, vertex[T]{len(s.results) + s.places[l.channel], Bound[T]{open.value, v.bound.Holder, v.bound.Transient}})
	}
}

func (s *search[T]) leaveChannel(v vertex[T]) {
	for _, node := range s.subscribers[v.index-len(s.results)] {
		s.results[node].bound = s.times.lower(s.results[node].bound, v.bound)
		heap.Push(s, vertex[T]{node, v.bound})
	}
}

func (s *search[T]) Len() int      { return len(s.queue) }
func (s *search[T]) Swap(i, j int) { s.queue[i], s.queue[j] = s.queue[j], s.queue[i] }
func (s *search[T]) Push(v any)    { s.queue = append(s.queue, v.(vertex[T])) }

func (s *search[T]) Less(i, j int) bool {
	return s.times.Less(s.queue[i].bound.Time, s.queue[j].bound.Time)
}

func (s *search[T]) Pop() any {
	last := s.queue[len(s.queue)-1]
	s.queue = s.queue[:len(s.queue)-1]
	return last
}
