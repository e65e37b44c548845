package lua51

import (
	"math/rand/v2"
	"slices"
	"testing"

	lua "github.com/yuin/gopher-lua"
)

// A traversal must meet each surviving key once, whatever is deleted and compacted on the way.
func TestTraversalSurvivesDeletion(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	table, model := &lua.LTable{Metatable: lua.LNil}, map[lua.LValue]bool{}
	var keys []lua.LValue
	for i := range 400 {
		keys = append(keys, []lua.LValue{lua.LNumber(i/4 + 1), lua.LNumber(-i), lua.LString(rune(i)), &lua.LTable{}}[i%4])
	}
	remove := func(key lua.LValue) {
		table.RawSet(key, lua.LNil)
		delete(model, key)
		partsOf(table).compact()
	}
	for round := range 300 {
		for range random.IntN(900) {
			key := keys[random.IntN(len(keys))]
			table.RawSet(key, lua.LTrue)
			model[key] = true
		}
		var seen []lua.LValue
		for key, _ := next(table, lua.LNil); key != lua.LNil; key, _ = next(table, key) {
			if !model[key] || slices.Contains(seen, key) {
				t.Fatalf("round %d: %v is deleted or repeated", round, key)
			}
			if seen = append(seen, key); random.IntN(4) <= round%4 {
				remove(key)
			}
			for i := 0; i < 1200 && round%7 == 0 && len(seen) == 120; i++ {
				remove(keys[random.IntN(len(keys))])
			}
			next(table, lua.LNil)
			Len(table)
		}
		stock := 0
		for key, _ := table.Next(lua.LNil); key != lua.LNil; key, _ = table.Next(key) {
			stock++
		}
		if met := slices.DeleteFunc(seen, func(key lua.LValue) bool { return !model[key] }); len(met) != len(model) || stock != len(model) {
			t.Fatalf("round %d: next met %d and LTable.Next %d of %d keys", round, len(met), stock, len(model))
		}
	}
}

func TestTablesGiveBackRoom(t *testing.T) {
	results, err := runOn(New(Config{}), `
		local churned, stack, sparse = {kept = 1}, {}, {}
		for i = 1, 20000 do churned["k" .. i] = i churned["k" .. i] = nil end
		for i = 1, 20000 do stack[i] = i end
		while #stack > 0 do stack[#stack] = nil end
		sparse[1e7] = 1
		return churned, stack, sparse`)
	if err != nil {
		t.Fatal(err)
	}
	for i, v := range results {
		if p := partsOf(v.(*lua.LTable)); len(p.array)+len(p.keys)+len(p.positions) > 200 {
			t.Errorf("table %d has %d slots, %d keys and %d positions", i+1, len(p.array), len(p.keys), len(p.positions))
		}
	}
}

func TestListsPassTheArrayLimit(t *testing.T) {
	vm := New(Config{})
	list := vm.L.CreateTable(arrayLimit, 0)
	for range arrayLimit - 3 {
		list.Append(lua.LTrue)
	}
	vm.L.SetGlobal("t", list)
	got, err := runOn(vm, `
		local base = #t
		for i = 1, 10 do t[#t + 1] = i end
		table.insert(t, base + 1, 0)
		table.remove(t, base + 3)
		return table.concat(t, " ", base + 1)`)
	if err != nil || got[0] != lua.LString("0 1 3 4 5 6 7 8 9 10") {
		t.Errorf("got %v, %v", got, err)
	}
}
