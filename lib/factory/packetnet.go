package factory

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"weft/lib/files"
	"weft/lib/option"
	"weft/machine/loggp"
	"weft/machine/packetnet"
	"weft/machine/switched"
	"weft/machine/topology/netfile"
	"weft/machine/units"
)

type hostOption struct {
	Host string `doc:"A LogGP profile, built in or from weft calibrate, with the costs of a message through one switch. The hosts add what the network does not give."`
}

type infiniBandOptions struct {
	Preset   string     `enum:"edr|hdr|ndr" doc:"A generation of hardware, whose values the other options override."`
	LinkRate units.Rate `type:"rate|string" doc:"The data rate of every link that has none of its own, or one of SDR, DDR, QDR, FDR10, FDR, EDR, HDR100, HDR, NDR200, NDR and XDR."`
	packetnet.Params
	SwitchBuffer units.Size `min:"1" max:"1GiB" doc:"The bytes that each input holds for each lane; by default 64 KiB, or more beyond 400 Gbit/s."`
	Tables       string     `doc:"A file of OpenSM's forwarding tables, as dump_fts writes them."`
	TablesText   string     `unlisted:"true"` // what a saved machine has in place of that file
	hostOption
	packetnet.ReliableParams
}

type ethernetOptions struct {
	Preset   string     `enum:"100g-shallow|100g-deep|400g-shallow|400g-deep" doc:"A kind of switch, whose values the other options override."`
	LinkRate units.Rate `doc:"The data rate of every link that has none of its own."`
	packetnet.Params
	packetnet.Ethernet
	ECN *marking `name:"ecn" type:"size|table|boolean" doc:"The queue beyond which packets are marked, or a table, or false. By default the levels suit the congestion control."`
	hostOption
}

type roceOptions struct {
	ethernetOptions
	Congestion roceCongestion `type:"string|table" doc:"\"dcqcn\" (the default, with the parameters of the 2015 paper, as is \"dcqcn-paper\"), \"dcqcn-today\" or \"none\"; a table of DCQCN's parameters; or a table of the functions on_start, on_ack, on_mark, on_loss and on_timer."`
	packetnet.ReliableParams
}

type tcpOptions struct {
	ethernetOptions
	Congestion tcpCongestion `type:"string|table" doc:"\"cubic\" (the default), \"reno\" or \"dctcp\"; a table with such a name and any of the options that follow; or a table of the functions on_start, on_ack, on_mark, on_loss and on_timer."`
	packetnet.TCPParams
}

// marking is the option ecn. Its Max is 0 for false, and negative for true.
type marking struct{ packetnet.Marking }

func (m *marking) DecodeShort(d *option.Decoder, value any) error {
	if on, isFlag := value.(bool); isFlag {
		if on {
			m.Max = -1
		}
		return nil
	}
	err := d.Decode(value, &m.Min)
	m.Max = max(m.Min, 1)
	return err
}

// ownControl is the user's own congestion control, which Go gives as a func() packetnet.Controller.
type ownControl struct{ create func() packetnet.Controller }

// decodeOr takes such a function, or else decodes the value as the name in a table of parameters.
func (c *ownControl) decodeOr(d *option.Decoder, value any, name *string, names ...string) error {
	var own bool
	if c.create, own = value.(func() packetnet.Controller); own {
		return nil
	}
	if d.Decode(value, name) != nil {
		return fmt.Errorf("expected a name, a table of parameters or a table of functions, got %s", option.Brief(value))
	}
	return option.OneOf(*name, names)
}

type roceCongestion struct {
	Name string `enum:"dcqcn|dcqcn-paper|dcqcn-today|none" doc:"The set of parameters that the others override."`
	packetnet.DCQCNParams
	ownControl
}

func (c *roceCongestion) DecodeShort(d *option.Decoder, value any) error {
	return c.decodeOr(d, value, &c.Name, "dcqcn", "dcqcn-paper", "dcqcn-today", "none")
}

type tcpCongestion struct {
	Name string `enum:"cubic|reno|dctcp" doc:"The congestion control."`
	ownControl
}

func (c *tcpCongestion) DecodeShort(d *option.Decoder, value any) error {
	return c.decodeOr(d, value, &c.Name, "cubic", "reno", "dctcp")
}

func packetProfiles() []Profile {
	ib, roce, tcp := packetnet.Defaults(packetnet.InfiniBand), packetnet.Defaults(packetnet.RoCE), packetnet.Defaults(packetnet.TCP)
	reliable := ib.Reliable
	reliable.ReorderWindow = 0
	ethernet := func(c packetnet.Config) ethernetOptions {
		return ethernetOptions{LinkRate: c.LinkRate, Params: c.Params, Ethernet: c.Ethernet}
	}
	return []Profile{
		packetProfile(ib.Family, "InfiniBand: credits for each lane, input buffers and reliable connections.",
			infiniBandOptions{LinkRate: ib.LinkRate, Params: ib.Params, ReliableParams: reliable}),
		packetProfile(roce.Family, "RDMA over Ethernet: shared buffers, PFC, ECN, and reliable connections with DCQCN.",
			roceOptions{ethernet(roce), roceCongestion{Name: roce.Congestion, DCQCNParams: roce.DCQCN}, reliable}),
		packetProfile(tcp.Family, "TCP over Ethernet: shared buffers that drop, and CUBIC, Reno or DCTCP.",
			tcpOptions{ethernet(tcp), tcpCongestion{Name: tcp.Congestion}, tcp.TCP}),
	}
}

// packetOptions are those of one family.
type packetOptions interface {
	configure(o Order, c *packetnet.Config) error
}

func packetProfile(family packetnet.Family, doc string, defaults packetOptions) Profile {
	return Profile{
		Name: string(family), Doc: doc, Routings: family.Routings(), Options: defaults, anySize: true,
		reading: netfile.Options{CableDelay: packetnet.Defaults(family).CableDelay},
		expand: func(d decoder, options *option.Table) (*option.Table, error) {
			return expandPacketOptions(d, family, options)
		},
		Build: func(o Order) (switched.Wired, error) {
			c := packetnet.Defaults(family)
			c.Kind, c.Graph, c.Routing = o.Kind, o.Graph, o.Routing
			c.Note = func(note string) { o.factory.note("%s", note) }
			if err := o.Options.(packetOptions).configure(o, &c); err != nil {
				return nil, err
			}
			m, err := packetnet.New(o.World, c)
			if err != nil {
				return nil, err
			}
			noteIdlePacketOptions(o, &c)
			return m, nil
		},
	}
}

// expandPacketOptions spells out the preset, a rate's name, and TCP's parameters in the option congestion.
func expandPacketOptions(d decoder, family packetnet.Family, given *option.Table) (*option.Table, error) {
	if profile, _ := given.Get("profile").(string); profile != string(family) && given.Get("preset") != nil {
		return nil, fmt.Errorf("profile = %q is a preset already: give profile = %q with another", profile, family)
	}
	options := withPreset(family, given)
	if name, ok := options.Get("link_rate").(string); ok {
		switch rate, named := infiniBandRate(name); {
		case named && family == packetnet.InfiniBand:
			options.Set("link_rate", rate)
		case named:
			return nil, fmt.Errorf("link_rate: %s is a rate of InfiniBand; on Ethernet give one such as \"100Gbit/s\"", name)
		}
	}
	if table, ok := options.Get("congestion").(*option.Table); ok && family == packetnet.TCP {
		parameters, rest := sift(table, namesOf(d.fieldsOf(packetnet.TCPParams{}))...)
		for key := range rest.All() {
			if name, ok := key.(string); ok && name != "name" {
				return nil, option.At("congestion", option.Unknown(name, slices.Concat(d.fieldsOf(tcpCongestion{}), d.fieldsOf(packetnet.TCPParams{}))))
			}
		}
		for key := range parameters.All() {
			if given.Get(key) != nil {
				return nil, fmt.Errorf("%s is given twice: by itself, and in congestion", key)
			}
		}
		options = overlay(options, parameters, 0)
		options.Set("congestion", rest)
	}
	return options, nil
}

func (h hostOption) configure(o Order, c *packetnet.Config) error {
	if h.Host == "" {
		return nil
	}
	profile, err := loggp.LoadProfile(o.FS, h.Host)
	c.Host = &profile
	return option.At("host", err)
}

// configureReliable leaves the reorder window to the routing, unless it was given.
func configureReliable(o Order, c *packetnet.Config, params packetnet.ReliableParams) {
	if o.merged.Get("reorder_window") == nil {
		params.ReorderWindow = c.Reliable.ReorderWindow
	}
	c.Reliable = params
}

func (i infiniBandOptions) configure(o Order, c *packetnet.Config) (err error) {
	c.LinkRate, c.Params, c.SwitchBuffer = i.LinkRate, i.Params, i.SwitchBuffer
	configureReliable(o, c, i.ReliableParams)
	if c.Tables, c.TablesName = i.TablesText, "weft_tables_text"; o.merged.Get("tables") != nil {
		c.TablesName = i.Tables
		if c.Tables, err = files.ReadText(o.FS, i.Tables); err == nil && strings.TrimSpace(c.Tables) == "" {
			err = errors.New(i.Tables + " is empty")
		}
		if err != nil {
			return option.At("tables", err)
		}
		o.kept.Set("tables_text", c.Tables)
	}
	return i.hostOption.configure(o, c)
}

func (e ethernetOptions) configure(o Order, c *packetnet.Config) error {
	c.LinkRate, c.Params, c.Ethernet = e.LinkRate, e.Params, e.Ethernet
	if e.ECN != nil && e.ECN.Max >= 0 {
		c.Marking = &e.ECN.Marking
		if table, _ := o.merged.Get("ecn").(*option.Table); table.Get("probability") == nil {
			c.Marking.Probability = 1
		}
	}
	return e.hostOption.configure(o, c)
}

func (r roceOptions) configure(o Order, c *packetnet.Config) error {
	control := r.Congestion
	if control.Name == "dcqcn-today" {
		control.DCQCNParams = packetnet.DCQCNToday()
		if err := o.factory.decoder().Decode(o.merged.Get("congestion"), &control); err != nil {
			return err
		}
	}
	c.Congestion, _, _ = strings.Cut(control.Name, "-")
	if c.DCQCN, c.NewController = control.DCQCNParams, control.create; control.create != nil && o.merged.Get("ack_every") == nil {
		r.AckEvery = 1
	}
	configureReliable(o, c, r.ReliableParams)
	return r.ethernetOptions.configure(o, c)
}

func (t tcpOptions) configure(o Order, c *packetnet.Config) error {
	c.Congestion, c.NewController, c.TCP = t.Congestion.Name, t.Congestion.create, t.TCPParams
	if c.NewController != nil && o.merged.Get("ack_every") == nil {
		c.TCP.AckEvery = 1
	}
	return t.ethernetOptions.configure(o, c)
}

func optionNames[T any]() []string { return namesOf(option.Fields(reflect.TypeFor[T]())) }
