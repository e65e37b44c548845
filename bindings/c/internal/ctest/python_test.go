package ctest

import "testing"

const numpy = "python3 -c 'import numpy'"

func TestThePythonPackage(t *testing.T) {
	need(t, numpy, "python3 -m pytest --version")
	succeeds(t, t.TempDir(), `python3 -m pytest -q -p no:cacheprovider "$ROOT/bindings/python/tests"`)
}
