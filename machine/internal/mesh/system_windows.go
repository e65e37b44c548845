package mesh

import (
	"net"
	"os"

	"golang.org/x/sys/windows"
)

const errRefused = windows.WSAECONNREFUSED

// checkPrivate relies on the access lists of the user's own folders, since permission bits mean nothing here.
func checkPrivate(string, os.FileInfo, os.FileMode, string) error { return nil }

func processExists(pid int) bool {
	process, err := os.FindProcess(pid)
	if err == nil {
		_ = process.Release()
	}
	return err == nil || os.IsPermission(err)
}

// directWriter leaves all writing to the outbox's goroutine, since no write here is sure not to block.
func directWriter(*net.TCPConn) func([]byte) int { return func([]byte) int { return 0 } }
