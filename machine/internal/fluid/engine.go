// Package fluid carries the messages of an InfiniBand or Ethernet network as flows that share its links, with no packets.
package fluid

import (
	"errors"

	"weft/machine/internal/carry"
)

// New makes the engine of a network.
func New(network carry.Network) (carry.Engine, error) {
	return nil, errors.New("the fluid engine is not written")
}
