package packet

import (
	"reflect"
	"testing"
)

// Go aligns this size to cache lines.
func TestWhatEveryHopReadsFillsWholeCacheLines(t *testing.T) {
	for kind, size := range map[reflect.Type]uintptr{reflect.TypeFor[packet](): 128, reflect.TypeFor[route](): 128} {
		if kind.Size() > size {
			t.Errorf("a %s takes %d bytes, not %d", kind.Name(), kind.Size(), size)
		}
	}
}
