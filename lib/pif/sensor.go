package pif

import (
	"encoding/binary"

	"weft/machine/sim"
	"weft/machine/units"
	"weft/machine/vme"
)

// SensorConfig describes a sensor board's stream.
type SensorConfig struct {
	Rate    units.Rate `doc:"The fixed rate of the sensor's data." required:"true" max:"10GB/s"`
	Buffer  units.Size `doc:"The size of each of the board's buffers, up to 4 MiB; by default that of the link's."`
	Buffers int        `doc:"How many buffers the board has." min:"1" max:"16"`
}

// Sensor is the board that the memo proposes. It cuts an endless stream into blocks of one buffer,
// and cannot wait: a block that starts while the next buffer is still away is lost, as an overrun.
// Each word holds its own place in the stream, so a reader can see the gaps.
type Sensor struct {
	// Reader is the partner's side of the sensor's buffers.
	Reader *Side

	board  *Side
	rate   units.Rate
	origin units.Time
	// full is pending while a block is being stored. A starved sensor has no event, so that a stuck run ends.
	full             sim.Event
	block            int64 // the one being stored, or the first that found no buffer
	buffer           int
	filled, overruns int64
	samples          []byte
}

// AddSensor plugs in the sensor board and starts its stream.
func (l *Link) AddSensor(config SensorConfig) (*Sensor, error) {
	if err := config.Rate.Check(); err != nil {
		return nil, err
	}
	buffers, err := l.newPool("sensor buffer", nil, config.Buffers)
	if err != nil {
		return nil, err
	}
	if err := buffers.agree(config.Buffer); err != nil {
		return nil, err
	}
	if buffers.board, err = l.Hardware.AddSensorBoard(); err != nil {
		return nil, err
	}
	s := &Sensor{Reader: l.newPartner(buffers), board: buffers.newSide("the sensor", nil), rate: config.Rate, origin: l.world.Now()}
	buffers.join(s.Reader, s.board, s.board)
	s.Reader.route = busRegisters{s.takeBack}
	s.full.Init(0, sim.HandlerFunc(s.store))
	s.resume()
	return s, s.Reader.Init(config.Buffer)
}

// Blocks counts the blocks stored and those lost so far.
func (s *Sensor) Blocks() (filled, overruns int64) {
	if s.full.Pending() {
		return s.filled, s.overruns
	}
	return s.filled, s.overruns + s.comingBlock() - s.block
}

func (s *Sensor) startOf(block int64) units.Time {
	return s.origin.Add(s.rate.TimeFor(units.Size(block) * s.board.Size()))
}

// comingBlock is the first block whose start has not passed.
func (s *Sensor) comingBlock() int64 {
	now := s.board.world.Now()
	block := max(s.block, int64((now-s.origin).Seconds()*float64(s.rate)/float64(s.board.Size()))-1)
	for s.startOf(block) < now {
		block++
	}
	return block
}

func (s *Sensor) resume() {
	if s.full.Pending() || !s.board.owns[s.buffer] {
		return
	}
	coming := s.comingBlock()
	s.overruns, s.block = s.overruns+coming-s.block, coming
	s.board.world.Schedule(&s.full, s.startOf(s.block+1))
}

func (s *Sensor) store() {
	buffers := s.board.pool
	words := buffers.size / vme.Word
	s.samples = s.samples[:0]
	for i := range words {
		s.samples = binary.BigEndian.AppendUint32(s.samples, uint32(s.block*int64(words)+int64(i)))
	}
	buffers.board.Put(buffers.address(s.buffer), s.samples)
	s.board.handOver(s.buffer)
	buffers.link.inject()
	boardRegisters{}.launch(s.board, s.board.newNote(s.buffer, partnerOwns))
	s.filled, s.block, s.buffer = s.filled+1, s.block+1, buffers.next(s.buffer)
	s.resume()
}

func (s *Sensor) takeBack(n *note) {
	s.board.arrive(n)
	s.board.pool.link.latency.Add(n.mark-n.sent, n.split)
	if !n.isExit() {
		s.board.owns[n.id()] = true
		s.resume()
	}
}
