package collective

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"weft/machine/units"
)

// A sample is one kind of data: the block that one rank has for another, and a reduction with a plain model of it.
type sample struct {
	name      string
	block     func(from, to, length int) *Value
	reduction *Reduction
	reduce    func(left, right *Value) *Value
}

func numbers(from, to, length int) *Value {
	v := &Value{Kind: List, Numbers: make([]float64, length)}
	for i := range v.Numbers {
		v.Numbers[i] = float64(int64(1)<<from + int64(i+100*to)<<34)
	}
	return v
}

func elementwise(f func(a, b float64) float64) func(left, right *Value) *Value {
	return func(left, right *Value) *Value {
		v := *left
		v.Numbers = slices.Clone(left.Numbers)
		for i := range v.Numbers {
			v.Numbers[i] = f(left.Numbers[i], right.Numbers[i])
		}
		return &v
	}
}

// compose takes numbers for the maps x -> ax+b modulo a prime. It is associative, and any change of order shows.
func compose(f, g float64) float64 {
	const p = 65521
	a, b, c, d := int64(f)/p, int64(f)%p, int64(g)/p, int64(g)%p
	return float64(a*c%p*p + (a*d+b)%p)
}

func samples() []sample {
	add := elementwise(func(a, b float64) float64 { return a + b })
	return []sample{
		{"lists", numbers, reduction("sum"), add},
		{"blobs", func(from, to, length int) *Value {
			v := numbers(from, to, 2)
			v.Blob, v.Size = true, units.Size(5000*length)
			return v
		}, reduction("sum"), add},
		{"strings", func(from, to, length int) *Value {
			return &Value{Kind: Text, Text: strings.Repeat(fmt.Sprintf("%02d%02d", from, to), length)}
		}, reduction("concat"), func(left, right *Value) *Value { return &Value{Kind: Text, Text: left.Text + right.Text} }},
		{"maps", func(from, to, length int) *Value {
			v := numbers(from, to, length)
			for i := range v.Numbers {
				v.Numbers[i] = float64((from+2)*65521 + from*from + to + i)
			}
			return v
		}, Custom("compose", false, func(f, g float64) (float64, error) { return compose(f, g), nil }, nil), elementwise(compose)},
	}
}

// given is what a rank gives to an operation. In the uneven ones the lengths vary, and some are zero.
func (s sample) given(op Op, rank, ranks, length int) []*Value {
	values := make([]*Value, either(op.Deals(), ranks, 1))
	for to := range values {
		n := length
		if op.Uneven() {
			n = (either(op == ReduceScatter, 0, rank) + 2*to + length) % 4
		}
		values[to] = s.block(rank, to, n)
	}
	return values
}

// wanted is MPI's definition of each operation.
func (s sample) wanted(op Op, given [][]*Value, rank, root int) (values []*Value) {
	column := either(op.Deals(), rank, 0)
	switch op {
	case Bcast, Scatter, Scatterv:
		return given[root][column : column+1]
	case Reduce, Gather, Gatherv:
		given = either(rank == root, given, nil)
	case Scan:
		given = given[:rank+1]
	case Exscan:
		given = given[:rank]
	}
	for _, row := range given {
		if op.Reduces() && values != nil {
			values[0] = s.reduce(values[0], row[column])
		} else {
			values = append(values, row[column])
		}
	}
	return values
}

func same(a, b *Value) bool {
	return a.Kind == b.Kind && a.Blob == b.Blob && a.Size == b.Size && a.Text == b.Text && slices.Equal(a.Numbers, b.Numbers)
}

func (g *rig) checkValues(s sample, call Call, length int) {
	ranks := len(g.runs)
	given := make([][]*Value, ranks)
	for rank := range given {
		if call.Op != Scatter && call.Op != Scatterv || rank == call.Root {
			given[rank] = s.given(call.Op, rank, ranks, length)
		}
	}
	call.HasValues, call.Reduction = true, either(call.Op.Reduces(), s.reduction, nil)
	g.play(func(rank int) Call {
		call.Values = either(call.Op == Bcast && rank != call.Root, nil, given[rank])
		return call
	})
	for rank := range ranks {
		got, err := g.runs[rank].Results()
		if want := s.wanted(call.Op, given, rank, call.Root); err != nil || !slices.EqualFunc(got, want, same) {
			g.Fatalf("%v by %v of %s, length %d, root %d of %d: rank %d has the wrong values (%v)",
				call.Op, g.runs[rank].Choice(), s.name, length, call.Root, ranks, rank, err)
		}
	}
	if lines, count := g.job.Unreceived(1); count > 0 {
		g.Fatalf("%v by %v: %s", call.Op, call.Algorithm, lines[0])
	}
}

// Every algorithm meets every size of communicator and every root, or beyond 12 ranks every fifth root unless WEFT_LONG is set.
// The data, the lengths and the placements take turns.
func TestEveryAlgorithmGivesTheRightValues(t *testing.T) {
	kinds, turn := samples(), 0
	for ranks := 1; ranks <= mostRanks(); ranks++ {
		rigs := []*rig{newRig(t, ranks, inBlocks(3), 0), newRig(t, ranks, inTurn(5), noLimit), newRig(t, ranks, inBlocks(7), 64)}
		for op := range eachOp {
			if op == Barrier {
				continue
			}
			for _, a := range append(op.Algorithms(), Automatic) {
				for i := range either(op.Rooted(), max(ranks, 8), either(ranks < 10, 20, 4)) {
					if turn++; op.Rooted() && ranks > 12 && turn%5 != 0 && os.Getenv("WEFT_LONG") == "" {
						continue
					}
					s, call := kinds[i%len(kinds)], Call{Op: op, Algorithm: a, Root: i % ranks}
					if a == Automatic {
						call.Library, call.Nonblocking = Library(turn/4%2), turn%3 == 0
					} else if op.Reduces() && !op.keepsOrder(a) {
						s = kinds[i%2]
					}
					if op.takesSegment(a) && turn%3 == 0 && (s.name == "lists" || s.name == "maps") {
						call.Segment = 2 * numberSize
					}
					length := [...]int{0, 1, 2, 5, 2*ranks + 3}[(turn/5+turn+ranks)%5]
					rigs[turn/7%len(rigs)].checkValues(s, call, either(s.name == "blobs" || op.Deals(), length%3, length))
				}
			}
		}
	}
}

func TestSeveralCollectivesRunAtOnce(t *testing.T) {
	const ranks = 6
	g, s := newRig(t, ranks, inBlocks(2), 0), samples()[0]
	ops := []Op{Allreduce, Bcast, Allgatherv, Allreduce, Alltoall, Scan}
	runs, given := make([][ranks]Run, len(ops)), make([][][]*Value, len(ops))
	for rank := range ranks {
		for i, op := range ops {
			given[i] = append(given[i], s.given(op, rank, ranks, 9-i))
			runs[i][rank].Listener = g
			g.start(&runs[i][rank], rank, Call{Op: op, Root: 4, Nonblocking: true, HasValues: true, Values: given[i][rank], Reduction: s.reduction})
		}
		g.settle()
	}
	for rank := range ranks {
		for i, op := range ops {
			if got, _ := runs[i][rank].Results(); runs[i][rank].Pending() || !slices.EqualFunc(got, s.wanted(op, given[i], rank, 4), same) {
				t.Errorf("%v, number %d, is wrong at rank %d", op, i, rank)
			}
		}
	}
}
