package calls

import (
	"strconv"

	"weft/lib/fm"
	"weft/machine/fabric"
)

// maxHandlers leaves room in FM's table for the libraries' own.
const maxHandlers = 240

type fmState struct {
	earlyHandlers  []uint64 // those registered before RTIKIT_Init
	handlerNumbers []int    // FM's number for each of the host's
}

// outgoing is a message that has been begun, and promised so many more bytes.
type outgoing struct {
	stream *fm.Stream
	left   int
}

func fmCalls() map[string]operation {
	return map[string]operation{
		"MCAST_RegisterHandler": addHandler,
		"FM_begin_message":      inKit(beginMessage),
		"FM_send_piece":         sendPiece,
		"FM_end_message":        inKit(endMessage),
		"FM_receive":            receivePiece,
	}
}

func addHandler(c *call) error {
	id, function := result[uint32](c, "the handler's number"), c.pointer("the handler")
	number := max(len(c.earlyHandlers), len(c.handlerNumbers))
	if *id = ^uint32(0); number == maxHandlers {
		return fail(full, "the handler table is full: it holds %d", maxHandlers)
	}
	if !c.ready {
		c.earlyHandlers = append(c.earlyHandlers, function)
	} else if err := inWorld(func(c *call) error { return c.registerHandler(function) })(c); err != nil {
		return err
	}
	*id = uint32(number)
	return nil
}

func (s *server) registerHandler(function uint64) error {
	number, err := s.endpoint.Register(fm.Handler{Name: strconv.Itoa(len(s.handlerNumbers)), Extract: func(m *fm.Message) error {
		stream := s.handles.add(m)
		defer delete(s.handles.live, stream)
		s.handled++
		_, err := s.runHandler(fmHandler, function, stream, uint64(m.From.ID-1))
		return err
	}})
	if err == nil {
		s.handlerNumbers = append(s.handlerNumbers, number)
	}
	return err
}

func beginMessage(c *call) error {
	to, size, handler := c.node("the destination"), c.within("the size", 0, maxMessage), c.int()
	if handler < 0 || handler >= len(c.handlerNumbers) {
		return fail(invalid, "no handler has the number %d", handler)
	}
	stream, err := c.endpoint.Begin(to, c.handlerNumbers[handler])
	if err == nil {
		c.value = c.handles.add(&outgoing{stream, size})
	}
	return err
}

func sendPiece(c *call) error {
	message, piece := handle[*outgoing](c, "the stream"), c.bytes("the piece")
	if len(piece) > message.left {
		return fail(invalid, "the piece has %d bytes, and the message has room for %d more", len(piece), message.left)
	}
	data := string(piece)
	message.left -= len(data)
	return message.stream.Write(fabric.Message{Data: data})
}

func endMessage(c *call) error {
	message := takeHandle[*outgoing](c, "the stream")
	if message.left > 0 {
		return fail(invalid, "the message lacks %d of the bytes that it was begun with, and was not sent", message.left)
	}
	return message.stream.End(c.p)
}

func receivePiece(c *call) error {
	message, buffer := handle[*fm.Message](c, "the stream"), c.bytes("the buffer")
	piece, err := message.Read(len(buffer))
	copy(buffer, piece)
	return err
}
