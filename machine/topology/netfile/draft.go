package netfile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"weft/machine/topology"
)

type kind int

const (
	unmarked kind = iota
	isNode
	isSwitch
)

// A draft is a network as a file gives it, before it is known to make sense.
type draft struct {
	vertices  []vertex
	byID      map[string]int
	edges     []edge
	settings  []Setting
	shape     []int
	wrap      bool
	groupSize int
	options   Options
	kept      []attribute // of the graph

	notes
	decoration  *decoration
	statesRates bool // a link with no rate is a gap in the file, and not a choice
}

func newDraft(options Options) *draft {
	return &draft{options: options, byID: map[string]int{}, decoration: newDecoration()}
}

type vertex struct {
	id, label   string // the label, if any, is the better name
	alias       string
	kind        kind
	line        int
	declared    bool
	group       bool // it holds other vertices in a drawing
	board, slot int  // board counts from 1
	kept        []attribute
}

func (v vertex) describe() string { return excerpt(cmp.Or(v.label, v.id)) }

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

// leaveOut removes some vertices with their edges, once the whole file is read.
func (d *draft) leaveOut(unwanted func(v int) bool) {
	var kept []vertex
	moved := make([]int, len(d.vertices))
	for i, v := range d.vertices {
		if moved[i] = -1; !unwanted(i) {
			moved[i], kept = len(kept), append(kept, v)
		}
	}
	for i := range d.edges {
		for side, end := range d.edges[i].Ends {
			d.edges[i].Ends[side].Device = moved[end.Device]
		}
	}
	d.edges = slices.DeleteFunc(d.edges, func(e edge) bool { return min(e.Ends[0].Device, e.Ends[1].Device) < 0 })
	d.vertices, d.byID = kept, nil
}

// degrees counts the edges at each vertex.
func (d *draft) degrees() []int {
	count := make([]int, len(d.vertices))
	for _, e := range d.edges {
		count[e.Ends[0].Device]++
		count[e.Ends[1].Device]++
	}
	return count
}

// leaveOutGroups removes the boxes that are drawn round vertices, unless an edge makes a device of one.
func (d *draft) leaveOutGroups() {
	degree := d.degrees()
	d.leaveOut(func(i int) bool { return d.vertices[i].group && degree[i] == 0 })
}

// checkNameLengths bounds the names of the links and added nodes, which repeat those of the vertices.
func (d *draft) checkNameLengths(perSwitch int) error {
	const most = 1 << 29
	total, added := 0, min(perSwitch, topology.MaxNodes/len(d.vertices)+1)
	for i, degree := range d.degrees() {
		v := d.vertices[i]
		if total += (len(v.id) + len(v.label) + len(v.alias)) * (1 + degree + 3*added); total > most {
			return at(v.line, fmt.Errorf("names such as %s are too long for a network of this size", v.describe()))
		}
	}
	return nil
}

// build settles names and kinds, and wires the graph.
func (d *draft) build(options Options) (*topology.Graph, error) {
	if len(d.vertices) == 0 {
		return nil, errors.New("the file describes no nodes or switches")
	}
	if err := d.checkNameLengths(options.PerSwitch); err != nil {
		return nil, err
	}
	names := d.names()
	if err := d.settleKinds(names, options); err != nil {
		return nil, err
	}
	g := &topology.Graph{Shape: d.shape, Wrap: d.wrap, GroupSize: d.groupSize}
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
	if err := d.connect(g, options); err != nil {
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
		} else if v.kind == isSwitch && options.IsNode != nil && rule(names[i]) {
			d.note(v.line, "the nodes pattern is not used on what the file marks as a switch", v.describe())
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

func addNodes(g *topology.Graph, perSwitch int, ports freePorts) error {
	for _, sw := range g.Switches {
		for i := range perSwitch {
			node, err := g.AddNode(g.Devices[sw].Name + "." + strconv.Itoa(i+1))
			if err == nil {
				err = g.Connect(ports.fill(newEdge(node, sw, 0).Link))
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
	slots := map[[2]int]int{}
	for i, v := range d.vertices {
		if v.board == 0 {
			continue
		}
		slot := [2]int{v.board, v.slot}
		if earlier, taken := slots[slot]; v.kind != isNode {
			d.noteHarmless(v.line, "a switch has no weft_slot", v.describe())
			continue
		} else if taken {
			d.noteHarmless(v.line, "a weft_slot that is given twice goes to the later node, and not to", d.vertices[g.Nodes[earlier]].describe())
		}
		slots[slot] = g.Devices[i].Number
	}
	for left := len(slots); left > 0; {
		var board []int
		for {
			node, ok := slots[[2]int{len(g.Boards) + 1, len(board)}]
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
