package plot

import (
	"bytes"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/spf13/afero"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgsvg"

	"weft/lib/files"
)

const pngDotsPerInch = 144

// The most characters drawn of a title, of the label up the side, and of a name in the legend or on an axis.
const longestTitle, longestLabel, longestName = 110, 50, 40

// drawable makes users' text one line that every format can hold, of bounded length.
func drawable(text string, longest int) string {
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

// CheckName says why Save could not tell the format from a file's name, or returns nil.
func CheckName(path string) error {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".svg", ".png", ".pdf", ".txt":
		return nil
	}
	return fmt.Errorf("the name of a plot's file must end in .svg, .png, .pdf or .txt, and %q does not", path)
}

// Save writes the figure, whole or not at all, in the format that the file's name ends with.
func (f *Figure) Save(fsys afero.Fs, path string) error {
	if err := CheckName(path); err != nil {
		return err
	}
	return files.Write(fsys, path, func(w io.Writer) (err error) {
		switch strings.ToLower(filepath.Ext(path)) {
		case ".png":
			canvas := vgimg.NewWith(vgimg.UseWH(width, height), vgimg.UseDPI(pngDotsPerInch))
			f.draw(canvas)
			_, err = vgimg.PngCanvas{Canvas: canvas}.WriteTo(w)
		case ".pdf":
			canvas := newPDF()
			f.draw(canvas)
			err = canvas.doc.Output(w)
		case ".svg":
			_, err = io.WriteString(w, f.SVG())
		default:
			_, err = io.WriteString(w, f.String())
		}
		return err
	})
}

// SVG is the figure as one svg element, which can be a file or part of a web page.
func (f *Figure) SVG() string {
	canvas := vgsvg.New(width, height)
	f.draw(canvas)
	var document bytes.Buffer
	_, _ = canvas.WriteTo(&document) // a buffer takes everything
	_, element, _ := strings.Cut(document.String(), "<svg")
	// Few readers have the font that the text was measured in; these others have its widths.
	return "<svg" + strings.ReplaceAll(element, `"font-family:Liberation Sans;`, `"font-family:Liberation Sans,Arial,Helvetica,sans-serif;`)
}
