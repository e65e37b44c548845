package factory

import (
	"weft/machine/fabric"
	"weft/machine/flink"
)

func flinkConstructor() Constructor {
	const doc = "A ring of PCs with FLink cards. Channels and eager messages run on a driver that keeps the ring's rules; node.card drives the hardware directly."
	return unswitched("flink", doc, flink.Defaults(), func(c call, params flink.Params) (fabric.Machine, error) {
		c.factory.scale.rates(&params.Rate, &params.DMARate)
		c.factory.scale.delays(&params.PassThrough)
		ring, err := flink.New(c.factory.World, params)
		if err == nil && (params.Mode == flink.PointToPoint || params.Mode == flink.Loopback) {
			c.noEffect("in "+string(params.Mode)+" mode, where nothing passes through a card", "fifo")
		}
		return ring, err
	})
}
