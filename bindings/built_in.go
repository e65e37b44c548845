package bindings

import (
	"io/fs"
	"strings"

	"weft/lib/table"
)

// BuiltInNames lists the experiments among a Config's Modules, such as "trigger/level2".
func BuiltInNames(modules fs.FS) (names []string) {
	if modules == nil {
		return nil
	}
	paths, _ := fs.Glob(modules, "*/*.lua") // the pattern is well formed
	for _, path := range paths {
		if !strings.HasPrefix(path, "lib/") && !strings.HasPrefix(path, "figures/") {
			names = append(names, strings.TrimSuffix(path, ".lua"))
		}
	}
	return names
}

// BuiltIn finds one of those scripts, with or without its ".lua".
func BuiltIn(modules fs.FS, name string) (Source, bool) {
	if modules == nil {
		return Source{}, false
	}
	path := strings.TrimSuffix(name, ".lua") + ".lua"
	text, err := fs.ReadFile(modules, path)
	return Source{Name: path, Text: string(text)}, err == nil
}

// ListBuiltIn has the name and the summary of each.
func ListBuiltIn(modules fs.FS) *table.Table {
	var listing table.Table
	for _, name := range BuiltInNames(modules) {
		source, _ := BuiltIn(modules, name)
		listing.Add(table.Cell{Column: "name", Value: name}, table.Cell{Column: "summary", Value: source.Summary()})
	}
	return &listing
}
