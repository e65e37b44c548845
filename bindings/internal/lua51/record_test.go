package lua51

import (
	"fmt"
	"testing"

	lua "github.com/yuin/gopher-lua"
)

func TestRecordsOfOneLayoutAreOrdinaryAndSeparateTables(t *testing.T) {
	entries := func(table *lua.LTable) (all string) {
		for key, value := Next(table, lua.LNil); key != lua.LNil; key, value = Next(table, key) {
			all += fmt.Sprint(key, "=", value, " ")
		}
		return all
	}
	vm, layout := &VM{L: lua.NewState(lua.Options{SkipOpenLibs: true})}, NewLayout([]string{"z", "a", "m"})
	defer vm.L.Close()
	one, two := lua.LNumber(1), lua.LNumber(2)
	changed, gap := vm.Record(layout, []lua.LValue{one, one, one}), vm.Record(layout, []lua.LValue{one, lua.LNil, one})
	Set(changed, lua.LString("z"), lua.LNil)
	Set(changed, lua.LString("new"), two)
	Set(changed, lua.LString("a"), two)
	Set(gap, lua.LString("a"), two)
	first, later := entries(changed), vm.Record(layout, []lua.LValue{two, one, two})
	Set(later, lua.LString("new"), one)
	if got, want := first+"| "+entries(gap)+"| "+entries(later), "a=2 m=1 new=2 | z=1 m=1 a=2 | z=2 a=1 m=2 new=1 "; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
