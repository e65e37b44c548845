package api

import (
	"encoding/binary"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"weft/lib/stats"
	"weft/machine/fabric"
)

// A packed value is a byte of version and then a tag, followed by what its comment says.
// Counts and places are unsigned varints, and a number is eight bytes with the lowest first.
const packVersion = 1

const (
	tagNil byte = iota
	tagFalse
	tagTrue
	tagNumber  // the number
	tagString  // its length and its bytes
	tagTable   // keys and values in turn, and then tagNil
	tagBlob    // its size and its value
	tagSeen    // the place, from 0, of a table or a blob among those begun so far
	tagShare   // four numbers
	tagMachine // its place in the world, from 0
	tagNode    // the place of its machine, and its own
)

// deepestPacked keeps Go's stack small.
const deepestPacked = 5000

// Pack turns a plain value into bytes for another process: nil, a boolean, a number, a string, a blob, a share, a
// node, a machine, or a table of those with no metatable. Tables keep their order, and their shared and cyclic parts.
func (r *Runtime) Pack(value Value) (fabric.Encoded, error) { return r.PackAs("the value", value) }

// PackAs is Pack, with what an error should call the value.
func (r *Runtime) PackAs(name string, value Value) (fabric.Encoded, error) {
	p := packer{runtime: r, bytes: []byte{packVersion}}
	if refused := p.pack(value, 0); refused != nil {
		return "", fmt.Errorf("%s is %s, which cannot leave its process: a live run needs plain values "+
			"(booleans, numbers, strings, blobs, nodes and tables of them), or the script's own encoder, such as string.pack", refused.place(name), refused.what)
	}
	return fabric.Encoded(p.bytes), r.Afford(len(p.bytes))
}

type packer struct {
	runtime *Runtime
	bytes   []byte
	seen    map[Value]int
}

// unpackable is a value that is not plain, with the steps that lead to it, innermost first.
type unpackable struct {
	what  string
	steps []string
}

func (u *unpackable) under(step string) *unpackable {
	u.steps = append(u.steps, step)
	return u
}

func (u *unpackable) place(name string) string {
	const mostSteps = 8
	if len(u.steps) == 0 {
		return name
	}
	slices.Reverse(u.steps)
	if len(u.steps) > mostSteps {
		u.steps = append(u.steps[:mostSteps], "...")
	}
	return strings.TrimPrefix(strings.Join(u.steps, ""), ".") + " in " + name
}

func (p *packer) pack(value Value, depth int) *unpackable {
	switch value := value.(type) {
	case nil, *lua.LNilType:
		p.tag(tagNil)
	case lua.LBool:
		if value {
			p.tag(tagTrue)
		} else {
			p.tag(tagFalse)
		}
	case lua.LNumber:
		p.numbers(tagNumber, float64(value))
	case lua.LString:
		p.tag(tagString, len(value))
		p.bytes = append(p.bytes, value...)
	case *lua.LTable:
		return p.table(value, depth)
	case *lua.LUserData:
		return p.handle(value, depth)
	default:
		return &unpackable{what: p.runtime.Brief(value)}
	}
	return nil
}

func (p *packer) tag(tag byte, counts ...int) {
	p.bytes = append(p.bytes, tag)
	for _, count := range counts {
		p.bytes = binary.AppendUvarint(p.bytes, uint64(count))
	}
}

func (p *packer) numbers(tag byte, numbers ...float64) {
	p.tag(tag)
	for _, x := range numbers {
		p.bytes = binary.LittleEndian.AppendUint64(p.bytes, math.Float64bits(x))
	}
}

// begin reports whether the contents of a table or a blob must follow.
func (p *packer) begin(value Value, depth int) (bool, *unpackable) {
	if place, seen := p.seen[value]; seen {
		p.tag(tagSeen, place)
		return false, nil
	}
	if depth == deepestPacked {
		return false, &unpackable{what: fmt.Sprintf("nested more than %d deep", deepestPacked)}
	}
	if p.seen == nil {
		p.seen = map[Value]int{}
	}
	p.seen[value] = len(p.seen)
	return true, nil
}

func (p *packer) table(table *lua.LTable, depth int) *unpackable {
	if !IsNil(table.Metatable) {
		return &unpackable{what: "a table with a metatable"}
	}
	if fresh, refused := p.begin(table, depth); !fresh {
		return refused
	}
	p.tag(tagTable)
	for key, item := range Pairs(table) {
		if refused := p.pack(key, depth+1); refused != nil {
			return refused.under(".(a key)")
		}
		if refused := p.pack(item, depth+1); refused != nil {
			return refused.under(p.runtime.step(key))
		}
	}
	p.tag(tagNil)
	return nil
}

var fieldName = regexp.MustCompile(`^[A-Za-z_]\w{0,39}$`)

// step is how a script would index a table with the key.
func (r *Runtime) step(key Value) string {
	if name, ok := AsString(key); ok && fieldName.MatchString(name) {
		return "." + name
	}
	return "[" + r.Brief(key) + "]"
}

func (p *packer) handle(handle *lua.LUserData, depth int) *unpackable {
	machines := p.runtime.liveMachines()
	switch held := handle.Value.(type) {
	case *Blob:
		if fresh, refused := p.begin(handle, depth); !fresh {
			return refused
		}
		p.tag(tagBlob, int(held.Size))
		if refused := p.pack(held.Value, depth+1); refused != nil {
			return refused.under(".value")
		}
		return nil
	case *stats.Share:
		p.numbers(tagShare, held.Count, held.Total, held.Scale, held.Burst)
		return nil
	case fabric.Machine:
		if place := slices.Index(machines, held); place >= 0 {
			p.tag(tagMachine, place)
			return nil
		}
	case *fabric.Node:
		if place := slices.Index(machines, held.Machine); place >= 0 {
			p.tag(tagNode, place, held.ID-1)
			return nil
		}
	}
	if p.runtime.checkFresh(handle) != nil {
		return &unpackable{what: p.runtime.Brief(handle) + " of an older world"}
	}
	return &unpackable{what: p.runtime.Brief(handle)}
}

func (r *Runtime) liveMachines() []fabric.Machine {
	if r.Host.Live == nil {
		return nil
	}
	return r.Host.Live.Machines()
}
