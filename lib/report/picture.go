package report

import (
	"cmp"
	"fmt"
	"image/color"
	"io"
	"math"
	"path/filepath"
	"strings"

	"github.com/spf13/afero"
	gonum "gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"weft/lib/explain"
	"weft/lib/files"
	"weft/lib/internal/canvas"
	"weft/machine/fabric"
)

const (
	titleHeight, keyHeight, lineHeight = 30.0, 34.0, 15.0
	swatchWidth                        = 56.0
	captionLetters                     = 135
)

// Draw writes a picture of a machine, coloured by its load so far, whole or not at all. The file's name ends
// in .svg, .png or .pdf, or for a small machine in .txt.
func Draw(fsys afero.Fs, path string, m fabric.Machine) error {
	format := strings.ToLower(filepath.Ext(path))
	if !strings.Contains(" .svg .png .pdf .txt ", " "+format+" ") {
		return fmt.Errorf("the name of a drawing's file must end in .svg, .png, .pdf or .txt, and %q does not", path)
	}
	return files.Write(fsys, path, func(w io.Writer) error {
		if format == ".txt" {
			sketch, err := Sketch(m)
			if err == nil {
				_, err = io.WriteString(w, sketch)
			}
			return err
		}
		s := newSheet(m)
		switch picture := (canvas.Picture{Width: pageWidth, Height: vg.Length(s.Height), Draw: s.paint}); format {
		case ".png":
			return picture.WritePNG(w)
		case ".pdf":
			return picture.WritePDF(w)
		}
		return execute(w, "sheet", s)
	})
}

// A sheet is a drawing that stands alone, with its title above, and its key and caption below.
type sheet struct {
	Drawing     *drawing
	Title       name
	Top, Height float64
	Key         []box
	Lines       []name
}

func newSheet(m fabric.Machine) *sheet {
	e := explain.Of(m.World(), m)
	d := newNetwork(m, e).draw()
	s := &sheet{Drawing: d, Top: titleHeight, Title: name{X: border, Y: titleHeight - 6, Text: fmt.Sprintf("%s at %v", canvas.Drawable(m.Name(), longestName), e.Elapsed)}}
	y := titleHeight + d.Height
	s.Lines = []name{{X: border, Y: y + 12, Text: "Share of the time busy:"}}
	for i, key := range d.Key {
		x := border + 160 + swatchWidth*float64(i)
		s.Key = append(s.Key, box{X: x, Y: y + 2, Size: 12, Colour: key.Colour, Edge: outline, EdgeWidth: 0.5})
		s.Lines = append(s.Lines, name{X: x + 15, Y: y + 12, Text: key.Text})
	}
	y += keyHeight
	line := ""
	for word := range strings.FieldsSeq(d.Caption) {
		if len(line)+len(word) > captionLetters {
			s.Lines, line, y = append(s.Lines, name{X: border, Y: y, Text: line}), "", y+lineHeight
		}
		line += word + " "
	}
	s.Lines, s.Height = append(s.Lines, name{X: border, Y: y, Text: line}), math.Ceil(y+lineHeight)
	return s
}

// painter draws a sheet's shapes, whose y runs down the page from top.
type painter struct {
	draw.Canvas
	top float64
}

func (p painter) at(x, y float64) vg.Point { return vg.Point{X: vg.Length(x), Y: vg.Length(p.top - y)} }

func (s *sheet) paint(on vg.CanvasSizer) {
	page, inner := painter{draw.New(on), s.Height}, painter{draw.New(on), s.Height - s.Top}
	page.FillPolygon(color.White, []vg.Point{page.at(0, 0), page.at(pageWidth, 0), page.at(pageWidth, s.Height), page.at(0, s.Height)})
	for _, w := range s.Drawing.Wires {
		inner.wire(w)
	}
	for _, b := range s.Drawing.Boxes {
		inner.box(b)
	}
	for _, n := range s.Drawing.Names {
		inner.write(n, 11, text.XCenter)
	}
	page.write(s.Title, 15, text.XLeft)
	for _, b := range s.Key {
		page.box(b)
	}
	for _, line := range s.Lines {
		page.write(line, 12, text.XLeft)
	}
}

// wire draws a curve as short lines, and leaves gaps in one that has failed.
func (p painter) wire(w wire) {
	steps := 1
	if w.Failed {
		steps = 2*int(math.Hypot(w.to.x-w.from.x, w.to.y-w.from.y)/10) + 1
	} else if w.bowed {
		steps = 16
	}
	var path vg.Path
	for i := 0; i <= steps; i++ {
		at := w.along(float64(i) / float64(steps))
		if i == 0 || w.Failed && i%2 == 0 {
			path.Move(p.at(at.x, at.y))
		} else {
			path.Line(p.at(at.x, at.y))
		}
	}
	p.stroke(path, w.Colour, w.Width)
}

func (p painter) stroke(path vg.Path, colour string, width float64) {
	p.SetColor(parseColour(colour))
	p.SetLineWidth(vg.Length(width))
	p.Stroke(path)
}

func (p painter) box(b box) {
	corners, radius, turn := 4, b.Size/math.Sqrt2, math.Pi/4
	if b.Rounding > 0 {
		corners, radius, turn = int(min(8+2*b.Size, 32)), b.Size/2, 0
	}
	var path vg.Path
	for i := range corners {
		sin, cos := math.Sincos(turn + 2*math.Pi*float64(i)/float64(corners))
		if at := p.at(b.X+b.Size/2+radius*cos, b.Y+b.Size/2+radius*sin); i == 0 {
			path.Move(at)
		} else {
			path.Line(at)
		}
	}
	path.Close()
	p.SetColor(parseColour(b.Colour))
	p.Fill(path)
	p.stroke(path, b.Edge, b.EdgeWidth)
}

// write gives a centred name a white ground, since it may lie on wires.
func (p painter) write(n name, size vg.Length, align text.XAlignment) {
	style := text.Style{
		Color: parseColour(ink), Font: font.Font{Typeface: "Liberation", Variant: "Sans", Size: size},
		XAlign: align, Handler: gonum.DefaultTextHandler,
	}
	if half := float64(style.Width(n.Text))/2 + 1; align == text.XCenter {
		p.FillPolygon(color.White, []vg.Point{p.at(n.X-half, n.Y-9), p.at(n.X+half, n.Y-9), p.at(n.X+half, n.Y+2), p.at(n.X-half, n.Y+2)})
	}
	p.FillText(style, p.at(n.X, n.Y+float64(style.FontExtents().Descent)), cmp.Or(n.Text, " "))
}

func parseColour(hex string) color.Color {
	c := color.RGBA{A: 255}
	_, _ = fmt.Sscanf(hex, "#%02x%02x%02x", &c.R, &c.G, &c.B) // this package wrote it
	return c
}
