package lua51

import (
	"math"
	"math/bits"

	lua "github.com/yuin/gopher-lua"

	"weft/bindings/internal/lua51/number"
)

func (vm *VM) mathLibrary() *lua.LTable {
	const degree = math.Pi / 180
	unary := func(name string, fn func(float64) float64) entry {
		return entry{name, func(L *lua.LState) int { return push(L, lua.LNumber(fn(vm.checkNumber(L, 1)))) }}
	}
	binary := func(name string, fn func(a, b float64) float64) entry {
		return entry{name, func(L *lua.LState) int {
			return push(L, lua.LNumber(fn(vm.checkNumber(L, 1), vm.checkNumber(L, 2))))
		}}
	}
	return vm.library([]entry{
		unary("abs", math.Abs), unary("ceil", math.Ceil), unary("floor", math.Floor), unary("sqrt", math.Sqrt),
		unary("sin", math.Sin), unary("cos", math.Cos), unary("tan", math.Tan),
		unary("asin", math.Asin), unary("acos", math.Acos), unary("atan", math.Atan), binary("atan2", math.Atan2),
		unary("sinh", math.Sinh), unary("cosh", math.Cosh), unary("tanh", math.Tanh),
		unary("exp", math.Exp), unary("log", math.Log), unary("log10", log10), binary("pow", number.Pow),
		unary("deg", func(x float64) float64 { return x / degree }),
		unary("rad", func(x float64) float64 { return x * degree }),
		binary("fmod", math.Mod), binary("mod", math.Mod),
		{"frexp", func(L *lua.LState) int {
			fraction, exponent := math.Frexp(vm.checkNumber(L, 1))
			return push(L, lua.LNumber(fraction), lua.LNumber(exponent))
		}},
		{"ldexp", func(L *lua.LState) int {
			return push(L, lua.LNumber(math.Ldexp(vm.checkNumber(L, 1), vm.checkInt(L, 2))))
		}},
		{"max", vm.extreme(1)},
		{"min", vm.extreme(-1)},
		{"modf", vm.modf},
		{"random", vm.random},
		{"randomseed", func(L *lua.LState) int { vm.config.Reseed(int64(vm.checkInt(L, 1))); return 0 }},
	}, map[string]lua.LValue{"huge": lua.LNumber(math.Inf(1)), "pi": lua.LNumber(math.Pi)})
}

// log10 is exact at powers of ten, where math.Log10(1000) falls short of 3.
func log10(x float64) float64 {
	rough := math.Log10(x)
	if whole := math.Round(rough); math.Abs(whole) < 400 && number.Pow(10, whole) == x {
		return whole
	}
	return rough
}

func (vm *VM) modf(L *lua.LState) int {
	x := vm.checkNumber(L, 1)
	whole, fraction := math.Modf(x)
	if math.IsInf(x, 0) {
		fraction = math.Copysign(0, x)
	}
	return push(L, lua.LNumber(whole), lua.LNumber(fraction))
}

func (vm *VM) extreme(sign float64) lua.LGFunction {
	return func(L *lua.LState) int {
		best := vm.checkNumber(L, 1)
		for i := 2; i <= L.GetTop(); i++ {
			if x := vm.checkNumber(L, i); sign*x > sign*best {
				best = x
			}
		}
		return push(L, lua.LNumber(best))
	}
}

func (vm *VM) random(L *lua.LState) int {
	low, count := 1, L.GetTop()
	switch count {
	case 0:
		return push(L, lua.LNumber(vm.config.Random().Float64()))
	case 1:
	case 2:
		low = vm.checkInt(L, 1)
	default:
		vm.fail(L, "wrong number of arguments")
	}
	high := vm.checkInt(L, count)
	if low > high {
		vm.badArgument(L, count, "interval is empty")
	}
	return push(L, lua.LNumber(low+vm.config.Random().IntN(high-low+1)))
}

// bitLibrary is Lua 5.2's bit32.
func (vm *VM) bitLibrary() *lua.LTable {
	word := func(name string, fn func(*lua.LState) uint32) entry {
		return entry{name, func(L *lua.LState) int { return push(L, lua.LNumber(fn(L))) }}
	}
	moved := func(name string, fn func(x uint32, by int) uint32) entry {
		return word(name, func(L *lua.LState) uint32 { return fn(vm.checkWord(L, 1), vm.checkInt(L, 2)) })
	}
	and := vm.foldWords(math.MaxUint32, func(a, b uint32) uint32 { return a & b })
	return vm.library([]entry{
		word("band", and),
		word("bor", vm.foldWords(0, func(a, b uint32) uint32 { return a | b })),
		word("bxor", vm.foldWords(0, func(a, b uint32) uint32 { return a ^ b })),
		word("bnot", func(L *lua.LState) uint32 { return ^vm.checkWord(L, 1) }),
		{"btest", func(L *lua.LState) int { return push(L, lua.LBool(and(L) != 0)) }},
		moved("lshift", shiftLeft),
		moved("rshift", func(x uint32, by int) uint32 { return shiftLeft(x, -by) }),
		moved("arshift", func(x uint32, by int) uint32 {
			if by < 0 {
				return x << -by
			}
			return uint32(int32(x) >> by)
		}),
		moved("lrotate", bits.RotateLeft32),
		moved("rrotate", func(x uint32, by int) uint32 { return bits.RotateLeft32(x, -by) }),
		word("extract", func(L *lua.LState) uint32 {
			x := vm.checkWord(L, 1)
			offset, mask := vm.checkField(L, 2)
			return x & mask >> offset
		}),
		word("replace", func(L *lua.LState) uint32 {
			x, value := vm.checkWord(L, 1), vm.checkWord(L, 2)
			offset, mask := vm.checkField(L, 3)
			return x&^mask | value<<offset&mask
		}),
	})
}

func shiftLeft(x uint32, by int) uint32 {
	if by < 0 {
		return x >> -by
	}
	return x << by
}

// checkWord reduces an argument modulo 2^32.
func (vm *VM) checkWord(L *lua.LState, n int) uint32 {
	x := math.Floor(vm.checkNumber(L, n))
	if !(math.Abs(x) < 0x1p63) {
		if x = math.Mod(x, 0x1p32); math.IsNaN(x) {
			vm.badArgument(L, n, "number has no integer representation")
		}
	}
	return uint32(int64(x))
}

func (vm *VM) foldWords(initial uint32, combine func(a, b uint32) uint32) func(*lua.LState) uint32 {
	return func(L *lua.LState) uint32 {
		result := initial
		for i := 1; i <= L.GetTop(); i++ {
			result = combine(result, vm.checkWord(L, i))
		}
		return result
	}
}

func (vm *VM) checkField(L *lua.LState, n int) (offset int, mask uint32) {
	offset, width := vm.checkInt(L, n), vm.optInt(L, n+1, 1)
	switch {
	case offset < 0:
		vm.badArgument(L, n, "field cannot be negative")
	case width < 1:
		vm.badArgument(L, n+1, "width must be positive")
	case offset+width > 32:
		vm.fail(L, "trying to access non-existent bits")
	}
	return offset, math.MaxUint32 >> (32 - width) << offset
}
