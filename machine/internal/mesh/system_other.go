//go:build !unix

package mesh

import "net"

// directWriter leaves all writing to the outbox's goroutine, since no write here is sure not to block.
func directWriter(*net.TCPConn) func([]byte) int { return func([]byte) int { return 0 } }
