package simulation

import (
	"weft/bindings/internal/api"
	"weft/machine/fabric"
	"weft/machine/sim"
	"weft/machine/units"
)

// maxListedChannels keeps a script that makes channels in a loop from holding them all for ever.
const maxListedChannels = 10_000

type processRecord struct {
	Name     string     `doc:"The process's name."`
	Node     string     `omit:"true" doc:"Its node's name, if it has one."`
	State    string     `doc:"new, ready, running or waiting."`
	WaitsFor string     `omit:"true" doc:"What it waits for."`
	Since    units.Time `doc:"When it last blocked."`
	Where    string     `omit:"true" doc:"The file and line that it has reached."`
	Daemon   bool       `doc:"Whether it is a daemon."`
}

type channelRecord struct {
	Name      string `doc:"The channel's name."`
	Ready     bool   `doc:"Whether a message is waiting to be received."`
	Receivers int    `doc:"The processes blocked in recv."`
	Senders   *int   `doc:"The processes blocked in send, on a sim.chan."`
	Buffered  *int   `doc:"The values in the buffer of a sim.chan."`
	Capacity  *int   `doc:"The size of that buffer."`
}

type linkRecord struct {
	Name   string     `doc:"The link's name."`
	A      string     `doc:"The device at one end."`
	APort  int        `doc:"Its hardware port."`
	B      string     `doc:"The device at the other end."`
	BPort  int        `doc:"Its hardware port."`
	Rate   units.Rate `doc:"The link's speed."`
	Failed bool       `doc:"Whether it is cut."`
}

func inspectModule() api.Module {
	return api.Module{
		Name: "sim",
		Funcs: []api.Func{
			{Name: "processes", Sig: "(): table[]", Doc: "Lists the processes that have not ended.", Record: processRecord{}, Call: listProcesses},
			findProcessFunc(),
			{Name: "machines", Sig: "(): machine[]", Doc: "Lists the world's machines, oldest first.", Call: listMachines},
			{Name: "channels", Sig: "(): table[]", Doc: "Lists the world's first 10,000 channels.", Record: channelRecord{}, Call: listChannels},
			{Name: "links", Sig: "(): table[]", Doc: "Lists the links of every machine.", Record: linkRecord{}, Call: listLinks},
		},
	}
}

func listProcesses(c api.Call) int {
	records := []processRecord{}
	for _, p := range c.World().Processes() {
		records = append(records, processRecord{
			Name: p.Name(), Node: p.Track().Owner, State: p.State().String(), WaitsFor: p.WaitingFor(),
			Since: p.Since(), Where: p.Where(), Daemon: p.Options().Daemon,
		})
	}
	return c.Return(records)
}

func listMachines(c api.Call) int {
	if live := c.Host().Live; live != nil {
		return c.Return(live.Machines())
	}
	machines := []fabric.Machine{}
	for _, source := range c.World().Sources() {
		if m, ok := source.(fabric.Machine); ok {
			machines = append(machines, m.Nodes()[0].Machine) // the source may be only its inner part
		}
	}
	return c.Return(machines)
}

// channelList is the channels that sim.channels shows.
type channelList []sim.Input

// ListChannel makes a new channel known to sim.channels.
func ListChannel(c api.Call, channel sim.Input) {
	if list := api.PerWorld[channelList](c.Host()); len(*list) < maxListedChannels {
		*list = append(*list, channel)
	}
}

func listChannels(c api.Call) int {
	channels := *api.PerWorld[channelList](c.Host())
	records := make([]channelRecord, len(channels))
	for i, channel := range channels {
		records[i] = channelRecord{Name: channel.Name(), Ready: channel.Ready(), Receivers: channel.Readers().Len()}
		if ch, ok := channel.(*luaChan); ok {
			records[i].Senders, records[i].Buffered, records[i].Capacity = new(ch.Writers().Len()), new(ch.Len()), new(ch.Cap())
		}
	}
	return c.Return(records)
}

func listLinks(c api.Call) int {
	records := []linkRecord{}
	for _, source := range c.World().Sources() {
		if m, ok := source.(interface{ Links() []fabric.Link }); ok {
			for _, link := range m.Links() {
				a, b := link.Ends()
				records = append(records, linkRecord{link.Name(), a.Device, a.Port, b.Device, b.Port, link.Rate(), link.Failed()})
			}
		}
	}
	return c.Return(records)
}
