package vme

import (
	"bytes"
	"math"

	"weft/machine/sim"
	"weft/machine/units"
)

// Copy is a program's loop that moves bytes a bus cycle at a time, most significant byte first.
type Copy struct {
	Write bool
	// Data is what to write, or where to put what is read.
	Data []byte
	// Loop is the time that the program's own instructions take before each cycle.
	Loop units.Time
}

// transfer is a Copy under way. Its address and data move on as cycles finish.
type transfer struct {
	host  *Host
	at    Address
	data  []byte
	write bool
	loop  units.Time
	width int
	drops float64 // the chance that a cycle loses a bit

	readyAt  units.Time
	frozen   bool
	finished sim.Waiters
	err      error
}

// Transfer makes p, the current process, copy to or from the bus in words, with h as the master.
func (h *Host) Transfer(p *sim.Process, at Address, c Copy) error {
	return h.transfer(p, at, c, Word, 0)
}

func (h *Host) transfer(p *sim.Process, at Address, c Copy, width int, drops float64) error {
	return h.Run(p, func() error {
		if len(c.Data) == 0 {
			return nil
		}
		b := h.system.Bus
		t := &transfer{host: h, at: at, data: c.Data, write: c.Write, loop: c.Loop, width: width, drops: drops, readyAt: h.world.In(c.Loop)}
		b.interrupt()
		b.transfers = append(b.transfers, t)
		defer func() { // a process that is killed leaves its last cycle to finish
			b.interrupt()
			b.remove(t)
		}()
		t.finished.Wait(p, t, sim.Never)
		return t.err
	})
}

func (t *transfer) WaitingFor() string { return "its transfer on " + t.host.system.Bus.name }

// lead counts the bytes of the next cycle that lie before an unaligned address.
func (t *transfer) lead() int { return int(t.at.Offset) % t.width }

func (t *transfer) cyclesFor(size int) int { return (t.lead() + size + t.width - 1) / t.width }

func (t *transfer) bytesIn(cycles int) int { return min(cycles*t.width-t.lead(), len(t.data)) }

// move carries a finished burst's bytes.
func (b *Bus) move(r *burst) {
	data := r.data[:r.bytesIn(r.cycles)]
	if !r.write {
		r.slave.read(r.offset, data)
	}
	if r.drops > 0 || r.noise > 0 {
		if r.write {
			data = bytes.Clone(data)
		}
		b.damage(r, data)
	}
	if r.write {
		r.slave.write(r.offset, data)
	}
	r.at, r.data = r.at.Plus(len(data)), r.data[len(data):]
}

// damage draws for each cycle in turn, so that the result does not depend on where bursts were cut.
func (b *Bus) damage(r *burst, data []byte) {
	random := b.world.Random(b.name)
	flips := 1 - math.Pow(1-r.noise, float64(8*r.width))
	for cycle := range r.cycles {
		lanes := data[max(r.bytesIn(cycle), 0):r.bytesIn(cycle+1)]
		if r.drops > 0 && random.Float64() < r.drops {
			lanes[random.IntN(len(lanes))] &^= 1 << random.IntN(8)
		}
		if flips > 0 && random.Float64() < flips {
			lanes[random.IntN(len(lanes))] ^= 1 << random.IntN(8)
		}
	}
}
