// Package machines declares the module machine: the constructors of package factory, and the
// nodes, links, switches and channels of what they make.
package machines

import (
	"reflect"
	"strconv"
	"strings"

	"weft/bindings/internal/api"
	"weft/lib/factory"
	"weft/lib/option"
	"weft/machine/fabric"
	"weft/machine/loggp"
)

// Modules declares the constructors, and what every machine has.
func Modules(host *api.Host) []api.Module {
	profiles := profileOptions(host)
	module := api.Module{Name: "machine", Classes: []api.Class{loggpClass(), loggpLinkClass()}}
	for _, constructor := range factory.Constructors() {
		f := api.Func{
			Name: constructor.Name, Sig: "(options: table): machine", Doc: constructor.Doc, Options: constructor.Options,
			Call: func(c api.Call) int { return made(c)(FactoryOf(c).Build(constructor.Name, optionsAt(c, 1))) },
		}
		if constructor.Switched {
			f.Sig, f.Variants = "(options?: table): switched_machine", profiles
		}
		if constructor.Profile != "" {
			choice := profiles.Choice[0]
			choice.Default = strconv.Quote(constructor.Profile)
			f.Variants.Choice = []api.Entry{choice}
		}
		module.Funcs = append(module.Funcs, f)
	}
	module.Funcs = append(module.Funcs, builderFunc(), api.Func{
		Name: "load", Sig: "(file: string, options?: table): switched_machine", Options: factory.FileOptions{}, Variants: profiles,
		Doc:  "Builds the network in a DOT, GraphML, GML, Slurm, ibnetdiscover, iblinkinfo or BookSim anynet file, and keeps its names. A note names whatever it does not use.",
		Call: func(c api.Call) int { return made(c)(FactoryOf(c).Load(c.String(1), optionsAt(c, 2))) },
	})
	return []api.Module{machineModule(), nodeModule(), linkModule(), module}
}

// FactoryOf returns the current world's factory.
func FactoryOf(c api.Call) *factory.Factory {
	host := c.Host()
	f := api.PerWorld[factory.Factory](host)
	if f.World == nil {
		*f = factory.Factory{
			World: c.World(), FS: host.FS, Profiles: host.Profiles, Match: c.Runtime().Matches,
			Note: func(note string) { host.Note("%s", note) },
		}
	}
	return f
}

func optionsAt(c api.Call, i int) *option.Table {
	options := api.Opt[*option.Table](c, i, nil)
	takeControlFunctions(c, i, options)
	return options
}

// made returns a machine to the script, or raises its error.
func made(c api.Call) func(fabric.Machine, error) int {
	return func(m fabric.Machine, err error) int {
		c.Check(err)
		return c.Return(m)
	}
}

func saveMachine(c api.Call) int {
	c.Check(FactoryOf(c).Save(api.Self[fabric.Machine](c), c.String(2)))
	return 0
}

// FileDoubts lists whatever could affect timing, and was not understood, in the file that a machine was loaded from.
func FileDoubts(c api.Call, m fabric.Machine) []string { return FactoryOf(c).Doubts(m) }

// profileOptions documents the profiles.
func profileOptions(host *api.Host) api.Variants {
	profiles := factory.Profiles(host.Profiles...)
	choice := api.Entry{Name: "profile", Type: "string", Default: strconv.Quote(profiles[0].Name), Doc: "The hardware, which has options of its own."}
	variants := api.Variants{Name: "options of a profile", Choice: []api.Entry{choice}}
	for _, p := range profiles {
		routings := make([]string, len(p.Routings))
		for i, routing := range p.Routings {
			routings[i] = strconv.Quote(string(routing))
		}
		routing := api.Entry{Name: "routing", Type: strings.Join(routings, "|"), Default: routings[0], Doc: "How routes are chosen."}
		variants.List = append(variants.List, api.Variant{Title: p.String(), Doc: p.Doc, Entries: []api.Entry{routing}, Options: p.Options})
	}
	return variants
}

func loggpClass() api.Class {
	return api.Class{
		Name: "loggp_machine", Doc: "A machine that is modelled by its costs.", Type: reflect.TypeFor[*loggp.Machine](), Unique: true,
		Fields: []api.Field{
			api.Getter("segments", "table[]", "Its costs by message size, with the fields of the option of that name.", func(m *loggp.Machine) any {
				return m.Segments()
			}),
			api.Fixed("window", "integer", "The window of its eager messages, in bytes.", func(m *loggp.Machine) any { return m.Nodes()[0].Window }),
		},
	}
}

func loggpLinkClass() api.Class {
	return api.Class{
		Name: "loggp_link", Doc: "A link of a switched machine with a LogGP profile.", Type: reflect.TypeFor[*loggp.Link](), Unique: true,
		Fields: []api.Field{DelayField()}, Methods: []api.Func{SetDelayMethod()},
	}
}
