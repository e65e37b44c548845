// Package cache asks the processor to load memory ahead of its use. Addresses are only hints:
// nothing is read through them, so a stale or wrong one is harmless.
package cache

import "unsafe"

// Line is the number of bytes that the processor loads at once.
const Line = 64

// Fetch starts to load the whole of *p.
func Fetch[T any](p *T) { Prefetch(uintptr(unsafe.Pointer(p)), unsafe.Sizeof(*p)) }

// FetchRange starts to load a struct's fields from first up to, but not including, end.
func FetchRange[A, B any](first *A, end *B) {
	from := uintptr(unsafe.Pointer(first))
	Prefetch(from, uintptr(unsafe.Pointer(end))-from)
}

// FetchSlice starts to load a slice's items, or the first few lines of a long one.
func FetchSlice[T any](items []T) {
	if len(items) > 0 {
		Prefetch(uintptr(unsafe.Pointer(&items[0])), min(uintptr(len(items))*unsafe.Sizeof(items[0]), 3*Line))
	}
}
