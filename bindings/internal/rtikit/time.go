package rtikit

import (
	"fmt"
	"math"

	"weft/bindings/internal/api"
	"weft/lib/tm"
	"weft/machine/fabric"
	"weft/machine/units"
)

type rtiTimeType struct {
	Less     *api.Function `required:"true" doc:"Says whether one time is before another."`
	Add      *api.Function `doc:"Adds a lookahead to a time; only channels need it."`
	Infinity api.Value     `required:"true" doc:"A time that is before no other."`
	Size     units.Size    `min:"1" max:"4096" doc:"The bytes that a time takes on the wire, 16 unless given."`
	Encode   *api.Function `doc:"Turns a time into a string. A live run needs it, and decode, for times that are not plain values."`
	Decode   *api.Function `doc:"Turns that string back into a time."`
}

func (t *rtiTimeType) check(c api.Call) {
	if t == nil {
		return
	}
	if (t.Encode == nil) != (t.Decode == nil) {
		c.Raise("a time type needs both encode and decode, or neither")
	}
	if c.Host().Live != nil && t.Encode == nil {
		_, err := packTime(c.Runtime(), t.Infinity)
		c.Check(err)
	}
}

func packTime(r *api.Runtime, value api.Value) (string, error) {
	packed, err := r.PackAs("a logical time", value)
	if err != nil {
		return "", fmt.Errorf("%w; give the time type an encode and a decode function", err)
	}
	return string(packed), nil
}

// numberTimes travel as those of Go and C do.
func numberTimes(r *api.Runtime) tm.Times[api.Value] {
	floats := tm.Float64()
	return tm.Times[api.Value]{
		Less:     func(a, b api.Value) bool { return plainTime(a) < plainTime(b) },
		Add:      func(a, b api.Value) api.Value { return api.Number(plainTime(a) + plainTime(b)) },
		Infinity: api.Number(floats.Infinity), Size: floats.Size, Format: r.Brief,
		Encode: func(t api.Value) (string, error) { return floats.Encode(plainTime(t)) },
		Decode: func(bytes string) (api.Value, error) {
			t, err := floats.Decode(bytes)
			return api.Number(t), err
		},
	}
}

func (t *rtiTM) times(r *api.Runtime) tm.Times[api.Value] {
	if t.custom == nil {
		return numberTimes(r)
	}
	times := tm.Times[api.Value]{Infinity: t.custom.Infinity, Size: 16, Format: r.Brief}
	times.Less = func(a, b api.Value) bool { return api.IsTrue(t.compute(r, t.custom.Less, a, b)) }
	if t.custom.Add != nil {
		times.Add = func(a, b api.Value) api.Value { return t.compute(r, t.custom.Add, a, b) }
	}
	if t.custom.Size > 0 {
		times.Size = int(t.custom.Size)
	}
	if t.custom.Encode != nil || r.Host.Live != nil {
		times.Encode = func(value api.Value) (string, error) { return t.encode(r, value) }
		times.Decode = func(bytes string) (api.Value, error) { return t.decode(r, bytes) }
	}
	return times
}

func (t *rtiTM) compute(r *api.Runtime, fn *api.Function, arguments ...any) api.Value {
	t.computing = true
	defer func() { t.computing = false }()
	return r.Callback(fn, arguments...)[0]
}

func (t *rtiTM) encode(r *api.Runtime, value api.Value) (string, error) {
	if t.custom.Encode == nil {
		return packTime(r, value)
	}
	encoded := t.compute(r, t.custom.Encode, value)
	bytes, ok := api.AsString(encoded)
	if !ok {
		return "", fmt.Errorf("%s: the result of encode: %w", api.Definition(t.custom.Encode), r.Mismatch("a string", encoded))
	}
	return bytes, nil
}

func (t *rtiTM) decode(r *api.Runtime, bytes string) (api.Value, error) {
	if t.custom.Decode == nil {
		value, err := r.Unpack(fabric.Encoded(bytes))
		if err != nil {
			return nil, err
		}
		return t.decodeTime(r, value)
	}
	value, err := t.decodeTime(r, t.compute(r, t.custom.Decode, bytes))
	if err != nil {
		return nil, fmt.Errorf("%s: the result of decode: %w", api.Definition(t.custom.Decode), err)
	}
	return value, nil
}

// plainTime reads a time that decodeTime has found to be a number.
func plainTime(value api.Value) float64 {
	n, _ := api.AsNumber(value)
	return n
}

// decodeTime checks a logical time. A table is copied, since it stands for bytes that leave the node.
func (t *rtiTM) decodeTime(r *api.Runtime, value api.Value) (api.Value, error) {
	n, number := api.AsNumber(value)
	if api.IsNil(value) || number && math.IsNaN(n) || t.custom == nil && !number {
		return nil, r.Mismatch("a logical time", value)
	}
	return copyTime(r, value), nil
}

func copyTime(r *api.Runtime, value api.Value) api.Value {
	if table, ok := api.AsTable(value); ok {
		return r.Copy(table).Value()
	}
	return value
}

func (t *rtiTM) time(c api.Call, i int) api.Value {
	value, err := t.decodeTime(c.Runtime(), c.Value(i))
	if err == nil && c.Host().Live != nil && t.custom != nil && t.custom.Encode == nil {
		_, err = packTime(c.Runtime(), value) // now, so that the error names the script's line
	}
	c.CheckArg(i, err)
	return value
}
