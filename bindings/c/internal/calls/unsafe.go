package calls

import "unsafe"

// This file is all the unsafe code of the C library. Every address is in the host's memory, which
// Go's collector neither moves nor frees.

// view is count values of the host's, in place. T must hold no pointers.
func view[T any](address uint64, count int) []T {
	if count == 0 {
		return []T{}
	}
	return unsafe.Slice((*T)(unsafe.Add(nil, address)), count)
}

func alignment[T any]() uint64 {
	var value T
	return uint64(unsafe.Alignof(value))
}

// cString copies the bytes at an address, up to the first zero.
func cString(address uint64) string {
	n := 0
	for *(*byte)(unsafe.Add(nil, address+uint64(n))) != 0 {
		n++
	}
	return string(view[byte](address, n))
}
