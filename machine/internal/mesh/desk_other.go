//go:build !linux

package mesh

import "time"

// A Desk is a faster way to wait for messages, which only Linux has.
type Desk struct{ mesh *Mesh }

func newDesk(m *Mesh) *Desk { return &Desk{m} }

func (d *Desk) receive(rank int) (left bool, err error) {
	return d.mesh.receive(rank, d.mesh.peers[rank])
}

// OpenDesk returns nil, so the methods below are never called.
func (*Mesh) OpenDesk() *Desk { return nil }

func (*Desk) Close()                 {}
func (*Desk) Wait()                  {}
func (*Desk) Poll()                  {}
func (*Desk) Wake()                  {}
func (*Desk) Leave()                 {}
func (*Desk) SetAlarm(time.Duration) {}

func (*Desk) Watch(uintptr, func()) bool { return false }
