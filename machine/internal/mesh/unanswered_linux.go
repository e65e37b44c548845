package mesh

import (
	"net"
	"time"

	"golang.org/x/sys/unix"
)

// limitUnanswered makes reads fail once bytes have gone unacknowledged for so long, during which TCP sends no probes.
// It is only for a link that carries next to nothing, since a stopped reader's full window counts too.
func limitUnanswered(conn *net.TCPConn, limit time.Duration) {
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { // without it, TCP's own limits apply
			_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, int(limit.Milliseconds()))
		})
	}
}
