// Package wire turns the messages of the libraries' protocols into bytes: a byte of version, and then CBOR.
package wire

import (
	"bytes"
	"fmt"
	"math"

	"github.com/fxamacker/cbor/v2"

	"weft/machine/fabric"
)

// Codec encodes and decodes the messages of one version of one protocol. It may be shared.
type Codec[T any] struct {
	protocol string
	version  byte
	encoding cbor.UserBufferEncMode
	decoding cbor.DecMode
}

// NewCodec returns the codec of a protocol whose messages are of type T. Only exported fields travel.
func NewCodec[T any](protocol string, version byte) *Codec[T] {
	// Users' names need not be UTF-8, so strings go as bytes. Neither call can refuse these options.
	encoding, _ := cbor.EncOptions{String: cbor.StringToByteString, Sort: cbor.SortBytewiseLexical}.UserBufferEncMode()
	decoding, _ := cbor.DecOptions{
		ByteStringToString: cbor.ByteStringToStringAllowed, MaxArrayElements: math.MaxInt32, MaxMapPairs: math.MaxInt32,
	}.DecMode()
	return &Codec[T]{protocol, version, encoding, decoding}
}

// Encode returns the bytes of a message. It panics if T has a field that CBOR cannot carry, such as a function.
func (c *Codec[T]) Encode(message *T) fabric.Encoded {
	var buffer bytes.Buffer
	buffer.WriteByte(c.version)
	if err := c.encoding.MarshalToBuffer(message, &buffer); err != nil {
		panic(err)
	}
	return fabric.Encoded(buffer.String())
}

// Decode reads the Value of a fabric.Message. The caller must still check that the fields make sense.
func (c *Codec[T]) Decode(value any) (*T, error) {
	body, err := Body(value, c.protocol, c.version)
	if err != nil {
		return nil, err
	}
	message := new(T)
	if err := c.decoding.Unmarshal([]byte(body), message); err != nil {
		return nil, fmt.Errorf("a message of %s is malformed: %w", c.protocol, err)
	}
	return message, nil
}

// Body checks the version of a fabric.Message's Value, and returns what follows it.
func Body(value any, protocol string, version byte) (string, error) {
	encoded, _ := value.(fabric.Encoded)
	if encoded == "" {
		return "", fmt.Errorf("a message of %s is empty", protocol)
	}
	if encoded[0] != version {
		return "", fmt.Errorf("a message is in version %d of the protocol of %s, but this program speaks version %d; build all of them with one weft",
			encoded[0], protocol, version)
	}
	return string(encoded[1:]), nil
}
