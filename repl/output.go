package repl

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/afero"
)

// checkOutputs refuses, before a run that may be long, a file that cannot be written or that would
// replace the user's own work. The inputs are paths or name=value words. An empty output is none.
func (a *app) checkOutputs(inputs []string, outputs ...string) error {
	for i, path := range outputs {
		isInput := func(input string) bool {
			_, value, _ := strings.Cut(input, "=")
			return a.sameFile(input, path) || a.sameFile(value, path)
		}
		isSame := func(other string) bool { return filepath.Clean(other) == filepath.Clean(path) }
		folder, _ := afero.IsDir(a.FS, path)
		hasFolder, _ := afero.DirExists(a.FS, filepath.Dir(path))
		switch {
		case path == "":
		case folder:
			return usageErrorf("cannot write %s: it is a folder", path)
		case !hasFolder:
			return usageErrorf("cannot write %s: there is no folder %s", path, filepath.Dir(path))
		case strings.EqualFold(filepath.Ext(path), ".lua"):
			return usageErrorf("cannot write %s: that is the name of a script", path)
		case slices.ContainsFunc(inputs, isInput):
			return usageErrorf("cannot write %s: it is an input of the run", path)
		case slices.ContainsFunc(outputs[:i], isSame):
			return usageErrorf("cannot write %s: two flags name it", path)
		}
	}
	return nil
}

func (a *app) sameFile(first, second string) bool {
	x, errX := a.FS.Stat(first)
	y, errY := a.FS.Stat(second)
	return first != "" && second != "" && errX == nil && errY == nil && (filepath.Clean(first) == filepath.Clean(second) || os.SameFile(x, y))
}
