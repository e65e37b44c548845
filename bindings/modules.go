package bindings

import (
	"slices"

	"weft/bindings/internal/api"
	"weft/bindings/internal/building"
	"weft/bindings/internal/coupling"
	"weft/bindings/internal/data"
	"weft/bindings/internal/flinkring"
	"weft/bindings/internal/livescript"
	"weft/bindings/internal/machines"
	"weft/bindings/internal/ranks"
	"weft/bindings/internal/rawtraffic"
	"weft/bindings/internal/rtikit"
	"weft/bindings/internal/simulation"
	"weft/bindings/internal/spacewirenet"
	"weft/bindings/internal/statistics"
	"weft/bindings/internal/transputer"
	"weft/bindings/internal/vmeboards"
)

// modules lists every family's declarations, in the order of the reference. A class overrides those before it.
func (s *Session) modules() []api.Module {
	return slices.Concat(
		s.script.Modules(),
		simulation.Modules(s.pauses, s.tests.BeforeReset),
		[]api.Module{s.historyModule()},

		// Machines.
		machines.Modules(s.host),
		[]api.Module{flinkring.Module()},
		[]api.Module{machines.BuilderModule(s.host), machines.WiringModule(), machines.PacketModule()},
		transputer.Modules(),
		[]api.Module{spacewirenet.Module()},
		livescript.Modules(s.job),

		// Libraries.
		[]api.Module{rawtraffic.Module(), building.Module(), rtikit.Module()},
		vmeboards.Modules(),
		spacewirenet.RMAPModules(),
		[]api.Module{coupling.Module(), ranks.Module()},

		// Tools.
		[]api.Module{machines.ExplainModule(), machines.WatchModule(), statistics.Module(s.pauses), s.plots.Module(), s.experimentModule()},
		data.Modules(),
		s.tests.Modules(),
	)
}
