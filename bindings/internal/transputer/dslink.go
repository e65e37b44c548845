package transputer

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"weft/bindings/internal/api"
	"weft/bindings/internal/machines"
	"weft/machine/dslink"
	"weft/machine/wormhole"
)

// maxCodecBits keeps the codec's lists and strings to a few hundred megabytes.
const maxCodecBits = 1 << 24

func dslinkModule() api.Module {
	return api.Module{
		Name: "dslink",
		Doc: "The DS link's tokens, bits and signals, starting from reset. A token is a byte, 0 to 255, or \"FCT\", \"EOP\", \"EOM\" or \"NUL\". " +
			"Bits and levels are strings of 0 and 1, in the order sent; spaces are ignored.",
		Funcs: []api.Func{
			{
				Name: "encode", Sig: "(tokens: (integer|string)[]): string", Call: encodeTokens,
				Doc: "The bits of the tokens. Each is a parity bit, a control flag and a body, lowest bit first.",
			},
			{
				Name: "decode", Sig: "(bits: string): (integer|string)[]?, string?, integer?", Call: decodeTokens,
				Doc: "The tokens in the bits; or nil, \"parity\", \"escape\" or \"truncated\", and the bit at which that showed.",
			},
			{
				Name: "signals", Sig: "(bits: string): string, string",
				Doc: "The levels of the data and strobe wires in each bit frame. Both start low, and exactly one has an edge in every frame.",
				Call: func(c api.Call) int {
					bits := bitsOf(c, 1)
					return c.Return(bitText(bits), bitText(dslink.Strobe(bits)))
				},
			},
			{
				Name: "recover", Sig: "(data: string, strobe: string): string?, string?, integer?",
				Doc: "The bits that the two wires carry; or nil, \"disconnect\" (no edge) or \"collision\" (two edges), and the frame.",
				Call: func(c api.Call) int {
					bits, err := dslink.Recover(bitsOf(c, 1), bitsOf(c, 2))
					return linkOutcome(c, bitText(bits), err)
				},
			},
		},
	}
}

func cableModule() api.Module {
	return api.Module{Name: "machine", Classes: []api.Class{{
		Name: "ds_link", Doc: "A link of a switched machine.", Type: reflect.TypeFor[*wormhole.Link](), Unique: true,
		Fields: []api.Field{
			machines.DelayField(),
			api.Getter("running", "boolean", "Whether it carries tokens: it is whole, both ends work, and it is not restarting after an error.",
				func(l *wormhole.Link) any { return l.Running() }),
		},
		Methods: []api.Func{machines.SetDelayMethod()},
	}}}
}

type luaToken dslink.Token

// DecodeLua reads a byte or the name of a control token.
func (t *luaToken) DecodeLua(r *api.Runtime, value api.Value) error {
	if n, ok := api.AsNumber(value); ok && n >= 0 && n <= 255 && n == float64(byte(n)) {
		*t = luaToken(n)
		return nil
	}
	if name, ok := api.AsString(value); ok {
		for control := dslink.FCT; control <= dslink.NUL; control++ {
			if strings.EqualFold(name, control.String()) {
				*t = luaToken(control)
				return nil
			}
		}
	}
	return fmt.Errorf("expected a byte from 0 to 255, \"FCT\", \"EOP\", \"EOM\" or \"NUL\", got %s", r.Brief(value))
}

func encodeTokens(c api.Call) int {
	given := api.Arg[[]luaToken](c, 1)
	if len(given) > maxCodecBits/dslink.DataBits {
		c.Raise("at most %d tokens can be encoded at once", maxCodecBits/dslink.DataBits)
	}
	tokens := make([]dslink.Token, len(given))
	for i, t := range given {
		tokens[i] = dslink.Token(t)
	}
	bits, err := dslink.Encode(tokens)
	c.Check(err)
	return c.Return(bitText(bits))
}

func decodeTokens(c api.Call) int {
	tokens, err := dslink.Decode(bitsOf(c, 1))
	values := make([]any, len(tokens))
	for i, t := range tokens {
		if values[i] = int(t); t >= dslink.FCT {
			values[i] = t.String()
		}
	}
	return linkOutcome(c, values, err)
}

func linkOutcome(c api.Call, value any, err error) int {
	if fault, ok := errors.AsType[*dslink.LinkError](err); ok {
		return c.Return(nil, fault.Kind, fault.Bit)
	}
	c.Check(err)
	return c.Return(value)
}

func bitsOf(c api.Call, i int) (bits []byte) {
	text := c.String(i)
	if len(text) > maxCodecBits {
		c.CheckArg(i, fmt.Errorf("at most %d bits can be read at once", maxCodecBits))
	}
	for at, r := range text {
		switch r {
		case '0', '1':
			bits = append(bits, byte(r-'0'))
		case ' ', '\t', '\r', '\n':
		default:
			c.CheckArg(i, fmt.Errorf("character %d is %q, not 0 or 1", at+1, r))
		}
	}
	return bits
}

func bitText(bits []byte) string {
	text := make([]byte, len(bits))
	for i, bit := range bits {
		text[i] = '0' + bit
	}
	return string(text)
}
