package bindings

import (
	"io"
	"strings"
	"testing"

	"weft/bindings/internal/api"
	"weft/machine/fabric"
)

// packer is a session with the global copy, which packs its argument and unpacks it.
func packer(t testing.TB, packed func(fabric.Encoded)) *Session {
	s := New(Config{Stdout: io.Discard, Stderr: io.Discard})
	t.Cleanup(func() { _ = s.Close() }) // it has no files
	s.vm.L.SetGlobal("copy", s.runtime.Function(api.Func{Name: "copy", Call: func(c api.Call) int {
		bytes, err := s.runtime.Pack(c.Value(1))
		c.Check(err)
		packed(bytes)
		value, err := s.runtime.Unpack(bytes)
		c.Check(err)
		return c.Push(value)
	}}))
	return s
}

// randomGraphs checks that a copy has the same shape as its original: the same order, and the same parts shared.
const randomGraphs = `
local function grow(made, depth)
  local kind = math.random(depth > 4 and 5 or 8)
  if kind <= 3 then
    local plain = { true, false, 0, -0.5, 1 / 0, 2 ^ 53, 7, 1e6, "", "a\0\255", ("x"):rep(200) }
    return plain[math.random(#plain)]
  elseif kind <= 5 then
    return made[math.random(#made + 1)] or math.random(9)
  end
  local t = {}
  made[#made + 1] = t
  for _ = 1, math.random(0, 5) do t[grow(made, depth + 1)] = grow(made, depth + 1) end
  if kind < 8 then return t end
  made[#made + 1] = blob(math.random(0, 1e9), t)
  return made[#made]
end

local function compare(a, b, twin)
  if type(a) ~= "table" and type(a) ~= "userdata" then return assert(a == b) end
  if twin[a] or twin[b] then return assert(twin[a] == b and twin[b] == a) end
  assert(not rawequal(a, b))
  twin[a], twin[b] = b, a
  if type(a) == "userdata" then return assert(#a == #b) and compare(a.value, b.value, twin) end
  local other
  for key, value in pairs(a) do
    other = next(b, other)
    compare(key, other, twin)
    compare(value, b[other], twin)
  end
  assert(next(b, other) == nil)
end

for _ = 1, count do
  local value = grow({}, 0)
  compare(value, copy(value), {})
end
assert(copy(nil) == nil and copy(0 / 0) ~= copy(0 / 0))
assert(copy(stats.percent(1, 8)).value == 12.5)`

func TestAPackedValueKeepsItsShape(t *testing.T) {
	if err := packer(t, func(fabric.Encoded) {}).Run(Source{Name: "graphs", Text: "local count = 500" + randomGraphs}); err != nil {
		t.Fatal(Describe(err))
	}
}

func TestPackingNamesWhatIsNotPlain(t *testing.T) {
	for value, want := range map[string]string{
		`print`:                           "the value is a function,",
		`{list = {1, {["a b"] = print}}}`: `list[2]["a b"] in the value is a function,`,
		`{blob(1, {sim.chan()})}`:         "[1].value[1] in the value is a chan,",
		`{[coroutine.create(print)] = 1}`: "(a key) in the value is a thread,",
		`(function() local t for _ = 1, 1e4 do t = {t} end return t end)()`: "[1]... in the value is nested more than 5000 deep",
	} {
		if err := packer(t, nil).Run(Source{Name: "s", Text: "copy(" + value + ")"}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", value, err, want)
		}
	}
}

func TestTheFormatOfPackedValuesIsFixed(t *testing.T) {
	var got fabric.Encoded
	s := packer(t, func(packed fabric.Encoded) { got = packed })
	const want = "\x01\x05\x03\x00\x00\x00\x00\x00\x00\xf0\x3f\x06\x09\x02\x04\x01t\x07\x00\x00"
	if err := s.Run(Source{Name: "s", Text: `local t = {blob(9, true)} t.t = t copy(t)`}); err != nil || got != want {
		t.Errorf("got %q, %v; a new format needs a new version", got, err)
	}
	if _, err := s.runtime.Unpack("\x02\x00"); err == nil || !strings.Contains(err.Error(), "version") {
		t.Errorf("another version gave %v", err)
	}
}

// Whatever Unpack accepts must pack again, to bytes that then stay the same.
func FuzzUnpack(f *testing.F) {
	s := packer(f, func(packed fabric.Encoded) { f.Add([]byte(packed)) })
	if err := s.Run(Source{Name: "graphs", Text: "local count = 30" + randomGraphs}); err != nil {
		f.Fatal(Describe(err))
	}
	f.Add([]byte("\x01\x0a\x00\x00"))
	f.Add([]byte("\x01" + strings.Repeat("\x05", 6000)))
	f.Fuzz(func(t *testing.T, data []byte) {
		value, err := s.runtime.Unpack(fabric.Encoded(data))
		if err != nil {
			return
		}
		first, err := s.runtime.Pack(value)
		if err != nil {
			t.Fatal(err)
		}
		if value, err = s.runtime.Unpack(first); err != nil {
			t.Fatal(err)
		}
		if second, err := s.runtime.Pack(value); err != nil || second != first {
			t.Fatalf("%q became %q, %v", first, second, err)
		}
	})
}
