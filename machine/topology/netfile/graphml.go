package netfile

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"
)

type graphMLKey struct {
	ID      string `xml:"id,attr"`
	For     string `xml:"for,attr"`
	Name    string `xml:"attr.name,attr"`
	Default string `xml:"default"`
}

// graphMLItem is a node or an edge.
type graphMLItem struct {
	ID       string `xml:"id,attr"`
	Source   string `xml:"source,attr"`
	Target   string `xml:"target,attr"`
	Directed string `xml:"directed,attr"`
	Data     []struct {
		Key   string `xml:"key,attr"`
		Value string `xml:",chardata"`
		Drawn []struct {
			Label string `xml:"NodeLabel"` // yEd keeps the name inside the drawing
		} `xml:",any"`
	} `xml:"data"`
	Inner *struct{} `xml:"graph"`
}

type graphMLReader struct {
	*draft
	decoder  *xml.Decoder
	keys     []graphMLKey
	names    map[string]string
	directed bool
	graphs   int
}

func (d *draft) readGraphML(text string) error {
	r := graphMLReader{draft: d, decoder: xml.NewDecoder(strings.NewReader(text)), names: map[string]string{}}
	r.decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	for {
		token, err := r.decoder.Token()
		if errors.Is(err, io.EOF) {
			return d.requireDeclared()
		}
		line, _ := r.decoder.InputPos()
		if start, ok := token.(xml.StartElement); ok {
			err = r.element(start, line)
		}
		if syntax := (*xml.SyntaxError)(nil); errors.As(err, &syntax) {
			return at(syntax.Line, errors.New("this is not valid XML: "+syntax.Msg))
		} else if err != nil {
			return at(line, err)
		}
	}
}

func (r *graphMLReader) element(start xml.StartElement, line int) error {
	switch start.Name.Local {
	case "key":
		var key graphMLKey
		err := r.decoder.DecodeElement(&key, &start)
		if r.names[key.ID] = cmp.Or(key.Name, key.ID); key.Default != "" && len(r.keys) < maxNesting {
			r.keys = append(r.keys, key)
		}
		return err
	case "graph":
		if r.graphs++; r.graphs > 1 {
			return errors.New("the file holds a second graph, and a machine is one")
		}
		for _, a := range start.Attr {
			r.directed = r.directed || a.Name.Local == "edgedefault" && a.Value == "directed"
		}
	case "hyperedge":
		return errors.New("a hyperedge is not a cable: join its ends with a switch")
	case "node", "edge":
		var item graphMLItem
		if err := r.decoder.DecodeElement(&item, &start); err != nil {
			return err
		}
		if start.Name.Local == "node" {
			return r.node(item, line)
		}
		return r.edge(item, line)
	}
	return nil
}

// attributes passes on an item's defaults, then its own data.
func (r *graphMLReader) attributes(sort string, item graphMLItem, set func(name, value string) error) error {
	for _, key := range r.keys {
		if key.For == sort || key.For == "all" || key.For == "" {
			if err := set(r.names[key.ID], key.Default); err != nil {
				return err
			}
		}
	}
	for _, data := range item.Data {
		name, value := cmp.Or(r.names[data.Key], data.Key), data.Value
		if len(data.Drawn) > 0 {
			name, value = "label", data.Drawn[0].Label
		}
		if err := set(name, value); err != nil {
			return err
		}
	}
	return nil
}

func (r *graphMLReader) node(item graphMLItem, line int) error {
	if item.ID == "" {
		return errors.New("a node needs an id")
	}
	if item.Inner != nil {
		return fmt.Errorf("%s holds a graph of its own: ungroup it", excerpt(item.ID))
	}
	v, err := r.declare(item.ID, line)
	if err != nil {
		return err
	}
	return r.attributes("node", item, r.vertices[v].setLabelled)
}

func (r *graphMLReader) edge(item graphMLItem, line int) error {
	e, err := r.edgeBetween(item.Source, item.Target, line)
	if err != nil {
		return err
	}
	e.directed = item.Directed == "true" || r.directed && item.Directed != "false"
	if err := r.attributes("edge", item, e.set); err != nil {
		return err
	}
	return r.add(e)
}

// setLabelled is set for the formats whose ids are serial numbers, with the name in an attribute.
func (v *vertex) setLabelled(name, value string) error {
	if value = strings.TrimSpace(value); value != "" && (strings.EqualFold(name, "label") || strings.EqualFold(name, "name") && v.label == "") {
		v.label = value
	}
	return v.set(name, value)
}
