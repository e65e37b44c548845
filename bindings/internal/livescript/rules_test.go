package livescript

import (
	"os"
	"strings"
	"testing"
)

// A rule under a name that has changed would let that function run as it does in a simulation.
func TestEveryRuleNamesSomething(t *testing.T) {
	listing, err := os.ReadFile("../../../testdata/api.txt")
	if err != nil {
		t.Fatal(err)
	}
	for name := range new(Job).allRules() {
		if start := "\nlua " + name; !strings.Contains(string(listing), start+"(") && !strings.Contains(string(listing), start+":") {
			t.Errorf("%s is neither a function nor a class with methods", name)
		}
	}
}
