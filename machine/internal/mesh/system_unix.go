//go:build unix

package mesh

import (
	"net"
	"syscall"
)

// directWriter returns a function that writes as much as the socket takes at once. It is for one goroutine at a time.
func directWriter(conn *net.TCPConn) func([]byte) int {
	raw, err := conn.SyscallConn()
	if err != nil {
		return func([]byte) int { return 0 }
	}
	var pending []byte
	var written int
	write := func(fd uintptr) bool {
		written, _ = syscall.Write(int(fd), pending) // a lasting error comes again to the write that blocks
		return true
	}
	return func(b []byte) int {
		pending, written = b, 0
		_ = raw.Write(write)
		return max(written, 0)
	}
}
