package factory

import (
	"cmp"
	"slices"
	"strings"

	"weft/machine/fabric"
	"weft/machine/switched"
)

// Describe gives the profile, the routing and the first few other options of one of the factory's machines, or "" for any other.
func (f *Factory) Describe(m fabric.Machine) string {
	const mostOptions, longestValue = 6, 40
	r := f.recipes[m]
	if r == nil {
		return ""
	}
	var profile, kind string
	var others []string
	for _, s := range r.settings {
		switch {
		case s.Name == "profile":
			profile = s.Value
		case s.Name == "machine":
			kind = s.Value
		case !slices.Contains([]string{"nodes", "routing"}, s.Name) && len(s.Value) <= longestValue && !strings.HasPrefix(s.Name, "segments."):
			others = append(others, s.Name+" = "+s.Value)
		}
	}
	if r.profile != nil {
		profile = cmp.Or(profile, r.profile.Name)
	}
	text := "profile " + profile
	if profile == "" {
		text = "made by machine." + kind
	}
	if wired, ok := m.(switched.Wired); ok && len(wired.Wiring().Switches()) > 0 {
		text += ", " + string(wired.Wiring().Router().Routing()) + " routing"
	}
	if len(others) > mostOptions {
		others = append(others[:mostOptions], "...")
	}
	if len(others) > 0 {
		text += "; " + strings.Join(others, ", ")
	}
	return text
}
