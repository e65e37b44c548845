// Package dslink is the bit and token levels of the DS link (IEEE 1355): the
// tokens, their parity, and the data and strobe signals that carry them.
// Package wormhole times the same tokens across a network.
package dslink

import "fmt"

// The sizes of tokens on the wire, and the credit that one FCT grants.
const (
	DataBits     = 10
	ControlBits  = 4
	CreditTokens = 8
)

// Token is a data byte, 0 to 255, or one of the control tokens.
type Token uint16

// The control tokens. NUL, which fills an idle link, is sent as an escape
// followed by the bits of an FCT.
const (
	FCT Token = 256 + iota
	EOP
	EOM
	NUL
)

// String returns a control token's name or a data byte's decimal value.
func (t Token) String() string {
	if t >= FCT && t <= NUL {
		return [...]string{"FCT", "EOP", "EOM", "NUL"}[t-FCT]
	}
	return fmt.Sprint(uint16(t))
}
