// Package mb is RTI-Kit's MB-Lib: pools of message buffers of one fixed size.
package mb

import (
	"errors"
	"fmt"

	"weft/machine/fabric"
)

// The limits on a pool. Memory is taken only for what is stored.
const (
	maxBuffers = 1 << 24
	maxSize    = 1 << 30
)

// The mistakes that a pool detects.
var (
	errFreed   = errors.New("the buffer has already been freed")
	errForeign = errors.New("the buffer belongs to another pool")
)

// Pool is a fixed number of buffers.
type Pool struct {
	size      int
	available int
}

// Buffer is one loan from a pool. It is dead once freed, even after its place
// has been lent again, so a second free or a late use is always caught.
type Buffer struct {
	pool  *Pool
	held  fabric.Message
	freed bool
}

// NewPool returns a pool of count buffers of size bytes each.
func NewPool(count, size int) (*Pool, error) {
	if count < 1 || count > maxBuffers {
		return nil, fmt.Errorf("a pool holds from 1 to %d buffers, got %d", maxBuffers, count)
	}
	if size < 1 || size > maxSize {
		return nil, fmt.Errorf("a buffer holds from 1 to %d bytes, got %d", maxSize, size)
	}
	return &Pool{size: size, available: count}, nil
}

// Available returns the number of buffers not lent out.
func (p *Pool) Available() int { return p.available }

// Get lends a buffer, or returns nil if the pool is empty.
func (p *Pool) Get() *Buffer {
	if p.available == 0 {
		return nil
	}
	p.available--
	return &Buffer{pool: p}
}

// Free takes a buffer back.
func (p *Pool) Free(b *Buffer) error {
	switch {
	case b.pool != p:
		return errForeign
	case b.freed:
		return errFreed
	}
	b.freed, b.held = true, fabric.Message{}
	p.available++
	return nil
}

// Size returns the most bytes that the buffer holds.
func (b *Buffer) Size() int { return b.pool.size }

// Store replaces what the buffer holds.
func (b *Buffer) Store(m fabric.Message) error {
	switch {
	case b.freed:
		return errFreed
	case int64(m.Size()) > int64(b.pool.size):
		return fmt.Errorf("a message of %d bytes does not fit a buffer of %d", m.Size(), b.pool.size)
	}
	b.held = m
	return nil
}

// Load returns what was last stored.
func (b *Buffer) Load() (fabric.Message, error) {
	if b.freed {
		return fabric.Message{}, errFreed
	}
	return b.held, nil
}
