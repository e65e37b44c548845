package machines

import (
	"weft/bindings/internal/api"
	"weft/lib/report"
	"weft/machine/fabric"
)

func drawMethod() api.Func {
	return api.Func{
		Name: "draw", Sig: "(file?: string): string?",
		Doc: "Returns a drawing of a small machine as text. Given a file whose name ends in .svg, .png or .pdf, " +
			"it writes a picture of any machine, coloured by its load so far; a name that ends in .txt gets the text.",
		Call: func(c api.Call) int {
			m := api.Self[fabric.Machine](c)
			if c.Given(2) {
				c.Check(report.Draw(c.Host().FS, c.String(2), m))
				return 0
			}
			sketch, err := report.Sketch(m)
			c.Check(err)
			return c.Return(sketch)
		},
	}
}
