package ranks

import (
	"fmt"
	"slices"

	"weft/bindings/internal/api"
	"weft/lib/mpi"
	"weft/machine/fabric"
)

// readValues decodes a collective's first argument.
func (op operation) readValues(c api.Call, comm *mpi.Comm, root int) []*mpi.Value {
	given := c.Value(2)
	_, isBlob := api.Held[*api.Blob](given)
	follows := op.has(fromRoot) && comm.Rank() != root
	switch {
	case op.shape == 0, follows && !isBlob:
		return nil
	case op.has(takesOne) || follows:
		v, err := op.decode(c, given)
		c.CheckArg(2, err)
		return []*mpi.Value{v}
	}
	c.ReserveItems(comm.Size())
	var items []api.Value
	var err error
	if isBlob {
		items = []api.Value{given}
	} else if items, err = c.Runtime().List(given); err != nil {
		c.CheckArg(2, c.Runtime().Mismatch("a list with a value for each rank, or one blob for all", given))
	}
	values := make([]*mpi.Value, len(items), max(len(items), comm.Size()))
	for i, item := range items {
		if values[i], err = op.decode(c, item); err != nil {
			c.CheckArg(2, fmt.Errorf("the value for rank %d: %w", i+1, err))
		}
	}
	for isBlob && len(values) < comm.Size() {
		values = append(values, values[0])
	}
	return values
}

// readSpare is what a rank that is not the root gave in the place of its result, in a broadcast or a scatter.
// It is nil for a blob, whose size is used, and for what only holds the place: nil, false, 0, or anything empty.
func (op operation) readSpare(c api.Call, comm *mpi.Comm, root int) *mpi.Value {
	if !op.has(fromRoot) || comm.Rank() == root {
		return nil
	}
	given := c.Value(2)
	if list, ok := api.AsTable(given); ok && op.has(takesEach) {
		given = list.At(comm.Rank())
	}
	if _, isBlob := api.Held[*api.Blob](given); isBlob || api.IsNil(given) {
		return nil
	}
	v, ok := decodePlain(c, given)
	switch {
	case !ok:
		return &mpi.Value{}
	case v.Text == "" && !slices.ContainsFunc(v.Numbers, func(x float64) bool { return x != 0 }):
		return nil
	}
	return v
}

func noteSpare(c api.Call, spare *mpi.Value, results []*mpi.Value) {
	if spare == nil {
		return
	}
	if got := results[0]; got.Kind != spare.Kind || got.Text != spare.Text || slices.Compare(got.Numbers, spare.Numbers) != 0 {
		c.Note("only the root's value is used, and another rank gave a different one; the others can give nil")
	}
}

// decode takes a blob as it is, except to reduce it: then what it holds is reduced.
func (op operation) decode(c api.Call, value api.Value) (*mpi.Value, error) {
	blob, isBlob := api.Held[*api.Blob](value)
	switch {
	case !isBlob:
		if v, ok := decodePlain(c, value); ok {
			return v, nil
		}
		return nil, c.Runtime().Mismatch("a number, a boolean, a list of numbers, a string or a blob(size, value)", value)
	case api.IsNil(blob.Value) && (op.has(reduces) || op.name == "alltoall"): // which then need not carry it
		return &mpi.Value{Blob: true, Size: blob.Size}, nil
	case !op.has(reduces):
		var message fabric.Message // in a live run its value is packed
		err := c.Runtime().Decode(value, &message)
		return &mpi.Value{Blob: true, Size: blob.Size, Rider: message.Value}, err
	}
	v, ok := decodePlain(c, blob.Value)
	if !ok {
		return nil, c.Runtime().Mismatch("a blob that holds a number, a boolean, a list of numbers, a string or nothing", blob.Value)
	}
	v.Blob, v.Size = true, blob.Size
	return v, nil
}

func decodePlain(c api.Call, value api.Value) (*mpi.Value, bool) {
	if x, ok := api.AsNumber(value); ok {
		return &mpi.Value{Kind: mpi.Number, Numbers: []float64{x}}, true
	}
	if flag, ok := api.AsBool(value); ok {
		v := &mpi.Value{Kind: mpi.Boolean, Numbers: []float64{0}}
		if flag {
			v.Numbers[0] = 1
		}
		return v, true
	}
	if text, ok := api.AsString(value); ok {
		return &mpi.Value{Kind: mpi.Text, Text: text}, true
	}
	items, err := c.Runtime().List(value)
	c.ReserveItems(len(items))
	v, ok := &mpi.Value{Kind: mpi.List, Numbers: make([]float64, len(items))}, err == nil
	for i := 0; ok && i < len(items); i++ {
		v.Numbers[i], ok = api.AsNumber(items[i])
	}
	return v, ok
}

func (op operation) encode(c api.Call, values []*mpi.Value) api.Value {
	switch {
	case len(values) == 0:
		return api.Nil()
	case !op.has(givesEach):
		return encodeValue(c, values[0])
	}
	c.ReserveItems(len(values))
	list := c.Runtime().NewList(len(values))
	var item api.Value
	for i, v := range values {
		if i == 0 || v != values[i-1] || v.Kind == mpi.List || v.Rider != nil { // what cannot be changed can be shared
			item = encodeValue(c, v)
		}
		list.SetAt(i+1, item)
	}
	return list.Value()
}

func encodeValue(c api.Call, v *mpi.Value) api.Value {
	if v.Rider != nil {
		return c.Runtime().EncodeMessage(fabric.Message{Pad: v.Size, Value: v.Rider})
	}
	r, value := c.Runtime(), api.Nil()
	switch v.Kind {
	case mpi.Number:
		value = r.Number(v.Numbers[0])
	case mpi.Boolean:
		value = r.Encode(v.Numbers[0] != 0)
	case mpi.Text:
		value = api.String(v.Text)
	case mpi.List:
		c.ReserveItems(len(v.Numbers))
		list := r.NewList(len(v.Numbers))
		for i, x := range v.Numbers {
			list.SetAt(i+1, r.Number(x))
		}
		value = list.Value()
	}
	if v.Blob {
		return r.Handle(&api.Blob{Size: v.Size, Value: value})
	}
	return value
}

// custom makes a reduction of a script's function.
func custom(r *api.Runtime, function *api.Function, commutes bool) *mpi.Custom {
	return &mpi.Custom{
		Commutes: commutes,
		Numbers:  applying(r, function, "a number", r.Number, api.AsNumber),
		Texts:    applying(r, function, "a string", api.String, api.AsString),
	}
}

func applying[T any](r *api.Runtime, function *api.Function, kind string, encode func(T) api.Value, decode func(api.Value) (T, bool)) func(T, T) (T, error) {
	return func(left, right T) (reduced T, err error) {
		results, err := r.Try(function, encode(left), encode(right))
		if err != nil {
			return reduced, fmt.Errorf("the reduction failed: %w", err)
		}
		first := append(results, api.Nil())[0]
		reduced, ok := decode(first)
		if !ok {
			err = fmt.Errorf("the reduction must return %s, as it was given, but returned %s", kind, r.Brief(first))
		}
		return reduced, err
	}
}
