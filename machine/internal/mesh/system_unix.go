//go:build unix

package mesh

import (
	"errors"
	"net"
	"os"
	"syscall"
)

const errRefused = syscall.ECONNREFUSED

// checkPrivate refuses a file that is another user's, or that has any of the forbidden permissions.
func checkPrivate(path string, info os.FileInfo, forbidden os.FileMode, fault string) error {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok && int(stat.Uid) != os.Geteuid() {
		return privacyError{path, "belongs to another user"}
	}
	if info.Mode()&forbidden != 0 {
		return privacyError{path, fault}
	}
	return nil
}

func processExists(pid int) bool { return pid > 0 && !errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) }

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
