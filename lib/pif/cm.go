package pif

import (
	"cmp"
	"errors"
	"fmt"

	"weft/machine/sim"
	"weft/machine/units"
)

// ErrRefused is the outcome of Connect when nobody listens on the Sun.
var ErrRefused = errors.New("refused")

// CM is the CM200a's side, which moves whole fields between its processors and the start of a buffer.
type CM struct{ *Side }

// Connect is CM_init_db. If the Sun does not answer, it tries once more a second later.
func (c *CM) Connect(p *sim.Process, size units.Size) error {
	l := c.pool.link
	if err := c.pool.agree(size); err != nil {
		return err
	}
	listening := func() bool {
		server := l.Relaying() || l.relay == nil && l.Partner.ready
		return l.config.Sync == "vme" || server && !l.Hardware.Ethernet.Failed()
	}
	c.host.Compute(p, l.config.SocketCall)
	if !listening() {
		if p.Sleep(units.Second); !listening() {
			return ErrRefused
		}
	}
	c.forEachFile(p)
	return c.Init(size)
}

// Close is CM_close_VME. The CM can use the buffers again after another Connect.
func (c *CM) Close(p *sim.Process) {
	if c.ready {
		c.forEachFile(p)
		c.ready = false
	}
}

func (c *CM) forEachFile(p *sim.Process) {
	for range c.owns {
		c.host.Compute(p, c.pool.link.config.FileCall)
	}
}

// CheckField says whether a buffer can hold so many values of so many bits, so that a caller can ask before it allocates.
func (c *CM) CheckField(id, values, bits int) error {
	if err := cmp.Or(c.checkID(id), checkShape(values, bits)); err != nil {
		return err
	}
	if bits > c.pool.size/(values/8) {
		return fmt.Errorf("%d values of %d bits go past the end of %s, which holds %d bytes and is owned by %s",
			values, bits, c.pool.label(id), c.pool.size, c.pool.owners[id].name)
	}
	return nil
}

// Read is CM_read_iW: it grabs a buffer, reads and transposes a field, and releases the buffer.
// It returns the number of the next buffer too. The deadline is for the grab.
func (c *CM) Read(p *sim.Process, id, values, bits int, deadline units.Time) (field *Field, next int, err error) {
	if err := c.CheckField(id, values, bits); err != nil {
		return nil, 0, err
	}
	size := values / 8 * bits
	err = c.withBuffer(p, id, size, deadline, func() {
		serial := make([]byte, size)
		c.pool.board.Get(c.pool.address(id), serial)
		field = newField(serial, bits)
	})
	return field, c.pool.next(id), err
}

// Write is CM_write_iW, the reverse of Read. It rewinds the buffer's file after the release.
func (c *CM) Write(p *sim.Process, id int, field *Field, deadline units.Time) (next int, err error) {
	if err := c.CheckField(id, field.count, field.bits()); err != nil {
		return 0, err
	}
	err = c.withBuffer(p, id, field.size(), deadline, func() { c.pool.board.Put(c.pool.address(id), field.serial()) })
	if err == nil {
		c.host.Compute(p, c.pool.link.config.FileCall)
	}
	return c.pool.next(id), err
}

func (c *CM) withBuffer(p *sim.Process, id, size int, deadline units.Time, move func()) error {
	if err := c.Grab(p, id, deadline); err != nil {
		return err
	}
	l := c.pool.link
	return c.host.Run(p, func() error {
		if err := c.checkOwner(id); err != nil {
			return err
		}
		c.host.Compute(p, l.config.FileCall)
		l.Hardware.CrossCMIO(p, units.Size(size))
		c.host.Compute(p, l.config.TransposeRate.TimeFor(units.Size(size)))
		move()
		_, err := c.Release(p, id)
		return err
	})
}
