package text

import (
	"fmt"
	"strings"
)

// List joins names as a sentence does, as in "a, b and c". It gives the first most of them, and counts the rest.
func List(names []string, conjunction string, most int) string {
	switch last := len(names) - 1; {
	case last >= most:
		return fmt.Sprintf("%s %s %d more", strings.Join(names[:most], ", "), conjunction, len(names)-most)
	case last > 0:
		return fmt.Sprintf("%s %s %s", strings.Join(names[:last], ", "), conjunction, names[last])
	}
	return strings.Join(names, "")
}
