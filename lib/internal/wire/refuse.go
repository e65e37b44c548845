package wire

import (
	"fmt"

	"weft/machine/fabric"
)

// Refusal is the error for a message that a node cannot act on.
func Refusal(at, from *fabric.Node, cause error) error {
	return fmt.Errorf("%s cannot use a message from %s: %w", at.Name, from.Name, cause)
}

// Refuse ends the run with a Refusal, unless cause is nil. It is for handlers that have no caller to tell.
func Refuse(at, from *fabric.Node, cause error) {
	if cause != nil {
		at.Machine.World().Fail(Refusal(at, from, cause))
	}
}
