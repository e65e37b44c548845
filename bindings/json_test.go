package bindings

import (
	"testing"

	lua "github.com/yuin/gopher-lua"
)

func FuzzJSON(f *testing.F) {
	for _, seed := range []string{`{"a":[1,2.5e-3,"é\n",true,{}],"b":null}`, `[[[[`, `1e999`, `"\ud800"`, `{"a":1,"a":2} x`, "\ufeff[]", `[null,1]`} {
		f.Add(seed)
	}
	s := New(Config{})
	f.Fuzz(func(t *testing.T, text string) {
		s.vm.L.SetGlobal("text", lua.LString(text))
		if err := s.Run(Source{Name: "fuzz", Text: `
			local ok, value = pcall(json.decode, text)
			if not ok then return assert(not value:find("internal error"), value) end
			local encoded, again = pcall(json.encode, value)
			if encoded then expect.equal(json.encode(json.decode(again)), again) else assert(not again:find("internal error"), again) end`}); err != nil {
			t.Error(err)
		}
	})
}
