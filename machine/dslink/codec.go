package dslink

import (
	"errors"
	"fmt"
)

// The bodies of the control tokens, first bit lowest.
const (
	bodyFCT = 0b00
	bodyEOP = 0b10
	bodyEOM = 0b01
	bodyESC = 0b11
)

// Encode returns the bits of a stream of tokens that starts at reset, one
// element of 0 or 1 for each, in the order sent. Each token is a parity bit, a
// control flag and a body, lowest bit first. Parity is odd over the previous
// token's body, the parity bit and the flag.
func Encode(tokens []Token) ([]byte, error) {
	var e encoder
	for i, t := range tokens {
		switch {
		case t < FCT:
			e.put(0, byte(t))
		case t == FCT:
			e.put(1, bodyFCT)
		case t == EOP:
			e.put(1, bodyEOP)
		case t == EOM:
			e.put(1, bodyEOM)
		case t == NUL:
			e.put(1, bodyESC)
			e.put(1, bodyFCT)
		default:
			return nil, fmt.Errorf("token %d is %d, which is neither a byte nor a control token", i+1, t)
		}
	}
	return e.bits, nil
}

type encoder struct {
	bits []byte
	sum  byte // of the last body's bits, modulo 2
}

func (e *encoder) put(flag, body byte) {
	e.bits = append(e.bits, 1^e.sum^flag, flag)
	e.sum = 0
	for i := range bodyBits(flag) {
		bit := body >> i & 1
		e.bits = append(e.bits, bit)
		e.sum ^= bit
	}
}

func bodyBits(flag byte) int {
	if flag == 1 {
		return ControlBits - 2
	}
	return DataBits - 2
}

// LinkError is a fault that a receiver finds in its input.
type LinkError struct {
	Kind string // "parity", "escape", "truncated", "disconnect" or "collision"
	Bit  int    // where it showed, counted from 1
}

func (e *LinkError) Error() string { return fmt.Sprintf("%s error at bit %d", e.Kind, e.Bit) }

// Decode is the inverse of Encode. On a fault it returns the tokens before it
// and a *LinkError. A body is covered by the next token's parity bit, so a
// damaged token is returned and the error shows one token late.
func Decode(bits []byte) ([]Token, error) {
	var (
		tokens  []Token
		sum     byte
		escaped bool
	)
	for at := 0; at < len(bits); {
		if at+2 > len(bits) {
			return tokens, &LinkError{"truncated", at + 1}
		}
		flag := bits[at+1] & 1
		if sum^bits[at]&1^flag != 1 {
			return tokens, &LinkError{"parity", at + 1}
		}
		end := at + 2 + bodyBits(flag)
		if end > len(bits) {
			return tokens, &LinkError{"truncated", at + 1}
		}
		var body byte
		body, sum = readBody(bits[at+2 : end])
		switch {
		case escaped && (flag == 0 || body != bodyFCT):
			return tokens, &LinkError{"escape", at + 1}
		case escaped:
			tokens, escaped = append(tokens, NUL), false
		case flag == 0:
			tokens = append(tokens, Token(body))
		case body == bodyESC:
			escaped = true
		default:
			tokens = append(tokens, [...]Token{bodyFCT: FCT, bodyEOP: EOP, bodyEOM: EOM}[body])
		}
		at = end
	}
	if escaped {
		return tokens, &LinkError{"truncated", len(bits) - ControlBits + 1}
	}
	return tokens, nil
}

func readBody(bits []byte) (body, sum byte) {
	for i, bit := range bits {
		body |= bit & 1 << i
		sum ^= bit & 1
	}
	return body, sum
}

// Strobe returns the level of the strobe wire in each bit frame, given the
// levels of the data wire, which are the bits. Both wires start low, and the
// strobe changes whenever the data does not.
func Strobe(bits []byte) []byte {
	strobe := make([]byte, len(bits))
	for i, bit := range bits {
		strobe[i] = bit&1 ^ byte(i+1)&1
	}
	return strobe
}

// Recover returns the bits that the two wires carry. A frame with no edge is a
// disconnect and one with two is a collision; both return the bits before it
// and a *LinkError.
func Recover(data, strobe []byte) ([]byte, error) {
	if len(data) != len(strobe) {
		return nil, errors.New("data and strobe differ in length")
	}
	bits := make([]byte, 0, len(data))
	var lastData, lastStrobe byte
	for i := range data {
		switch dataEdge, strobeEdge := data[i] != lastData, strobe[i] != lastStrobe; {
		case dataEdge && strobeEdge:
			return bits, &LinkError{"collision", i + 1}
		case !dataEdge && !strobeEdge:
			return bits, &LinkError{"disconnect", i + 1}
		}
		lastData, lastStrobe = data[i], strobe[i]
		bits = append(bits, data[i])
	}
	return bits, nil
}
