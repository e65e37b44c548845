package manual

import (
	"fmt"
	"slices"
	"strings"

	"weft/bindings/internal/api"
)

const generatedNote = "<!-- Written by `weft doc --markdown` from the declarations in bindings/. -->\n"

// Markdown returns the reference pages by file name. README.md lists the whole API.
func (m *Manual) Markdown() map[string]string {
	pages := map[string]string{}
	var index strings.Builder
	index.WriteString(generatedNote + "# Lua reference\n\nThe whole API on one page. `weft doc NAME` and `help(x)` give the same text as the pages below.\n")
	for _, p := range m.pages {
		pages[p.name+".md"] = m.markdownPage(p)
		fmt.Fprintf(&index, "\n## [%s](%s.md)\n\n%s\n\n", p.name, p.name, firstSentence(p.doc))
		var names []string
		for _, c := range p.constants {
			names = append(names, c.fullName)
		}
		for _, f := range p.funcs {
			names = append(names, f.usage())
		}
		writeNames(&index, "", names)
		for _, c := range p.classes {
			names = nil
			for _, field := range c.fields {
				names = append(names, "."+field.Name)
			}
			for _, method := range c.methods {
				names = append(names, strings.TrimPrefix(method.usage(), c.name))
			}
			writeNames(&index, "**"+c.name+"** ", names)
		}
	}
	pages["README.md"] = index.String()
	return pages
}

func writeNames(out *strings.Builder, lead string, names []string) {
	if len(names) > 0 {
		fmt.Fprintf(out, "- %s`%s`\n", lead, strings.Join(names, "`, `"))
	}
}

func (m *Manual) markdownPage(p *page) string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s# %s\n\n%s\n", generatedNote, p.name, prose(p.doc))
	var constants []api.Entry
	for _, c := range p.constants {
		constants = append(constants, api.Entry{Name: c.fullName, Type: fmt.Sprint(c.Value), Doc: c.Doc})
	}
	writeEntries(&out, "Constant | Value", constants)
	// Functions that share a long table of options refer to the first one's.
	described := map[string]string{}
	for _, f := range p.funcs {
		m.markdownFunction(&out, "##", f, described)
	}
	for _, c := range p.classes {
		fmt.Fprintf(&out, "\n## %s\n\n%s\n", c.name, prose(c.doc))
		var fields []api.Entry
		for _, field := range c.fields {
			fields = append(fields, api.Entry{Name: field.Name, Type: field.Type, Doc: field.Doc})
		}
		writeEntries(&out, "Field | Type", fields)
		for _, method := range c.methods {
			m.markdownFunction(&out, "###", method, described)
		}
	}
	return out.String()
}

func (m *Manual) markdownFunction(out *strings.Builder, heading string, f function, described map[string]string) {
	const worthSharing = 8
	fmt.Fprintf(out, "\n%s %s\n\n`%s%s`\n\n%s\n", heading, f.fullName, f.fullName, f.Sig, prose(f.Doc))
	options, first, repeats := m.runtime.Entries(f.Options), "", 0
	own := slices.DeleteFunc(slices.Clone(options), func(option api.Entry) bool {
		earlier := described[fmt.Sprint(option)]
		if earlier == "" {
			described[fmt.Sprint(option)] = f.fullName
		} else {
			first, repeats = earlier, repeats+1
		}
		return earlier != ""
	})
	if repeats < worthSharing {
		writeEntries(out, "Option | Type", options)
	} else {
		writeEntries(out, "Option | Type", own)
		var names []string
		for _, option := range options {
			if !slices.Contains(own, option) && !strings.Contains(option.Name, ".") {
				names = append(names, option.Name)
			}
		}
		fmt.Fprintf(out, "\nOptions as above, under `%s`: `%s`.\n", first, strings.Join(names, "`, `"))
	}
	writeEntries(out, "Result field | Type", m.runtime.Entries(f.Record))
}

func writeEntries(out *strings.Builder, heads string, entries []api.Entry) {
	if len(entries) > 0 {
		fmt.Fprintf(out, "\n| %s | Meaning |\n|---|---|---|\n", heads)
	}
	cell := strings.NewReplacer("|", `\|`)
	for _, entry := range entries {
		fmt.Fprintf(out, "| `%s` | `%s` | %s |\n", entry.Name, cell.Replace(entry.Type), cell.Replace(prose(meaning(entry))))
	}
}

func prose(doc string) string { return strings.NewReplacer("<", `\<`, "*", `\*`).Replace(doc) }
