package plot

import (
	"bytes"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/afero"
	"gonum.org/v1/plot/vg/vgsvg"

	"weft/lib/files"
	"weft/lib/internal/canvas"
)

// The most characters drawn of a title, of the label up the side, and of a name in the legend or on an axis.
const longestTitle, longestLabel, longestName = 110, 50, 40

func drawable(text string, longest int) string { return canvas.Drawable(text, longest) }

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
		switch picture := (canvas.Picture{Width: width, Height: height, Draw: f.draw}); strings.ToLower(filepath.Ext(path)) {
		case ".png":
			err = picture.WritePNG(w)
		case ".pdf":
			err = picture.WritePDF(w)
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
	svg := vgsvg.New(width, height)
	f.draw(svg)
	var document bytes.Buffer
	_, _ = svg.WriteTo(&document) // a buffer takes everything
	_, element, _ := strings.Cut(document.String(), "<svg")
	// Few readers have the font that the text was measured in; these others have its widths.
	return "<svg" + strings.ReplaceAll(element, `"font-family:Liberation Sans;`, `"font-family:Liberation Sans,Arial,Helvetica,sans-serif;`)
}
