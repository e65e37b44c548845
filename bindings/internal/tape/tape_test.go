package tape

import (
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/spf13/afero"
)

// survey does what no script can, but the readers of traces do.
func survey(fsys afero.Fs) string {
	entries, err := afero.ReadDir(fsys, "traces")
	if err != nil || len(entries) == 0 {
		return fmt.Sprint(err)
	}
	file, err := fsys.Open("traces/" + entries[0].Name())
	if err != nil {
		return err.Error()
	}
	middle := make([]byte, 8)
	n, err := file.ReadAt(middle, 2)
	return fmt.Sprintln(len(entries), entries[0].Size(), string(middle[:n]), errors.Is(err, io.EOF), file.Close())
}

func TestAFolderIsListedAndReadAsItWas(t *testing.T) {
	disk := afero.NewMemMapFs()
	write := func(name, text string) {
		if err := afero.WriteFile(disk, name, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	write("traces/b", "rank 0")
	first := New()
	first.Mode = Recording
	const want = "1 6 nk 0 true <nil>\n"
	if got := survey(first.FS(disk)); got != want {
		t.Fatalf("got %q", got)
	}
	write("traces/a", "new")
	write("traces/b", "changed since")
	second := From(first.Reel())
	second.Mode = Playing
	if got := survey(second.FS(disk)); got != want || second.Place() != first.Place() {
		t.Errorf("got %q at %v, want %v", got, second.Place(), first.Place())
	}
}

func TestAWriteThatFailedFailsAgainAndAnotherDeparts(t *testing.T) {
	first, disk := New(), afero.NewReadOnlyFs(afero.NewMemMapFs())
	first.Mode = Recording
	failure := first.FS(disk).Remove("a")
	for name, want := range map[string]error{"a": failure, "b": ErrDeparted} {
		second := From(first.Reel())
		second.Mode = Playing
		if err := second.FS(afero.NewMemMapFs()).Remove(name); want == nil || !errors.Is(err, want) {
			t.Errorf("removing %s: %v, want %v", name, err, want)
		}
	}
}
