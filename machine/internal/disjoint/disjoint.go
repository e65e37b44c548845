// Package disjoint finds what a graph's links join.
package disjoint

// Sets is a forest of the numbers from 0, in which each set's root is its lowest member.
type Sets[T int | int32] []T

// New puts each number below count in a set of its own.
func New[T int | int32](count int) Sets[T] {
	s := make(Sets[T], count)
	for i := range s {
		s[i] = T(i)
	}
	return s
}

// Find returns the root of a number's set.
func (s Sets[T]) Find(i T) T {
	for s[i] != i {
		s[i] = s[s[i]]
		i = s[i]
	}
	return i
}

// Join merges the sets of two numbers.
func (s Sets[T]) Join(a, b T) {
	a, b = s.Find(a), s.Find(b)
	s[max(a, b)] = min(a, b)
}
