package report

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"image/png"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/afero"

	"weft/lib/explain"
	"weft/machine/loggp"
	"weft/machine/sim"
)

// readRows reads the cables back from a drawing by rows, as its key tells a person to.
func readRows(lines []string) (cables []string) {
	var names []string
	var grid [][]rune
	for _, line := range lines {
		names, grid = append(names, line[1:strings.Index(line, ")")]), append(grid, []rune(line))
	}
	for row, letters := range grid {
		for column := len(names[row]) + 2; column < len(letters); column++ {
			count := 1 + slices.Index([]rune("●23456789"), letters[column])
			if count == 0 {
				continue
			}
			foot := row
			for !strings.ContainsRune("┘┴", grid[foot][column]) {
				foot++
			}
			for range count {
				cables = append(cables, min(names[row], names[foot])+","+max(names[row], names[foot]))
			}
		}
	}
	slices.Sort(cables)
	return cables
}

func TestRowsShowExactlyTheCables(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		names := strings.Split("a,b,c,d,e,f,g,h,i", ",")[:3+random.IntN(7)]
		var cables []string
		for range 1 + random.IntN(9) {
			a := random.IntN(len(names) - 1)
			cables = append(cables, names[a]+","+names[a+1+random.IntN(len(names)-1-a)])
		}
		slices.Sort(cables)
		n := newNetwork(wired(strings.Join(names, ","), cables...), explain.Explanation{})
		if lines, _ := n.sketchRows(n.shown()); !slices.Equal(readRows(lines), cables) {
			t.Fatalf("%v is drawn as\n%s", cables, strings.Join(lines, "\n"))
		}
	}
}

func TestSketches(t *testing.T) {
	for want, machine := range map[string]*wiring{
		"(a)──(b)──(c)\n │    │    │\n(d)──(e)──(f)\n":                      wired("a,b,c,d,e,f", "a,b", "b,c", "d,e", "e,f", "a,d", "b,e", "c,f"),
		"┄┄(a)──(b)──(c)┄┄\nA dotted cable goes on at the opposite side.\n": wired("a,b,c", "a,b", "b,c", "c,a"),
		"n08..n10, n12, x (2 cables) ──[s]\n":                               wired("n08,n09,n10,n12,x", "n08,s", "n09,s", "n10,s", "n12,s", "x,s", "x,s"),
	} {
		if got, err := Sketch(machine); got != want {
			t.Errorf("got\n%s%v\nwant\n%s", got, err, want)
		}
	}
}

type cutCable struct{ cable }

func (cutCable) Failed() bool { return true }

func TestALargeMachineIsMergedAndKeepsItsFaultAndItsHotSpot(t *testing.T) {
	const leaves, perLeaf = 1024, 16
	var nodes, cables []string
	for leaf := range leaves {
		for i := range perLeaf {
			nodes = append(nodes, fmt.Sprint("n", leaf*perLeaf+i))
			cables = append(cables, fmt.Sprintf("%s,leaf%d", nodes[len(nodes)-1], leaf))
		}
		cables = append(cables, fmt.Sprintf("leaf%d,spine%d", leaf, leaf%8), fmt.Sprintf("leaf%d,spine%d", leaf, 8+leaf%4))
	}
	m := wired(strings.Join(nodes, ","), cables...)
	m.links[len(m.links)-1] = cutCable{m.links[len(m.links)-1].(cable)}
	d := newNetwork(m, explain.Explanation{Parts: []explain.Part{{Name: "n777.cpu", Owner: "n777", Utilisation: 1}}}).draw()
	hot := slices.DeleteFunc(slices.Clone(d.Boxes), func(b box) bool { return b.Colour != colour(1) })
	cut := slices.DeleteFunc(slices.Clone(d.Wires), func(w wire) bool { return !w.Failed })
	if len(hot) != 1 || !strings.Contains(hot[0].Hint, "n777.cpu") || len(cut) != 1 || !strings.Contains(d.Caption, "16384") {
		t.Errorf("%d hot shapes and %d cut lines, under %q", len(hot), len(cut), d.Caption)
	}
	for _, b := range d.Boxes {
		if b.Size < 2 || b.X < 0 || b.X+b.Size > d.Width || b.Y+b.Size > d.Height {
			t.Fatalf("%+v cannot be seen", b)
		}
	}
	if _, err := Sketch(m); err == nil || !strings.Contains(err.Error(), "too large") {
		t.Errorf("as text: %v", err)
	}
}

func (*wiring) Name() string { return "wiring" }

func TestPictureFilesAreWellFormedAndRepeatable(t *testing.T) {
	w := sim.New(1)
	defer w.Close()
	m, err := loggp.New(w, loggp.Config{Nodes: 3, Profile: loggp.BuiltIn()[0]})
	if err != nil {
		t.Fatal(err)
	}
	m.Nodes()[0].Name = "</text><script>\x01&"
	m.Links()[1].Fail()
	fsys := afero.NewMemMapFs()
	written := func(name string) []byte {
		if err := Draw(fsys, name, m); err != nil {
			t.Fatal(err)
		}
		data, _ := afero.ReadFile(fsys, name)
		return data
	}
	for _, format := range []string{".svg", ".png", ".pdf", ".txt"} {
		if first := written("a" + format); len(first) == 0 || !bytes.Equal(first, written("b"+format)) {
			t.Errorf("two %s files differ", format)
		}
	}
	for decoder := xml.NewDecoder(bytes.NewReader(written("a.svg"))); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			break
		}
		if element, _ := token.(xml.StartElement); err != nil || element.Name.Local == "script" {
			t.Fatalf("%v in the SVG: %v", token, err)
		}
	}
	if picture, err := png.Decode(bytes.NewReader(written("a.png"))); err != nil || picture.Bounds().Dx() != 2*pageWidth {
		t.Errorf("the PNG: %v", err)
	}
	if err := Draw(fsys, "a.gif", m); err == nil || !strings.Contains(err.Error(), ".svg, .png") {
		t.Errorf("a.gif: %v", err)
	}
}
