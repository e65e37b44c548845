package repl

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"weft/bindings"
	"weft/lib/spell"
	"weft/machine/text"
	"weft/machine/units"
	"weft/scripts"
)

func experimentNames() []string { return bindings.BuiltInNames(scripts.FS()) }

func builtIn(name string) (bindings.Source, bool) { return bindings.BuiltIn(scripts.FS(), name) }

// findSource reads the file with this name, or else the built-in experiment.
func (a *app) findSource(name string) (bindings.Source, error) {
	source, err := a.readSource(name)
	if err == nil {
		return source, nil
	}
	if source, ok := builtIn(name); ok {
		return source, nil
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return source, usageError{err}
	}
	if strings.HasSuffix(name, ".lua") {
		return source, usageErrorf("there is no file %s", name)
	}
	return source, usageErrorf("there is no file or built-in experiment %q%s", name, spell.Hint(name, experimentNames()))
}

func (a *app) readSource(path string) (bindings.Source, error) {
	file, err := a.FS.Open(path)
	if err != nil {
		return bindings.Source{}, unreadable(path, err)
	}
	defer func() { _ = file.Close() }() // nothing was written
	return readScript(path, file)
}

// readScript refuses an endless input before it fills the memory, since no limit watches yet.
func readScript(path string, input io.Reader) (bindings.Source, error) {
	const largest, copies = 1 << 30, 4
	limit := min(largest, defaultLimits().allowedMemory()/copies)
	data, err := io.ReadAll(io.LimitReader(input, int64(limit)+1))
	if err == nil && len(data) > int(limit) {
		err = fmt.Errorf("it is larger than the limit of %v", units.Size(limit))
	}
	if err != nil {
		return bindings.Source{}, unreadable(path, err)
	}
	return bindings.Source{Name: path, Text: text.Source(string(data)), Dir: filepath.Dir(path)}, nil
}

func unreadable(path string, err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	return fmt.Errorf("cannot read %s: %w", path, err)
}

// completeScript offers the experiments as a first argument, and then the script's parameters.
func (a *app) completeScript(_ *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	var offers []string
	if len(args) == 0 {
		for _, name := range experimentNames() {
			if strings.HasPrefix(name, typed) {
				offers = append(offers, name)
			}
		}
		return offers, cobra.ShellCompDirectiveDefault
	}
	// Finding the parameters runs the script, which a tab key should not do to a user's file.
	if source, ok := builtIn(args[0]); ok {
		params, _ := a.describeParams(source)
		for _, param := range params {
			offers = append(offers, param.Name+"=\t"+param.Help)
		}
	}
	return offers, cobra.ShellCompDirectiveNoSpace
}
