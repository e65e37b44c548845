package building

import (
	"math"
	"math/rand/v2"

	"weft/bindings/internal/api"
	"weft/lib/daq"
	"weft/lib/files"
	"weft/lib/option"
	"weft/machine/fabric"
	"weft/machine/units"
)

func (o *options) sizes(c api.Call, sources []*fabric.Node) daq.Sizes {
	if o.FragmentFile != "" {
		return o.readSizes(c, sources)
	}
	if fn, ok := api.AsFunction(o.Fragment); ok {
		return func(_ *rand.Rand, events int, into []float64) {
			for range events {
				for source := range into {
					into[source] += meanSize(c, "fragment: the function's result", c.Runtime().Callback(fn, source+1)[0])
				}
			}
		}
	}
	means := make([]float64, len(sources))
	if api.IsTable(o.Fragment) {
		list := decodeOr(c, "fragment", o.Fragment, []api.Value{})
		if len(list) != len(sources) {
			c.Raise("fragment: the list has %d sizes, and there are %d sources", len(list), len(sources))
		}
		for i, item := range list {
			means[i] = meanSize(c, "fragment", item)
		}
		return daq.GammaSizes(means, o.Spread)
	}
	mean := 1000.0
	if !api.IsNil(o.Fragment) {
		mean = meanSize(c, "fragment", o.Fragment)
	}
	for i := range means {
		means[i] = mean
	}
	return daq.GammaSizes(means, o.Spread)
}

// meanSize decodes a size that need not be whole.
func meanSize(c api.Call, name string, value api.Value) float64 {
	if n, ok := api.AsNumber(value); ok && n >= 0 && !math.IsInf(n, 1) {
		return n
	}
	var size units.Size
	c.Check(option.At(name, c.Runtime().Decode(value, &size)))
	return float64(size)
}

func (o *options) readSizes(c api.Call, sources []*fabric.Node) daq.Sizes {
	text, err := files.ReadText(c.Host().FS, o.FragmentFile)
	c.Check(err)
	var decimal byte
	if o.Decimal != "" {
		decimal = o.Decimal[0]
	}
	names := make([]string, len(sources))
	for i, node := range sources {
		names[i] = node.Name
	}
	sizes, notes, err := daq.ReadSizes(o.FragmentFile, text, decimal, names)
	c.Check(err)
	for _, note := range notes {
		c.Host().Note("%s", note)
	}
	return sizes
}

// decodeOr decodes an option that has several forms, once its form is known.
func decodeOr[T any](c api.Call, name string, value api.Value, fallback T) T {
	if !api.IsNil(value) {
		c.Check(option.At(name, c.Runtime().Decode(value, &fallback)))
	}
	return fallback
}
