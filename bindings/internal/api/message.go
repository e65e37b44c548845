package api

import (
	"fmt"

	lua "github.com/yuin/gopher-lua"

	"weft/machine/fabric"
	"weft/machine/sim"
	"weft/machine/units"
)

// Blob is a message with a size and no bytes.
type Blob struct {
	Size  units.Size
	Value lua.LValue
}

// Content lets a live run see a node change the value of a blob that the main script made.
func (b *Blob) Content() lua.LValue { return b.Value }

// Message decodes a string or a blob.
func (c Call) Message(i int) fabric.Message {
	var message fabric.Message
	c.CheckArg(i, c.f.runtime.decodeMessage(c.L.Get(i), &message))
	return message
}

func (r *Runtime) decodeMessage(value lua.LValue, into *fabric.Message) (err error) {
	switch value := value.(type) {
	case lua.LString:
		*into = fabric.Message{Data: string(value)}
		return nil
	case *lua.LUserData:
		if blob, ok := value.Value.(*Blob); ok {
			*into = fabric.Message{Pad: blob.Size, Value: value}
			if r.Host.Live != nil {
				into.Value, err = r.PackAs("the blob's value", blob.Value)
			}
			return err
		}
	}
	return fmt.Errorf("a message is a string of bytes or a blob(size, value), got %s", r.Brief(value))
}

// EncodeMessage gives back the string or blob that was sent, or in a live run a copy of it.
func (r *Runtime) EncodeMessage(message fabric.Message) lua.LValue {
	if blob, ok := message.Value.(*lua.LUserData); ok {
		return blob
	}
	if packed, ok := message.Value.(fabric.Encoded); ok && r.Host.Live != nil {
		value, err := r.Unpack(packed)
		if err != nil {
			panic(sim.Unwind{Err: err})
		}
		return r.Handle(&Blob{message.Size(), value})
	}
	if message.Pad > 0 {
		return r.Handle(&Blob{message.Size(), lua.LNil})
	}
	return lua.LString(message.Data)
}

// BlobIn returns the blob that a message was sent as, given the message's Value.
func BlobIn(carried any) (*Blob, bool) {
	value, _ := carried.(Value)
	return Held[*Blob](value)
}
