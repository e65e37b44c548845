package api

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	lua "github.com/yuin/gopher-lua"

	"weft/bindings/internal/lua51"
	"weft/lib/stats"
	"weft/machine/fabric"
	"weft/machine/units"
)

// Unpack gives back a copy of the value that Pack was given, in this process or in another.
func (r *Runtime) Unpack(packed fabric.Encoded) (Value, error) {
	if packed != "" && packed[0] != packVersion {
		return nil, fmt.Errorf("a value from another process is not in version %d of weft's format for Lua; run every script with one weft", packVersion)
	}
	if err := r.Afford(lua51.ReadingCost * len(packed)); err != nil {
		return nil, err
	}
	u := unpacker{runtime: r, rest: string(packed)}
	u.take(1)
	if value := u.value(0); !u.malformed && u.rest == "" {
		return value, nil
	}
	return nil, errors.New("a value from another process is malformed")
}

// An unpacker reads only zeros, which stand for nil, once it has found a fault.
type unpacker struct {
	runtime   *Runtime
	rest      string
	begun     []Value
	malformed bool
}

func (u *unpacker) refuse() Value {
	u.malformed, u.rest = true, ""
	return lua.LNil
}

// take returns the next n bytes, or "" if there are too few.
func (u *unpacker) take(n int) (bytes string) {
	if n > len(u.rest) {
		u.refuse()
		return ""
	}
	bytes, u.rest = u.rest[:n], u.rest[n:]
	return bytes
}

// below reads a count that must be less than the limit.
func (u *unpacker) below(limit int64) (int64, bool) {
	count, size := binary.Uvarint([]byte(u.rest[:min(len(u.rest), binary.MaxVarintLen64)]))
	if size <= 0 || count >= uint64(limit) {
		u.refuse()
		return 0, false
	}
	u.take(size)
	return int64(count), true
}

func pick[T any](u *unpacker, items []T) (item T, ok bool) {
	place, ok := u.below(int64(len(items)))
	if ok {
		item = items[place]
	}
	return item, ok
}

func (u *unpacker) number() float64 {
	var bytes [8]byte
	copy(bytes[:], u.take(len(bytes)))
	return math.Float64frombits(binary.LittleEndian.Uint64(bytes[:]))
}

func (u *unpacker) value(depth int) Value {
	r, tag := u.runtime, u.take(1)
	if tag == "" || depth > deepestPacked {
		return u.refuse()
	}
	switch tag[0] {
	case tagNil:
		return lua.LNil
	case tagFalse, tagTrue:
		return lua.LBool(tag[0] == tagTrue)
	case tagNumber:
		return r.Number(u.number())
	case tagString:
		length, _ := u.below(int64(len(u.rest)))
		return lua.LString(u.take(int(length)))
	case tagTable:
		return u.table(depth)
	case tagBlob:
		size, _ := u.below(int64(fabric.MaxMessage) + 1)
		blob := &Blob{Size: units.Size(size)}
		handle := r.Handle(blob)
		u.begun = append(u.begun, handle)
		blob.Value = u.value(depth + 1)
		return handle
	case tagSeen:
		if value, ok := pick(u, u.begun); ok {
			return value
		}
	case tagShare:
		if share := (&stats.Share{Count: u.number(), Total: u.number(), Scale: u.number(), Burst: u.number()}); 0 <= share.Count && share.Count <= share.Total {
			return r.Handle(share)
		}
	case tagMachine, tagNode:
		if m, ok := pick(u, r.liveMachines()); ok && tag[0] == tagMachine {
			return r.Encode(m)
		} else if ok {
			node, _ := pick(u, m.Nodes())
			return r.Encode(node)
		}
	}
	return u.refuse()
}

func (u *unpacker) table(depth int) Value {
	table := u.runtime.NewTable()
	u.begun = append(u.begun, table.Value())
	for key := u.value(depth + 1); !IsNil(key); key = u.value(depth + 1) {
		item := u.value(depth + 1)
		if x, isNumber := AsNumber(key); IsNil(item) || isNumber && math.IsNaN(x) {
			return u.refuse()
		}
		table.Set(key, item)
	}
	return table.Value()
}
