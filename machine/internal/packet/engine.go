// Package packet carries InfiniBand and Ethernet traffic packet by packet.
package packet

import (
	"errors"

	"weft/machine/internal/carry"
)

// New makes the engine of a network.
func New(carry.Network) (carry.Engine, error) { return nil, errors.New("not written") }
