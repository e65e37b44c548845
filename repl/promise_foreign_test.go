package repl

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// sources is the text of all the files that match a pattern.
func sources(t *testing.T, pattern string) (text string) {
	t.Helper()
	paths, _ := filepath.Glob(pattern)
	if len(paths) == 0 {
		t.Fatalf("nothing matches %s", pattern)
	}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		text += strings.ReplaceAll(string(data), "\r", "")
	}
	return text
}

// cNames lists the header's names, with the fields of its structs.
func cNames(t *testing.T) (names []string) {
	header := regexp.MustCompile(`(?s)/\*.*?\*/|#include [^\n]*`).ReplaceAllString(sources(t, "../bindings/c/weft*.h"), "")
	public := regexp.MustCompile(`\b((weft|WEFT|RTIKIT|RTIKit|MCAST|TM|FM|MB|ADDR)_\w+[A-Za-z0-9]|TMTime|TMChannelID)\b`)
	for _, name := range public.FindAllString(header, -1) {
		names = append(names, "c "+name)
	}
	for _, s := range regexp.MustCompile(`typedef struct (\w+) \{([^}]*)\}`).FindAllStringSubmatch(header, -1) {
		for _, field := range regexp.MustCompile(`(\w+)(\[\w+\])?[,;]`).FindAllStringSubmatch(s[2], -1) {
			names = append(names, "c "+s[1]+"."+field[1])
		}
	}
	return names
}

// pythonNames lists what the package exports, with the members of its classes and their parameters.
func pythonNames(t *testing.T) (names []string) {
	const dir = "../bindings/python/src/weft/"
	text := sources(t, dir+"_[^_h]*.py") // _header.py has private classes of the same names
	members := regexp.MustCompile(`(?m)^    (?:def ([a-z]\w*)\(((?s).*?)\) ->|([a-z]\w*): )`)
	for _, exported := range regexp.MustCompile(`(?m)^    "(\w+)",$`).FindAllStringSubmatch(sources(t, dir+"__init__.py"), -1) {
		name := "python weft." + exported[1]
		names = append(names, name)
		class := regexp.MustCompile(`(?m)^class ` + exported[1] + `\b.*\n(( .*)?\n)*`).FindString(text)
		for _, member := range members.FindAllStringSubmatch(class, -1) {
			names = append(names, name+"."+member[1]+member[3])
			for _, parameter := range regexp.MustCompile(`(\w+): `).FindAllStringSubmatch(member[2], -1) {
				names = append(names, name+"."+member[1]+" "+parameter[1]+"=")
			}
		}
	}
	return names
}

func TestTheLibrariesHaveTheReleasesVersion(t *testing.T) {
	for _, path := range []string{"../bindings/c/weft.h", "../bindings/python/src/weft/_library.py"} {
		found := regexp.MustCompile(`VERSION (?:= )?"(.*)"`).FindStringSubmatch(sources(t, path))
		if !slices.Contains(found, release) {
			t.Errorf("%s has %q, and the release is %s", path, found, release)
		}
	}
}
