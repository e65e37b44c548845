package packet

import (
	"reflect"
	"testing"
)

// Go aligns these sizes to cache lines.
func TestWhatEveryHopReadsFillsWholeCacheLines(t *testing.T) {
	for kind, size := range map[reflect.Type]uintptr{
		reflect.TypeFor[packet](): 128, reflect.TypeFor[route](): 96,
		reflect.TypeFor[lane](): 256, reflect.TypeFor[port](): 576, reflect.TypeFor[connection](): 512,
	} {
		if kind.Size() > size {
			t.Errorf("a %s takes %d bytes, not %d", kind.Name(), kind.Size(), size)
		}
	}
}
