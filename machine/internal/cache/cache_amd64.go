package cache

// Prefetch starts to load the size bytes from address on.
func Prefetch(address, size uintptr)

// Here returns the addresses of the caller's goroutine record and of the top of its stack.
func Here() (goroutine, stack uintptr)
