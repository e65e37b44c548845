// Package vme is the hardware between an iWarp and a CM200a (Bernecky, Interface between Two
// Parallel Computers, 1994): a Sun's VMEbus with the iSIB and CM/VMEIO boards on it, the CM's
// own host at the far end of an Ethernet, and the sensor board that the memo proposes.
package vme

import (
	"errors"
	"fmt"

	"weft/machine/probe"
	"weft/machine/sim"
	"weft/machine/units"
)

// Config holds the hardware's parameters. docs/models/pif.md gives the source of each default.
type Config struct {
	Arbitration      string     `doc:"Who gets the bus when several masters want it: the Sun before the iSIB, or each in turn." enum:"priority|round_robin"`
	BusRate          units.Rate `doc:"The most that the backplane carries, whatever the boards could do."`
	BusTimeout       units.Time `doc:"How long a cycle waits for an answer before it ends in a bus error."`
	MasterRate       units.Rate `doc:"The peak rate of a bus master, which sets its share of each cycle."`
	SlaveRate        units.Rate `doc:"The peak rate of the iSIB's slave memory, which sets its share of each cycle."`
	BoardAccess      units.Time `doc:"The CM/VMEIO or sensor board's share of each cycle."`
	BoardAddress     int        `doc:"Where the CM/VMEIO board's memory starts: a multiple of 8 MiB." min:"0" max:"4286578688"`
	MainWindowErrors float64    `doc:"The chance that a cycle through the iSIB's main window drops a data bit." min:"0" max:"1"`
	ArrayRate        units.Rate `doc:"The rate of the link between the iWarp array and the iSIB."`
	CMIORate         units.Rate `name:"cmio_rate" doc:"The rate of the CM's I/O bus, from the CM/VMEIO board to the processors."`
	EthernetRate     units.Rate `doc:"The rate of the network between the two Suns."`
	EthernetLatency  units.Time `doc:"The time that a frame spends in that network's interfaces and drivers."`
	EthernetRetry    units.Time `doc:"How long TCP waits before it sends a damaged frame again."`
}

// DefaultConfig is the installation that the memo measured.
func DefaultConfig() Config {
	return Config{
		Arbitration:      "priority",
		BusRate:          40 * units.MBPerSecond,
		BusTimeout:       64 * units.Microsecond,
		MasterRate:       18 * units.MBPerSecond,
		SlaveRate:        80 * units.MBPerSecond,
		BoardAccess:      445 * units.Nanosecond,
		BoardAddress:     0x8000_0000,
		MainWindowErrors: 0.01,
		ArrayRate:        40 * units.MBPerSecond,
		CMIORate:         20 * units.MBPerSecond,
		EthernetRate:     10 * units.MbitPerSecond,
		EthernetLatency:  500 * units.Microsecond,
		EthernetRetry:    500 * units.Millisecond,
	}
}

func (c Config) check() error {
	switch {
	case c.Arbitration != "priority" && c.Arbitration != "round_robin":
		return fmt.Errorf("arbitration is \"priority\" or \"round_robin\", not %q", c.Arbitration)
	case c.BoardAddress < 0 || c.BoardAddress >= 1<<32 || c.BoardAddress%BoardSize != 0:
		return fmt.Errorf("the board's nine switches set a 32-bit address that is a multiple of 8 MiB, and %#x is not one", c.BoardAddress)
	}
	return errors.Join(c.BusRate.Check(), c.MasterRate.Check(), c.SlaveRate.Check(),
		c.ArrayRate.Check(), c.CMIORate.Check(), c.EthernetRate.Check())
}

// System is the whole installation.
type System struct {
	// IWarp is the cell on the iSIB, Sun the owner of the VMEbus, and CM the CM200a with its own host.
	IWarp, Sun, CM *Host
	Bus            *Bus
	ISIB           *ISIB
	// Board is the CM/VMEIO board.
	Board *Board
	// Ethernet joins the Sun to the CM, and ArrayLink the iWarp array to the iSIB.
	Ethernet, ArrayLink *Cable

	world  *sim.World
	name   string
	config Config
	hosts  []*Host
	cmio   meter
	sensor *Board
}

// New builds the hardware. The name starts the name of each part.
func New(w *sim.World, name string, config Config) (*System, error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	s := &System{world: w, name: name, config: config}
	s.Bus = newBus(s)
	s.IWarp, s.Sun, s.CM = s.newHost("iwarp", 1), s.newHost("sun", 3), s.newHost("cm", 0)
	s.ISIB = newISIB(s)
	s.Board = s.newBoard(uint32(config.BoardAddress), 0xC000)
	s.Ethernet = newCable(w, name+".ethernet", s.Sun.name, s.CM.name, config.EthernetRate)
	s.Ethernet.latency, s.Ethernet.retry = config.EthernetLatency, config.EthernetRetry
	s.ArrayLink = newCable(w, name+".array_link", name+".array", s.IWarp.name, config.ArrayRate)
	return s, nil
}

// AddSensorBoard plugs in a board like the CM/VMEIO, in the other half of its page of the small window.
func (s *System) AddSensorBoard() (*Board, error) {
	if s.sensor != nil {
		return nil, fmt.Errorf("%s already has its sensor board", s.name)
	}
	s.sensor = s.newBoard(s.Board.Memory.Offset^BoardSize, 0xC100)
	return s.sensor, nil
}

// CrossCMIO makes p, the current process, move size bytes between the CM and its board.
// The board's memory has a port of its own for this, so the VMEbus is not held.
func (s *System) CrossCMIO(p *sim.Process, size units.Size) {
	s.CM.spend(p, s.config.CMIORate.TimeFor(size), &s.cmio)
}

// Usage reports the hosts, the two buses and the cables.
func (s *System) Usage() []probe.Usage {
	cmio := probe.Usage{Name: s.name + ".cmio", Kind: probe.Bus, Group: "CM I/O buses", Busy: s.cmio.at(s.world.Now())}
	var parts []probe.Usage
	for _, h := range s.hosts {
		part := h.usage()
		if h == s.CM {
			addStall(&part, cmio.Name, cmio.Busy)
		}
		parts = append(parts, part)
	}
	parts = append(parts, s.Bus.usage(), cmio)
	parts = append(parts, s.Ethernet.usage("Ethernet links")...)
	return append(parts, s.ArrayLink.usage("array links")...)
}

func addStall(part *probe.Usage, cause string, d units.Time) {
	if d > 0 {
		part.Stalled += d
		part.StalledBy = append(part.StalledBy, probe.Stall{Name: cause, Time: d})
	}
}

// meter adds up stretches of time, and can be read in the middle of one.
type meter struct {
	total, since units.Time
	running      bool
}

func (m *meter) start(now units.Time) { m.total, m.since, m.running = m.at(now), now, true }

func (m *meter) stop(now units.Time) { m.total, m.running = m.at(now), false }

func (m *meter) at(now units.Time) units.Time {
	if m.running {
		return m.total + now - m.since
	}
	return m.total
}
