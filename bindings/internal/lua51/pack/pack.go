// Package pack reads the formats of Lua 5.3's string.pack and converts single values.
// Native sizes are the same on every host: little-endian, 4-byte int, 8-byte long and size_t.
package pack

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
)

// Kind is what an item of a format holds.
type Kind int

// Numbers come first, then strings, then the kind that takes no value.
const (
	Signed Kind = iota
	Unsigned
	Float
	Fixed      // a string of Size bytes
	Counted    // a string after its length
	Terminated // a string before a zero byte
	Padding
)

const (
	maxInteger  = 16 // bytes
	nativeAlign = 8
	maxSize     = 1 << 30
)

// ErrShort is data that ends inside an item.
var ErrShort = errors.New("data string too short")

// Item is one option of a format.
type Item struct {
	Kind      Kind
	Size      int // for Counted, that of the length
	align     int
	bigEndian bool
}

// IsNumber reports whether the item holds a number.
func (it Item) IsNumber() bool { return it.Kind <= Float }

// Gap is the number of zero bytes that align the item at an offset.
func (it Item) Gap(offset int) int { return -offset & (max(it.align, 1) - 1) }

// Format steps through a format string.
type Format struct {
	rest      string
	maxAlign  int
	bigEndian bool
}

// NewFormat starts at the first option of text.
func NewFormat(text string) *Format { return &Format{rest: text, maxAlign: 1} }

// More reports whether Next has an option to read.
func (f *Format) More() bool { return f.rest != "" }

// Next reads an option. One that only changes a setting is Padding of no size.
func (f *Format) Next() (Item, error) {
	alignOnly := strings.HasPrefix(f.rest, "X")
	if alignOnly {
		f.rest = f.rest[1:]
	}
	it, err := f.option()
	if alignOnly && (it.Size == 0 || it.Kind == Fixed) {
		return it, errors.New("invalid next option for option 'X'")
	}
	if it.Kind != Fixed {
		it.align = min(it.Size, f.maxAlign)
	}
	if err == nil && it.align&(it.align-1) != 0 {
		err = errors.New("format asks for alignment not power of 2")
	}
	if alignOnly {
		it.Kind, it.Size = Padding, 0
	}
	it.bigEndian = f.bigEndian
	return it, err
}

func (f *Format) option() (it Item, err error) {
	if f.rest == "" {
		return it, errors.New("the format ends too soon")
	}
	letter := f.rest[0]
	f.rest = f.rest[1:]
	if i := strings.IndexByte("bhljBHLJTfdn", letter); i >= 0 {
		kinds := [...]Kind{Signed, Signed, Signed, Signed, Unsigned, Unsigned, Unsigned, Unsigned, Unsigned, Float, Float, Float}
		return Item{Kind: kinds[i], Size: [...]int{1, 2, 8, 8, 1, 2, 8, 8, 8, 4, 8, 8}[i]}, nil
	}
	it.Kind = Padding
	switch letter {
	case 'i':
		return f.integer(Signed, 4)
	case 'I':
		return f.integer(Unsigned, 4)
	case 's':
		return f.integer(Counted, 8)
	case 'c':
		if it.Kind, it.Size = Fixed, f.count(-1); it.Size < 0 {
			err = errors.New("missing size for format option 'c'")
		}
	case 'z':
		it.Kind = Terminated
	case 'x':
		it.Size = 1
	case '<', '>', '=':
		f.bigEndian = letter == '>'
	case '!':
		var limit Item
		limit, err = f.integer(Padding, nativeAlign)
		f.maxAlign = limit.Size
	case ' ':
	default:
		err = fmt.Errorf("invalid format option '%c'", letter)
	}
	return it, err
}

func (f *Format) integer(kind Kind, fallback int) (Item, error) {
	size := f.count(fallback)
	if size < 1 || size > maxInteger {
		return Item{}, fmt.Errorf("integral size (%d) out of limits [1,%d]", size, maxInteger)
	}
	return Item{Kind: kind, Size: size}, nil
}

func (f *Format) count(fallback int) int {
	digits := f.rest[:len(f.rest)-len(strings.TrimLeft(f.rest, "0123456789"))]
	if digits == "" {
		return fallback
	}
	f.rest = f.rest[len(digits):]
	var n int64
	for _, digit := range digits {
		n = min(n*10+int64(digit-'0'), maxSize)
	}
	return int(n)
}

// AppendNumber adds the bytes of x.
func (it Item) AppendNumber(data []byte, x float64) ([]byte, error) {
	bits := 8 * min(it.Size, 8)
	half := math.Ldexp(1, bits-1)
	switch {
	case it.Kind == Float && it.Size == 4:
		return it.appendBits(data, uint64(math.Float32bits(float32(x))), 0), nil
	case it.Kind == Float:
		return it.appendBits(data, math.Float64bits(x), 0), nil
	case x != math.Trunc(x) || math.IsInf(x, 0):
		return nil, errors.New("number has no integer representation")
	case it.Kind == Signed && (x < -half || x >= half):
		return nil, errors.New("integer overflow")
	case it.Kind != Signed && (x < 0 || x >= 2*half):
		return nil, errors.New("unsigned overflow")
	case x < 0:
		return it.appendBits(data, uint64(int64(x)), 0xff), nil
	}
	return it.appendBits(data, uint64(x), 0), nil
}

func (it Item) appendBits(data []byte, bits uint64, extension byte) []byte {
	for range it.Size {
		data = append(data, byte(bits))
		bits = bits>>8 | uint64(extension)<<56
	}
	if it.bigEndian {
		slices.Reverse(data[len(data)-it.Size:])
	}
	return data
}

// AppendString adds the bytes of s.
func (it Item) AppendString(data []byte, s string) ([]byte, error) {
	switch it.Kind {
	case Fixed:
		if len(s) > it.Size {
			return nil, errors.New("string longer than given size")
		}
		return append(append(data, s...), make([]byte, it.Size-len(s))...), nil
	case Terminated:
		if strings.Contains(s, "\x00") {
			return nil, errors.New("string contains zeros")
		}
		return append(append(data, s...), 0), nil
	}
	data, err := it.AppendNumber(data, float64(len(s)))
	if err != nil {
		return nil, errors.New("string length does not fit in given size")
	}
	return append(data, s...), nil
}

// ReadNumber decodes the first Size bytes of data.
func (it Item) ReadNumber(data string) (float64, error) {
	if len(data) < it.Size {
		return 0, ErrShort
	}
	var room [maxInteger]byte
	raw := append(room[:0], data[:it.Size]...)
	if it.bigEndian {
		slices.Reverse(raw)
	}
	var bits uint64
	var extension byte
	if it.Kind == Signed && raw[min(it.Size, 8)-1] >= 0x80 {
		bits, extension = math.MaxUint64, 0xff
	}
	for i, b := range slices.Backward(raw) {
		if i >= 8 && b != extension {
			return 0, fmt.Errorf("%d-byte integer does not fit into Lua Integer", it.Size)
		}
		bits = bits<<8 | uint64(b)
	}
	switch {
	case it.Kind == Float && it.Size == 4:
		return float64(math.Float32frombits(uint32(bits))), nil
	case it.Kind == Float:
		return math.Float64frombits(bits), nil
	case it.Kind == Signed:
		return float64(int64(bits)), nil
	}
	return float64(bits), nil
}

// ReadString decodes the string at the start of data, and says how many bytes it took.
func (it Item) ReadString(data string) (s string, used int, err error) {
	if len(data) < it.Size {
		return "", 0, ErrShort
	}
	switch it.Kind {
	case Fixed:
		return data[:it.Size], it.Size, nil
	case Terminated:
		s, _, found := strings.Cut(data, "\x00")
		if !found {
			return "", 0, errors.New("unfinished string for format 'z'")
		}
		return s, len(s) + 1, nil
	}
	length, err := it.ReadNumber(data)
	if err != nil || length > float64(len(data)-it.Size) {
		return "", 0, ErrShort
	}
	used = it.Size + int(length)
	return data[it.Size:used], used, nil
}
