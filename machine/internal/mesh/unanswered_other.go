//go:build !linux

package mesh

import (
	"net"
	"time"
)

func limitUnanswered(*net.TCPConn, time.Duration) {}
