package repl

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/afero"
)

func TestLuaTests(t *testing.T) {
	paths, err := filepath.Glob("../testdata/*/*_test.lua")
	if err != nil || len(paths) == 0 {
		t.Fatalf("found %d files: %v", len(paths), err)
	}
	for _, path := range paths {
		t.Run(strings.TrimPrefix(filepath.ToSlash(path), "../testdata/"), func(t *testing.T) {
			t.Parallel()
			if stdout, stderr, code := weft(afero.NewReadOnlyFs(afero.NewOsFs()), "test", path); code != 0 {
				t.Errorf("exit %d\n%s%s", code, stdout, stderr)
			}
		})
	}
}
