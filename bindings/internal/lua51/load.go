package lua51

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	lua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/ast"
	"github.com/yuin/gopher-lua/parse"

	"weft/bindings/internal/lua51/codegen"
	"weft/machine/text"
)

// SyntaxError is source that cannot be compiled.
type SyntaxError struct {
	Chunk      string
	Line       int
	Message    string
	Incomplete bool // more lines could make it valid
}

func (e *SyntaxError) Error() string { return fmt.Sprintf("%s:%d: %s", e.Chunk, e.Line, e.Message) }

// Load compiles a program into a function. Messages call it chunkName. The error is a *SyntaxError.
func (vm *VM) Load(source, chunkName string) (*lua.LFunction, error) {
	return vm.loadProgram(vm.L, source, "@"+chunkName, codegen.Outside{})
}

// loadProgram accepts with a note the one thing that Lua 5.1 refuses and later versions do not.
func (vm *VM) loadProgram(L *lua.LState, source, origin string, outside codegen.Outside) (*lua.LFunction, error) {
	fn, line, err := vm.compile(L, source, origin, outside)
	if line > 0 {
		vm.config.Note(`%s:%d: this "(" calls what ends the line before, which Lua 5.1 refuses as ambiguous; join the lines, or put ";" between them`, shortName(origin), line)
	}
	if err == nil && outside.Declares == nil { // it is no entry
		vm.list(fn.Proto, source)
	}
	return fn, err
}

// loadText is for load and loadstring, which scripts use to ask whether text is Lua.
func (vm *VM) loadText(L *lua.LState, source, origin string) (*lua.LFunction, error) {
	vm.Reserve(L, ReadingCost*len(source))
	fn, line, err := vm.compile(L, source, origin, codegen.Outside{})
	if line > 0 {
		return nil, &SyntaxError{Chunk: shortName(origin), Line: line, Message: "ambiguous syntax (function call x new statement) near '('"}
	}
	return fn, err
}

// shortName turns a chunk's origin into the name that messages show.
func shortName(origin string) string {
	const longest = 43
	if strings.HasPrefix(origin, "=") || strings.HasPrefix(origin, "@") {
		return origin[1:]
	}
	start := origin[:min(len(origin), longest)]
	if end := strings.IndexAny(start+"\n", "\r\n"); end < len(origin) {
		start = start[:end] + "..."
	}
	return `[string "` + start + `"]`
}

// compile also gives the line of the first ambiguous call in source that is otherwise valid, or 0.
func (vm *VM) compile(L *lua.LState, source, origin string, outside codegen.Outside) (fn *lua.LFunction, ambiguous int, err error) {
	chunkName := shortName(origin)
	chunk, source, err := parseSource(source, chunkName)
	if err != nil {
		return nil, 0, parseError(err, source, chunkName)
	}
	proto, err := codegen.Compile(chunk, chunkName, origin, &vm.operators, outside)
	if mistake, ok := errors.AsType[*codegen.Error](err); ok {
		return nil, 0, &SyntaxError{Chunk: chunkName, Line: mistake.Line, Message: mistake.Message}
	}
	vm.lookups.addSites(proto)
	fn = vm.L.NewFunctionFromProto(proto)
	fn.Env = *vm.globalsSlot(L)
	return fn, ambiguousCall(source), nil
}

// parseSource also returns the text that the parser was given.
func parseSource(source, chunkName string) (chunk []ast.Stmt, prepared string, err error) {
	prepared = prepare(text.Source(source))
	// Without a final newline, an unfinished quoted string would look like an incomplete chunk.
	chunk, err = parse.Parse(strings.NewReader(prepared+"\n"), chunkName)
	return chunk, prepared, err
}

// prepare removes what Lua allows and the parser does not: a first line that begins with #,
// form feeds, and short comments that begin like a long one, as in --[== title.
func prepare(source string) string {
	if strings.HasPrefix(source, "#!") || strings.HasPrefix(source, "# ") {
		source = "--" + source
	}
	if !strings.ContainsAny(source, "\f\v") && !strings.Contains(source, "--[=") {
		return source
	}
	token := regexp.MustCompile(`(?s)(?:--)?\[=*\[|--[^\r\n]*|"(?:\\\r\n|\\.|[^"\\])*"|'(?:\\\r\n|\\.|[^'\\])*'|[\f\v]`)
	clean := []byte(source)
	for at := 0; ; {
		span := token.FindStringIndex(source[at:])
		if span == nil {
			return string(clean)
		}
		start, text := at+span[0], source[at+span[0]:at+span[1]]
		at += span[1]
		bracket := strings.TrimPrefix(text, "--")
		switch level := len(bracket) - 2; {
		case level >= 0 && bracket == "["+strings.Repeat("=", level)+"[":
			at += max(strings.Index(source[at:], "]"+strings.Repeat("=", level)+"]"), 0)
		case strings.HasPrefix(text, "--["):
			clean[start+2] = ' '
		case len(text) == 1:
			clean[start] = ' '
		}
	}
}

func parseError(err error, source, chunkName string) *SyntaxError {
	cause, ok := errors.AsType[*parse.Error](err)
	if !ok {
		return &SyntaxError{Chunk: chunkName, Line: 1, Message: err.Error()}
	}
	e := &SyntaxError{Chunk: chunkName, Line: cause.Pos.Line}
	message, near := strings.ToLower(cause.Message), cause.Token
	if message == "parse error" {
		message = "syntax error"
	}
	if message == "unterminated string" && e.Line > 1 {
		e.Line-- // the scanner has passed the end of the line
	}
	if cause.Pos.Line == parse.EOF {
		e.Line, e.Incomplete, near = 1+strings.Count(strings.TrimRight(source, "\r\n"), "\n"), true, "<eof>"
	}
	const longest = 40
	if len(near) > longest {
		near = near[:longest] + "..."
	}
	e.Message = fmt.Sprintf("%s near '%s'", message, strings.ToValidUTF8(near, "?"))
	return e
}
