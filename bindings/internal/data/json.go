package data

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"weft/bindings/internal/api"
)

const (
	maxJSONDepth = 200
	maxJSONBytes = 1 << 28
)

var errJSONNesting = fmt.Errorf("nested more than %d deep", maxJSONDepth)

type jsonOptions struct {
	Indent bool `doc:"Put each member on its own line."`
}

func jsonModule() api.Module {
	return api.Module{
		Name: "json",
		Doc:  "JSON text. Objects keep the order of their members, null reads as nil, and an empty table is written as [].",
		Funcs: []api.Func{
			{
				Name: "encode", Sig: "(value: any, options?: table): string", Options: jsonOptions{}, Doc: "Writes a value as JSON.",
				Call: func(c api.Call) int {
					compact := &jsonWriter{runtime: c.Runtime()}
					c.Check(compact.value(c.Value(1), 0))
					c.Reserve(compact.Len())
					if !api.Options[jsonOptions](c, 2).Indent {
						return c.Return(compact.String())
					}
					var indented bytes.Buffer
					c.Reserve(2 * (compact.Len() + compact.spacing))
					indented.Grow(compact.Len() + compact.spacing)
					c.Check(json.Indent(&indented, compact.Bytes(), "", "  "))
					return c.Return(indented.String())
				},
			},
			{
				Name: "decode", Sig: "(text: string): any", Doc: "Reads JSON. An error names the line.",
				Call: func(c api.Call) int {
					text := []byte(c.Text(1))
					decoder := json.NewDecoder(bytes.NewReader(text))
					reader := jsonReader{Decoder: decoder, runtime: c.Runtime()}
					value, err := reader.value(0)
					offset := decoder.InputOffset()
					// Only a check of the whole text places a syntax error, and sees what follows the value.
					syntax, bad := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage)))
					if bad && !errors.Is(err, errJSONNesting) {
						offset, err = syntax.Offset, syntax
					}
					if err != nil {
						c.Raise("line %d: %v", 1+bytes.Count(text[:offset], []byte("\n")), err)
					}
					if reader.repeated != nil {
						c.Host().Note("json.decode: line %d: an object has the member %s twice, and only the last is kept",
							1+bytes.Count(text[:reader.repeatedAt], []byte("\n")), c.Runtime().Brief(reader.repeated))
					}
					return c.Push(value)
				},
			},
		},
	}
}

// jsonWriter writes compact JSON.
type jsonWriter struct {
	bytes.Buffer
	runtime *api.Runtime
	// spacing is about what indenting would add.
	spacing int
}

func (out *jsonWriter) value(value api.Value, depth int) error {
	r := out.runtime
	if depth > maxJSONDepth {
		return fmt.Errorf("%w, or it contains itself", errJSONNesting)
	}
	if out.Len() > maxJSONBytes {
		return errors.New("the text would pass the limit of 256 MiB")
	}
	const longestNumber = 32
	if text, _ := api.AsString(value); out.Available() < len(text)+longestNumber {
		if err := r.Afford(2 * (out.Cap() + len(text))); err != nil {
			return err
		}
		out.Grow(len(text) + longestNumber)
	}
	if t, ok := api.AsTable(value); ok {
		return out.table(t, depth)
	}
	plain, ok := api.Cell(value)
	if text, isText := plain.(string); isText && !utf8.ValidString(text) {
		return fmt.Errorf("JSON cannot hold %s, which is not UTF-8", r.Brief(value))
	}
	encoded, err := json.Marshal(plain)
	if err != nil || !ok && !api.IsNil(value) {
		return fmt.Errorf("JSON cannot hold %s", r.Brief(value))
	}
	out.Write(encoded)
	return nil
}

func (out *jsonWriter) table(t api.Table, depth int) error {
	r := out.runtime
	_, notList := r.List(t.Value())
	brackets, separator := "[]", ""
	if notList != nil {
		brackets = "{}"
	}
	out.WriteByte(brackets[0])
	for key, item := range t.All() {
		out.WriteString(separator)
		separator, out.spacing = ",", out.spacing+2*depth+4
		if notList != nil {
			if _, plain := api.Plain(key); !plain {
				return fmt.Errorf("JSON cannot hold %s as a key", r.Brief(key))
			}
			if err := out.value(api.String(api.Typed(key)), depth); err != nil {
				return err
			}
			out.WriteByte(':')
		}
		if err := out.value(item, depth+1); err != nil {
			return err
		}
	}
	out.spacing += 2*depth + 1
	out.WriteByte(brackets[1])
	return nil
}

// jsonReader reads token by token, since a Go map would lose the members' order.
type jsonReader struct {
	*json.Decoder
	runtime *api.Runtime
	// repeated is the first member that replaced another of its name.
	repeated   api.Value
	repeatedAt int64
}

func (d *jsonReader) value(depth int) (api.Value, error) {
	token, err := d.Token()
	if err != nil {
		return nil, errors.New(strings.TrimPrefix(err.Error(), "json: "))
	}
	opening, nested := token.(json.Delim)
	if !nested {
		return d.runtime.Encode(token), nil
	}
	if depth >= maxJSONDepth {
		return nil, errJSONNesting
	}
	t := d.runtime.NewTable()
	for i := 1; d.More(); i++ {
		key := api.Number(float64(i))
		if opening == '{' {
			if key, err = d.value(depth); err != nil {
				return nil, err
			}
			if d.repeated == nil && !api.IsNil(t.Get(key)) {
				d.repeated, d.repeatedAt = key, d.InputOffset()
			}
		}
		item, err := d.value(depth + 1)
		if err != nil {
			return nil, err
		}
		t.Set(key, item)
	}
	_, err = d.Token()
	return t.Value(), err
}
