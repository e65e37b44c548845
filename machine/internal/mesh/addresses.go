package mesh

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
)

// maxAddresses bounds how many of a host's addresses a process offers.
const maxAddresses = 6

// A port is one address of one of the host's interfaces.
type port struct {
	name    string
	address netip.Addr
}

// listenFor opens a process's door: on loopback, unless the job spans hosts.
func listenFor(spansHosts bool, wanted string) (*porter, error) {
	if !spansHosts {
		return listen([]netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1})})
	}
	ports, err := hostPorts()
	if err != nil {
		return nil, fmt.Errorf("cannot list this host's interfaces: %w", err)
	}
	addresses, err := chooseAddresses(ports, wanted)
	if err != nil {
		return nil, err
	}
	return listen(addresses)
}

func hostPorts() ([]port, error) {
	interfaces, err := net.Interfaces()
	var ports []port
	for _, each := range interfaces {
		addresses, _ := each.Addrs() // one that has just gone has none
		for _, address := range addresses {
			if prefix, err := netip.ParsePrefix(address.String()); err == nil && each.Flags&net.FlagUp != 0 {
				ports = append(ports, port{each.Name, prefix.Addr()})
			}
		}
	}
	return ports, err
}

// chooseAddresses returns the addresses to offer, best first. Wanted lists interfaces, addresses or subnets, or is empty.
func chooseAddresses(ports []port, wanted string) ([]netip.Addr, error) {
	ports = slices.DeleteFunc(slices.Clone(ports), func(p port) bool { return p.address.IsLinkLocalUnicast() })
	slices.SortStableFunc(ports, func(a, b port) int {
		return cmp.Or(a.preference()-b.preference(), a.address.BitLen()-b.address.BitLen())
	})
	var chosen []netip.Addr
	var offer []string
	for want := range strings.SplitSeq(wanted, ",") {
		offer = nil
		for _, p := range ports {
			offer = append(offer, fmt.Sprintf("%s (%s)", p.name, p.address))
			if p.matches(strings.TrimSpace(want)) && !slices.Contains(chosen, p.address) {
				chosen = append(chosen, p.address)
			}
		}
	}
	if chosen != nil {
		return chosen[:min(len(chosen), maxAddresses)], nil
	}
	has := cmp.Or(strings.Join(offer, ", "), "none that is up")
	if wanted == "" {
		return nil, fmt.Errorf("the job spans hosts, but no interface of this one leads to others; it has %s", has)
	}
	return nil, fmt.Errorf("%s=%s matches no interface of this host, which has %s", envInterface, wanted, has)
}

func (p port) matches(want string) bool {
	if subnet, err := netip.ParsePrefix(want); err == nil {
		return subnet.Contains(p.address)
	}
	return want == p.name || want == p.address.String() || want == "" && !p.address.IsLoopback()
}

// preference puts a cluster's fast network first, and last the bridges that lead only to a host's own containers.
func (p port) preference() int {
	named := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(p.name, prefix) })
	}
	switch {
	case named("ib", "hsn"):
		return 0
	case named("docker", "br-", "virbr", "lxc", "lxd", "cni", "podman", "vmnet", "vboxnet", "usb", "idrac"):
		return 2
	}
	return 1
}
