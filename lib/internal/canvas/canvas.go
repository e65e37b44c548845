// Package canvas writes what is drawn on a Gonum canvas as PNG or PDF. The same drawing always gives the same bytes.
package canvas

import (
	"io"
	"strings"
	"unicode"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/vgimg"
)

const pngDotsPerInch = 144

// Picture is a drawing of a size in points. It may use only straight lines.
type Picture struct {
	Width, Height vg.Length
	Draw          func(vg.CanvasSizer)
}

// WritePNG writes the picture with two dots to a point.
func (p Picture) WritePNG(w io.Writer) error {
	canvas := vgimg.NewWith(vgimg.UseWH(p.Width, p.Height), vgimg.UseDPI(pngDotsPerInch))
	p.Draw(canvas)
	_, err := vgimg.PngCanvas{Canvas: canvas}.WriteTo(w)
	return err
}

// WritePDF writes the picture as one page.
func (p Picture) WritePDF(w io.Writer) error {
	canvas := newPDF(p.Width, p.Height)
	p.Draw(canvas)
	return canvas.doc.Output(w)
}

// Drawable makes users' text one line that every format can hold, of bounded length.
func Drawable(text string, longest int) string {
	letters := []rune(strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) {
			return ' '
		}
		return r
	}, text))
	if len(letters) > longest {
		return string(letters[:longest-1]) + "…"
	}
	return string(letters)
}
