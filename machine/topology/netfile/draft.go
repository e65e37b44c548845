package netfile

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"weft/machine/topology"
	"weft/machine/units"
)

type kind int

const (
	unmarked kind = iota
	isNode
	isSwitch
)

// A draft is a network as a file gives it, before it is known to make sense.
type draft struct {
	vertices []vertex
	byID     map[string]int
	edges    []edge
	settings []Setting
	shape    []int
	wrap     bool
}

type vertex struct {
	id, label   string // the label, if any, is the better name
	alias       string
	kind        kind
	line        int
	declared    bool
	board, slot int // board counts from 1
}

type edge struct {
	topology.Link      // between vertices
	directed      bool // an edge the other way is the same cable
	line          int
}

// vertex finds a vertex, or adds it on its first mention.
func (d *draft) vertex(id string, line int) (int, error) {
	if v, ok := d.byID[id]; ok {
		return v, nil
	}
	if len(d.vertices) == topology.MaxNodes+topology.MaxSwitches {
		return 0, fmt.Errorf("a machine has at most %d nodes and %d switches", topology.MaxNodes, topology.MaxSwitches)
	}
	d.byID[id] = len(d.vertices)
	d.vertices = append(d.vertices, vertex{id: id, line: line})
	return len(d.vertices) - 1, nil
}

// declare is vertex for the formats that describe each device exactly once.
func (d *draft) declare(id string, line int) (int, error) {
	v, err := d.vertex(id, line)
	if err != nil {
		return 0, err
	}
	if d.vertices[v].declared {
		return 0, fmt.Errorf("%s was already described on line %d", excerpt(id), d.vertices[v].line)
	}
	d.vertices[v].declared, d.vertices[v].line = true, line
	return v, nil
}

func (d *draft) requireDeclared() error {
	for _, v := range d.vertices {
		if !v.declared {
			return at(v.line, fmt.Errorf("a link leads to %s, which the file never describes", excerpt(v.id)))
		}
	}
	return nil
}

func newEdge(a, b, line int) edge {
	ends := [2]topology.End{{Device: a, Port: topology.AnyPort}, {Device: b, Port: topology.AnyPort}}
	return edge{Link: topology.Link{Ends: ends}, line: line}
}

// edgeBetween makes an edge between two vertices that may be described later.
func (d *draft) edgeBetween(source, target string, line int) (edge, error) {
	if source == "" || target == "" {
		return edge{}, errors.New("an edge needs a source and a target")
	}
	a, err := d.vertex(source, line)
	if err != nil {
		return edge{}, err
	}
	b, err := d.vertex(target, line)
	return newEdge(a, b, line), err
}

func (d *draft) add(e edge) error {
	if len(d.edges) == 2*topology.MaxLinks {
		return fmt.Errorf("a machine has at most %d links", topology.MaxLinks)
	}
	d.edges = append(d.edges, e)
	return nil
}

// set takes an attribute, if it is one that means something here.
func (v *vertex) set(name, value string) error {
	if !strings.EqualFold(name, "kind") {
		return nil
	}
	switch strings.ToLower(strings.TrimSpace(value)) {
	case "switch", "router":
		v.kind = isSwitch
	case "node", "host":
		v.kind = isNode
	case "":
		v.kind = unmarked
	default:
		return fmt.Errorf("%s has kind %s: a kind is switch or node", excerpt(v.id), excerpt(value))
	}
	return nil
}

func (e *edge) set(name, value string) (err error) {
	if value = strings.TrimSpace(value); value == "" {
		return nil
	}
	var amount float64
	switch strings.ToLower(name) {
	case "rate":
		if amount, err = quantity(value, "200Mbit/s"); err == nil {
			e.Rate = units.Rate(amount)
			err = e.Rate.Check()
		}
	case "delay":
		if amount, err = quantity(value, "50ns"); err == nil {
			e.Delay, err = units.FromSeconds(amount)
		}
	case "weft_network":
		if e.Network, err = strconv.Atoi(value); err != nil {
			err = errors.New("it must be a whole number")
		}
	}
	if err != nil {
		return fmt.Errorf("%s %s: %w", name, excerpt(value), err)
	}
	return nil
}

// quantity parses a value like the example. It insists on a unit, because a
// file's bare 200 could be bits or bytes, mega or not.
func quantity(text, example string) (float64, error) {
	_, want, _ := units.Parse(example)
	if _, err := strconv.ParseFloat(text, 64); err == nil && text != "0" {
		return 0, fmt.Errorf("it needs a unit, as in %q", example)
	}
	return units.ParseAs(text, want)
}

// build settles names and kinds, and wires the graph.
func (d *draft) build(options Options) (*topology.Graph, error) {
	if len(d.vertices) == 0 {
		return nil, errors.New("the file describes no nodes or switches")
	}
	names := d.names()
	if err := d.settleKinds(names, options); err != nil {
		return nil, err
	}
	g := &topology.Graph{Shape: d.shape, Wrap: d.wrap}
	for i, v := range d.vertices {
		add := g.AddNode
		if v.kind == isSwitch {
			add = g.AddSwitch
		}
		if _, err := add(names[i]); err != nil {
			return nil, at(v.line, err)
		}
		if g.Devices[i].Alias = v.alias; names[i] != v.id {
			g.Devices[i].Alias = v.id
		}
	}
	if err := d.connect(g); err != nil {
		return nil, err
	}
	if err := addNodes(g, options.PerSwitch); err != nil {
		return nil, err
	}
	if err := d.fillBoards(g); err != nil {
		return nil, err
	}
	return g, g.Validate()
}

// names prefers each vertex's label, unless another vertex has it too.
func (d *draft) names() []string {
	names, uses := make([]string, len(d.vertices)), map[string]int{}
	for i, v := range d.vertices {
		names[i] = cmp.Or(strings.Join(strings.Fields(v.label), " "), v.id)
		uses[names[i]]++
	}
	for i, v := range d.vertices {
		if uses[names[i]] > 1 && names[i] != v.id {
			names[i] += " (" + v.id + ")"
		}
	}
	return names
}

func (d *draft) settleKinds(names []string, options Options) error {
	var count [3]int
	example := ""
	for i, v := range d.vertices {
		if count[v.kind]++; v.kind == unmarked && example == "" {
			example = names[i]
		}
	}
	rule := func(string) bool { return options.PerSwitch == 0 }
	switch {
	case options.IsNode != nil && options.PerSwitch > 0:
		return errors.New("give nodes or per_switch, not both")
	case options.IsNode != nil && count[unmarked] == 0:
		return errors.New("the file says which devices are nodes, so leave out the nodes option")
	case options.IsNode != nil:
		rule = options.IsNode
	case options.PerSwitch > 0 && (count[isNode] > 0 || count[isSwitch] > 0 && count[unmarked] > 0):
		return errors.New("the file has nodes of its own, so leave out per_switch")
	case options.PerSwitch == 0 && count[isSwitch] == 0 && count[unmarked] > 0:
		return fmt.Errorf("the file does not say whether %s is a node or a switch: give nodes = PATTERN, a Lua pattern that matches "+
			"the names of the nodes, or per_switch = N to make every vertex a switch with N nodes", excerpt(example))
	}
	for i := range d.vertices {
		if v := &d.vertices[i]; v.kind == unmarked {
			if v.kind = isSwitch; rule(names[i]) {
				v.kind = isNode
				count[isNode]++
			}
		}
	}
	switch {
	case count[isNode] > 0 || options.PerSwitch > 0:
		return nil
	case options.IsNode != nil:
		return fmt.Errorf("the nodes pattern matches none of the names, such as %s", excerpt(example))
	}
	return errors.New("the file has only switches: give per_switch = N to put N nodes on each")
}

// connect lays the cables. Ports that the file numbers are taken first, so
// that a link with none never takes one of them.
func (d *draft) connect(g *topology.Graph) error {
	edges, err := d.cables()
	if err != nil {
		return err
	}
	taken := map[topology.End]bool{}
	for _, e := range edges {
		taken[e.Ends[0]], taken[e.Ends[1]] = true, true
	}
	next := make([]int, len(g.Devices))
	for _, e := range edges {
		for side := range e.Ends {
			end := &e.Ends[side]
			if e.Pinned[side] = end.Port != topology.AnyPort; !e.Pinned[side] {
				for end.Port = next[end.Device]; taken[*end]; {
					end.Port++
				}
				next[end.Device] = end.Port + 1
			}
		}
		if err := g.Connect(e.Link); err != nil {
			return at(e.line, err)
		}
	}
	return nil
}

// cables merges each directed edge with its opposite, if it has one.
func (d *draft) cables() ([]edge, error) {
	var cables []edge
	lone := map[[2]topology.End][]int{}
	for _, e := range d.edges {
		opposite := [2]topology.End{e.Ends[1], e.Ends[0]}
		if waiting := lone[opposite]; e.directed && len(waiting) > 0 {
			first := &cables[waiting[0]]
			if first.Rate != e.Rate && first.Rate != 0 && e.Rate != 0 {
				return nil, at(e.line, fmt.Errorf("the two directions between %s and %s have different rates, and a link has one",
					d.vertices[e.Ends[0].Device].id, d.vertices[e.Ends[1].Device].id))
			}
			first.Rate, first.Delay, lone[opposite] = max(first.Rate, e.Rate), max(first.Delay, e.Delay), waiting[1:]
			continue
		}
		if e.directed {
			lone[e.Ends] = append(lone[e.Ends], len(cables))
		}
		cables = append(cables, e)
	}
	return cables, nil
}

func addNodes(g *topology.Graph, perSwitch int) error {
	for _, sw := range g.Switches {
		for i := range perSwitch {
			node, err := g.AddNode(g.Devices[sw].Name + "." + strconv.Itoa(i+1))
			if err == nil {
				err = g.Connect(newEdge(node, sw, 0).Link)
			}
			if err != nil {
				return err
			}
			if perSwitch == 1 { // the vertex's name can mean only this node
				g.Devices[node].Alias = g.Devices[sw].Name
			}
		}
	}
	return nil
}

// fillBoards restores a GPMIMD machine's boards, which must be whole.
func (d *draft) fillBoards(g *topology.Graph) error {
	seats := map[[2]int]int{}
	for i, v := range d.vertices {
		if v.board != 0 && v.kind == isNode {
			seats[[2]int{v.board, v.slot}] = g.Devices[i].Number
		}
	}
	for left := len(seats); left > 0; {
		var board []int
		for {
			node, ok := seats[[2]int{len(g.Boards) + 1, len(board)}]
			if !ok {
				break
			}
			board = append(board, node)
		}
		if board == nil {
			return errors.New("weft_slot leaves a gap: boards count from 1 and slots from 0")
		}
		g.Boards, left = append(g.Boards, board), left-len(board)
	}
	return nil
}
