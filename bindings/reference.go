package bindings

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/spf13/afero"
	lua "github.com/yuin/gopher-lua"

	"weft/bindings/internal/manual"
)

// Reference is the Lua API's documentation, made from the same declarations as the API itself.
type Reference = manual.Manual

// NewReference gathers the documentation.
func NewReference() *Reference {
	s := New(Config{FS: afero.NewMemMapFs(), Stdout: io.Discard, Stderr: io.Discard})
	return manual.New(s.runtime)
}

func (s *Session) helpFor(subject lua.LValue) (string, error) {
	names := s.runtime.NameOf(subject)
	if name, ok := subject.(lua.LString); ok || subject == lua.LNil {
		names = []string{string(name)}
	}
	if names == nil {
		return "", errors.New("this is not part of weft's API; for Lua's own functions see the Lua 5.1 manual")
	}
	reference := manual.New(s.runtime)
	var texts []string
	for _, name := range names {
		text, err := reference.Help(name)
		if _, handle := subject.(*lua.LUserData); handle {
			text, err = reference.ClassHelp(name), nil
		}
		if err != nil {
			return "", err
		}
		if !slices.Contains(texts, text) {
			texts = append(texts, text)
		}
	}
	return strings.Join(texts, "\n"), nil
}
