package vme

import (
	"encoding/binary"
	"fmt"

	"weft/machine/sim"
)

// The local addresses of the iSIB's cell. The memo gives those of the small window and its registers.
const (
	// SlaveMemory is the 64 KiB that the bus reaches too, at the same number as a Standard address.
	SlaveMemory = 0x0080_0000
	// MWR and SWR map the main and the small window: bits 15 to 8 are the top of the bus
	// address, and bits 5 to 0 its modifier.
	MWR = 0x00C0_0000
	SWR = 0x00C0_0008
	// SSR and MSR size the cycles of the small and the main window: 0, 1 or 2 for 32, 16 or 8 bits.
	SSR = 0x00C0_0010
	MSR = 0x00C0_0018
	// SmallWindow is 16 MiB long.
	SmallWindow = 0x0100_0000
	// MainWindow is 32 MiB long, and drops data bits.
	MainWindow = 0x0200_0000

	slaveMemorySize = 64 << 10
)

// ISIB is the iWarp's board, as the cell on it sees it.
type ISIB struct {
	system  *System
	memory  *slave
	windows [2]window
}

// window maps a stretch of local addresses onto the bus.
type window struct {
	start, length  uint32
	pageAt, sizeAt uint32 // the addresses of its registers
	page, size     uint32 // and their contents
	drops          float64
}

func newISIB(s *System) *ISIB {
	return &ISIB{
		system: s,
		memory: s.Bus.attach(Address{Standard, SlaveMemory}, slaveMemorySize, s.config.SlaveRate.TimeFor(Word)),
		windows: [2]window{
			{start: SmallWindow, length: 16 << 20, pageAt: SWR, sizeAt: SSR},
			{start: MainWindow, length: 32 << 20, pageAt: MWR, sizeAt: MSR, drops: s.config.MainWindowErrors},
		},
	}
}

// MapSmallWindow sets the registers for word cycles to the page that holds at, and returns at's local address.
func (i *ISIB) MapSmallWindow(at Address) uint32 {
	small := &i.windows[0]
	small.page, small.size = at.Offset>>24<<8|uint32(at.Modifier), 0
	return small.start | at.Offset&(small.length-1)
}

// Width is the size in bytes of one access at a local address.
func (i *ISIB) Width(address uint32) int {
	if w := i.windowAt(address); w != nil {
		return Word >> w.size
	}
	return Word
}

// Access makes p, the current process, copy to or from a local address on the iSIB's cell.
func (i *ISIB) Access(p *sim.Process, address uint32, c Copy) error {
	s := i.system
	return s.IWarp.Run(p, func() error {
		if w := i.windowAt(address); w != nil {
			return i.throughWindow(p, w, address-w.start, c)
		}
		if address-SlaveMemory < slaveMemorySize {
			return i.inSlaveMemory(p, int(address-SlaveMemory), c)
		}
		return i.inRegister(address, c)
	})
}

func (i *ISIB) windowAt(address uint32) *window {
	for k := range i.windows {
		if w := &i.windows[k]; address-w.start < w.length {
			return w
		}
	}
	return nil
}

func (i *ISIB) throughWindow(p *sim.Process, w *window, offset uint32, c Copy) error {
	if len(c.Data) > int(w.length-offset) {
		return fmt.Errorf("%d bytes at 0x%08X pass the end of the window, at 0x%08X", len(c.Data), w.start+offset, w.start+w.length-1)
	}
	at := Address{Modifier(w.page & 0x3F), w.page>>8<<24&^(w.length-1) | offset}
	return i.system.IWarp.transfer(p, at, c, Word>>w.size, w.drops)
}

func (i *ISIB) inSlaveMemory(p *sim.Process, offset int, c Copy) error {
	if offset+len(c.Data) > slaveMemorySize {
		return fmt.Errorf("%d bytes at 0x%08X pass the end of the 64 KiB slave memory", len(c.Data), SlaveMemory+offset)
	}
	words, each := sim.Time((len(c.Data)+Word-1)/Word), i.memory.access.Add(c.Loop)
	if words > sim.Never/each {
		words, each = 1, sim.Never
	}
	i.system.IWarp.Compute(p, words*each)
	memory, _ := i.system.Bus.behind(i.memory.start)
	if c.Write {
		memory.write(offset, c.Data)
	} else {
		memory.read(offset, c.Data)
	}
	return nil
}

func (i *ISIB) inRegister(address uint32, c Copy) error {
	register, limit := i.registerAt(address)
	switch {
	case register == nil:
		return fmt.Errorf("the iSIB has no register, memory or window at 0x%08X", address)
	case len(c.Data) != Word:
		return fmt.Errorf("the register at 0x%08X takes %d bytes at a time, not %d", address, Word, len(c.Data))
	case !c.Write:
		binary.BigEndian.PutUint32(c.Data, *register)
	case binary.BigEndian.Uint32(c.Data) > limit:
		return fmt.Errorf("the register at 0x%08X holds 0 to %#x, not %#x", address, limit, binary.BigEndian.Uint32(c.Data))
	default:
		*register = binary.BigEndian.Uint32(c.Data)
	}
	return nil
}

func (i *ISIB) registerAt(address uint32) (register *uint32, limit uint32) {
	for k := range i.windows {
		switch w := &i.windows[k]; address {
		case w.pageAt:
			return &w.page, 0xFFFF
		case w.sizeAt:
			return &w.size, 2
		}
	}
	return nil, 0
}
