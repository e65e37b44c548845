package api

import (
	"runtime"
	"testing"

	lua "github.com/yuin/gopher-lua"
)

func TestAFleetingHandleLastsOnlyWhileItIsHeld(t *testing.T) {
	var handles fleetingHandles
	held := &lua.LUserData{Value: new(string)}
	handles.add(held)
	dropped := make([]*string, 400)
	for i := range dropped {
		dropped[i] = new(string)
		if handles.add(&lua.LUserData{Value: dropped[i]}); i%100 == 99 {
			runtime.GC()
		}
	}
	if handles.find(held.Value) != held || handles.find(dropped[0]) != nil || len(handles.byAddress) >= len(dropped) {
		t.Errorf("of %d entries, the held one is %v and a dropped one %v", len(handles.byAddress), handles.find(held.Value), handles.find(dropped[0]))
	}
}
