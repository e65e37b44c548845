package netfile

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/graph/formats/dot"
	"gonum.org/v1/gonum/graph/formats/dot/ast"

	"weft/machine/topology"
)

// settingPrefix marks the attributes that only weft writes.
const settingPrefix = "weft_"

// version is that of the meaning of those attributes.
const version = "1"

// maxNesting bounds subgraphs in DOT and lists in GML.
const maxNesting = 100

type dotReader struct {
	*draft
	text             string
	directed, strict bool
	drawn            map[[2]int]int // in a strict graph, the one edge between two vertices
}

// dotScope holds the defaults of a graph or subgraph, which end with it.
type dotScope struct {
	node, edge map[string]string
	depth      int
}

func (d *draft) readDOT(text string) error {
	file, err := dot.ParseString(text + "\n") // a comment needs its line end
	if err != nil {
		file, err = dot.ParseString(tighten(text) + "\n")
	}
	if err != nil {
		return dotSyntaxError(text, err)
	}
	if len(file.Graphs) != 1 {
		return fmt.Errorf("the file holds %d graphs, and a machine is one", len(file.Graphs))
	}
	g := file.Graphs[0]
	r := dotReader{draft: d, text: text, directed: g.Directed, strict: g.Strict, drawn: map[[2]int]int{}}
	_, err = r.statements(g.Stmts, dotScope{node: map[string]string{}, edge: map[string]string{}})
	return err
}

// dotSyntaxError keeps the place of the parser's complaint, and drops its inner workings.
func dotSyntaxError(text string, err error) error {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	place := regexp.MustCompile(`line=(\d+)|^(\d+):\d+:`).FindStringSubmatch(err.Error())
	if place == nil {
		if strings.Contains(err.Error(), "directed edge") {
			return at(lineOf(text, "->"), errors.New("an undirected graph joins vertices with --, not ->"))
		}
		return fmt.Errorf("this is not valid DOT: %w", err)
	}
	line, _ := strconv.Atoi(place[1] + place[2])
	if line > len(lines) || line < 1 {
		return at(len(lines), errors.New("the file ends early: a closing brace, bracket or quote is missing"))
	}
	return at(line, fmt.Errorf("this is not valid DOT: %s (put a name or value in double quotes unless it is one word or a number)",
		excerpt(strings.TrimSpace(lines[line-1]))))
}

// lineOf is the line on which the text first holds some part, or 0.
func lineOf(text, part string) int {
	before, _, found := strings.Cut(text, part)
	if !found {
		return 0
	}
	return strings.Count(before, "\n") + 1
}

// placeAttribute finds the line of a bad attribute, which the parser does not keep.
func (r *dotReader) placeAttribute(name, value string, err error) error {
	pattern := regexp.MustCompile(regexp.QuoteMeta(name) + `"?\s*=\s*"?` + regexp.QuoteMeta(value) + `(["\s,;\]]|$)`)
	if found := pattern.FindStringIndex(r.text); found != nil {
		return at(strings.Count(r.text[:found[0]], "\n")+1, err)
	}
	return err
}

func unquote(id string) string {
	switch {
	case len(id) >= 2 && id[0] == '<':
		return id[1 : len(id)-1]
	case len(id) < 2 || id[0] != '"':
		return id
	case strings.Contains(id, `\`):
		return strings.NewReplacer(`\"`, `"`, `\\`, `\`, "\\\n", "").Replace(id[1 : len(id)-1])
	}
	return id[1 : len(id)-1]
}

// overlay returns the attributes laid over the defaults, keeping only those that matter here.
func overlay(defaults map[string]string, attributes []*ast.Attr) map[string]string {
	all := maps.Clone(defaults)
	for _, a := range attributes {
		name := unquote(a.Key)
		if slices.Contains([]string{"kind", "rate", "delay", "weft_network", "weft_alias", "weft_slot"}, strings.ToLower(name)) {
			all[strings.ToLower(name)] = unquote(a.Val)
		}
	}
	return all
}

func (r *dotReader) apply(attributes map[string]string, set func(name, value string) error) error {
	for _, name := range slices.Sorted(maps.Keys(attributes)) {
		if err := set(name, attributes[name]); err != nil {
			return r.placeAttribute(name, attributes[name], err)
		}
	}
	return nil
}

// statements reads a graph or subgraph, and returns the vertices that it mentions.
func (r *dotReader) statements(list []ast.Stmt, scope dotScope) (mentioned []topology.End, err error) {
	if scope.depth++; scope.depth > maxNesting {
		return nil, fmt.Errorf("subgraphs are nested more than %d deep", maxNesting)
	}
	var ends []topology.End
	for _, statement := range list {
		switch s := statement.(type) {
		case *ast.NodeStmt:
			if s.Node.ID != listMark {
				ends, err = r.ends(s.Node, scope)
			}
			for i := 0; i < len(ends) && err == nil; i++ {
				err = r.apply(overlay(map[string]string{}, s.Attrs), r.vertices[ends[i].Device].setDOT)
			}
		case *ast.EdgeStmt:
			ends, err = r.chain(s, scope)
		case *ast.Subgraph:
			ends, err = r.ends(s, scope)
		case *ast.Attr:
			err = r.graphAttributes([]*ast.Attr{s})
		case *ast.AttrStmt:
			switch s.Kind {
			case ast.NodeKind:
				scope.node = overlay(scope.node, s.Attrs)
			case ast.EdgeKind:
				scope.edge = overlay(scope.edge, s.Attrs)
			default:
				err = r.graphAttributes(s.Attrs)
			}
		}
		if err != nil {
			return nil, err
		}
		if scope.depth > 1 {
			mentioned = append(mentioned, ends...)
		}
	}
	return mentioned, nil
}

// ends returns the one vertex, or the subgraph's several, at one end of an edge.
func (r *dotReader) ends(v ast.Vertex, scope dotScope) ([]topology.End, error) {
	node, single := v.(*ast.Node)
	if !single {
		mentioned, err := r.statements(v.(*ast.Subgraph).Stmts, scope)
		var distinct []topology.End
		seen := map[int]bool{}
		for _, end := range mentioned {
			if !seen[end.Device] {
				seen[end.Device], distinct = true, append(distinct, topology.End{Device: end.Device, Port: topology.AnyPort})
			}
		}
		return distinct, err
	}
	known := len(r.vertices)
	index, err := r.vertex(unquote(node.ID), 0)
	if err == nil && index == known {
		err = r.apply(scope.node, r.vertices[index].setDOT)
	}
	end := topology.End{Device: index, Port: topology.AnyPort}
	if node.Port != nil {
		if port, err := strconv.Atoi(unquote(node.Port.ID)); err == nil && port >= 0 {
			end.Port = port
		}
	}
	return []topology.End{end}, err
}

// chain reads a -- b -- c.
func (r *dotReader) chain(s *ast.EdgeStmt, scope dotScope) ([]topology.End, error) {
	attributes := overlay(scope.edge, s.Attrs)
	from, err := r.ends(s.From, scope)
	mentioned := slices.Clone(from)
	for next := s.To; next != nil && err == nil; next = next.To {
		var to []topology.End
		if to, err = r.ends(next.Vertex, scope); err == nil {
			err = r.join(from, to, attributes)
		}
		from, mentioned = to, append(mentioned, to...)
	}
	return mentioned, err
}

func (r *dotReader) join(from, to []topology.End, attributes map[string]string) error {
	if len(from)*len(to) > topology.MaxLinks {
		return fmt.Errorf("a machine has at most %d links", topology.MaxLinks)
	}
	for _, a := range from {
		for _, b := range to {
			pair := [2]int{a.Device, b.Device}
			if !r.directed {
				pair = [2]int{min(a.Device, b.Device), max(a.Device, b.Device)}
			}
			index, again := r.drawn[pair]
			if !again || !r.strict {
				index = len(r.edges)
				r.drawn[pair] = index
				if err := r.add(edge{Link: topology.Link{Ends: [2]topology.End{a, b}}, directed: r.directed}); err != nil {
					return err
				}
			}
			if err := r.apply(attributes, r.edges[index].set); err != nil {
				return err
			}
		}
	}
	return nil
}

func (v *vertex) setDOT(name, value string) error {
	switch name {
	case "weft_alias":
		v.alias = value
	case "weft_slot":
		if _, err := fmt.Sscanf(value, "%d/%d", &v.board, &v.slot); err != nil {
			return fmt.Errorf(`weft_slot is a board and a slot, as in "2/0", not %s`, excerpt(value))
		}
	}
	return v.set(name, value)
}

func (r *dotReader) graphAttributes(attributes []*ast.Attr) error {
	for _, a := range attributes {
		name, ours := strings.CutPrefix(unquote(a.Key), settingPrefix)
		value := unquote(a.Val)
		switch {
		case !ours:
		case name == "version":
			if value != version {
				return r.placeAttribute(name, value, fmt.Errorf("the file is of version %s, and this weft reads version %s", excerpt(value), version))
			}
		case name == "grid" || name == "torus":
			r.shape, r.wrap = nil, name == "torus"
			for axis := range strings.SplitSeq(value, "x") {
				length, err := strconv.Atoi(axis)
				if err != nil || length < 1 {
					return r.placeAttribute(name, value, fmt.Errorf(`a shape is like "4x4", not %s`, excerpt(value)))
				}
				r.shape = append(r.shape, length)
			}
		default:
			r.settings = append(r.settings, Setting{name, value})
		}
	}
	return nil
}
