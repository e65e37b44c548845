package collective

import (
	"errors"
	"fmt"

	"weft/lib/internal/wire"
	"weft/lib/mpi/internal/engine"
	"weft/machine/fabric"
	"weft/machine/units"
)

// A Border carries collectives between the programs of a live machine. They share no meetings, so each rank tells the other
// programs of its call, ahead of its messages. A call that does not match is therefore found before any of them is used.
type Border struct {
	calls *wire.Codec[farCall]
	cargo *wire.Codec[farCargo]
}

// NewBorder returns one for a job.
func NewBorder() *Border {
	return &Border{wire.NewCodec[farCall]("MPI's collectives", 1), wire.NewCodec[farCargo]("MPI's collectives", 1)}
}

// farCall is a caller with fields that can travel.
type farCall struct {
	_                                struct{} `cbor:",toarray"`
	Op                               Op
	Algorithm                        Algorithm
	Nonblocking, HasValues, Commutes bool
	Root                             int
	Size, Unit, Segment              units.Size
	Sizes, Receives                  []units.Size
	Reduction                        string
	Kind                             Kind
	Blob                             bool
	Numbers                          int
	File                             string
	Line                             int
}

// Announce has the runs of a job tell other programs of their calls.
func (b *Border) Announce(j *engine.Job) { groupOf(j.World()).border = b }

func (b *Border) tell(comm *engine.Comm, c *caller) {
	comm.Tell(c.rank, b.calls.Encode(&farCall{
		Op: c.op, Algorithm: c.algorithm, Nonblocking: c.nonblocking, HasValues: c.hasValues, Commutes: c.commutes, Root: c.root,
		Size: c.size, Unit: c.unit, Segment: c.segment, Sizes: c.sizes, Receives: c.receives, Reduction: c.reduction,
		Kind: c.form.kind, Blob: c.form.blob, Numbers: c.form.numbers, File: c.file, Line: c.line,
	}))
}

// Hear holds the call of another program's rank against those that have been made.
func (b *Border) Hear(comm *engine.Comm, from int, news fabric.Encoded) error {
	c, err := b.calls.Decode(news)
	if err == nil {
		_, err = groupOf(comm).meet(caller{
			op: c.Op, algorithm: c.Algorithm, nonblocking: c.Nonblocking, hasValues: c.HasValues, commutes: c.Commutes, rank: from, root: c.Root,
			size: c.Size, unit: c.Unit, segment: c.Segment, sizes: c.Sizes, receives: c.Receives, reduction: c.Reduction,
			form: form{c.Kind, c.Blob, c.Numbers}, file: c.File, line: c.Line,
		}, nil)
	}
	return err
}

// farCargo is what a store packs. Its Form says which of their kinds it is.
type farCargo struct {
	_       struct{} `cbor:",toarray"`
	Form    cargoForm
	Numbers []float64
	Values  []farValue
}

type cargoForm uint8

const (
	ofNumbers cargoForm = iota
	ofOneValue
	ofValues
	ofParcels
)

type farValue struct {
	_        struct{} `cbor:",toarray"`
	From, To int
	Kind     Kind
	Blob     bool
	Size     units.Size
	Numbers  []float64
	Text     string
	Rider    *fabric.Encoded
}

// Pack turns the Value of a collective's message into bytes.
func (b *Border) Pack(cargo any) (fabric.Encoded, error) {
	var far farCargo
	var parcels []parcel
	switch cargo := cargo.(type) {
	case []float64:
		far.Numbers = cargo
	case *Value:
		far.Form, parcels = ofOneValue, []parcel{{value: cargo}}
	case []*Value:
		far.Form = ofValues
		for _, v := range cargo {
			parcels = append(parcels, parcel{value: v})
		}
	case []parcel:
		far.Form, parcels = ofParcels, cargo
	default:
		return "", fmt.Errorf("a collective's %T cannot leave its program", cargo)
	}
	for _, p := range parcels {
		v := farValue{From: p.from, To: p.to, Kind: p.value.Kind, Blob: p.value.Blob, Size: p.value.Size, Numbers: p.value.Numbers, Text: p.value.Text}
		if rider, encoded := p.value.Rider.(fabric.Encoded); encoded {
			v.Rider = &rider
		} else if p.value.Rider != nil {
			return "", fmt.Errorf("a value for another program cannot have a %T as its rider; give the bytes, as a fabric.Encoded", p.value.Rider)
		}
		far.Values = append(far.Values, v)
	}
	return b.cargo.Encode(&far), nil
}

// Unpack undoes Pack.
func (b *Border) Unpack(packed fabric.Encoded) (any, error) {
	far, err := b.cargo.Decode(packed)
	if err != nil {
		return nil, err
	}
	values, parcels := make([]*Value, len(far.Values)), make([]parcel, len(far.Values))
	for i, v := range far.Values {
		if values[i] = (&Value{Kind: v.Kind, Blob: v.Blob, Size: v.Size, Numbers: v.Numbers, Text: v.Text}); v.Rider != nil {
			values[i].Rider = *v.Rider
		}
		parcels[i] = parcel{v.From, v.To, values[i]}
	}
	switch {
	case far.Form == ofNumbers:
		return far.Numbers, nil
	case far.Form == ofOneValue && len(values) == 1:
		return values[0], nil
	case far.Form == ofValues:
		return values, nil
	case far.Form == ofParcels:
		return parcels, nil
	}
	return nil, errors.New("a message of MPI's collectives is malformed")
}
