package files

import (
	"errors"
	"io"
	"testing"

	"github.com/spf13/afero"
)

func TestTextDecodesWhatEditorsSave(t *testing.T) {
	for _, saved := range []string{"µ\n", "\xef\xbb\xbfµ\r\n", "\xff\xfe\xb5\x00\r\x00\n\x00", "\xb5\r"} {
		if got := Text([]byte(saved)); got != "µ\n" {
			t.Errorf("Text(%q) = %q", saved, got)
		}
	}
}

func TestAFailedWriteLeavesTheOldFile(t *testing.T) {
	fsys, full := afero.NewMemMapFs(), errors.New("disk full")
	write := func(text string, result error) error {
		return Write(fsys, "/out.csv", func(w io.Writer) error {
			_, _ = io.WriteString(w, text)
			return result
		})
	}
	if err := write("old", nil); err != nil {
		t.Fatal(err)
	}
	if err := write("ne", full); !errors.Is(err, full) {
		t.Errorf("got %v", err)
	}
	left, _ := afero.ReadDir(fsys, "/")
	if text, _ := ReadText(fsys, "/out.csv"); text != "old" || len(left) != 1 {
		t.Errorf("the file holds %q, among %d files", text, len(left))
	}
}
