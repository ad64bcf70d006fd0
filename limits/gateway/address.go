package gateway

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/tollboard/tollboard/limits"
)

// findClientAddress scans For from the last entry, which the gateway wrote, and returns
// the first hop that is not in proxies. Earlier entries may be forged.
func (f *ForwardedRequest) findClientAddress(proxies networks) netip.Addr {
	client := f.Peer
	for list := f.For; list != ""; {
		comma := strings.LastIndexByte(list, ',')
		hop, ok := parseHop(strings.TrimSpace(list[comma+1:]))
		if !ok {
			break
		}
		if client, list = hop, list[:max(comma, 0)]; !proxies.containsAddress(hop) {
			break
		}
	}
	return client
}

func parseHop(text string) (netip.Addr, bool) {
	if addr, err := netip.ParseAddr(strings.Trim(text, "[]")); err == nil {
		return addr, true
	}
	withPort, err := netip.ParseAddrPort(text)
	return withPort.Addr(), err == nil
}

type networks []netip.Prefix

func parseNetworks(field string, texts []string) (networks, error) {
	var all networks
	for i, text := range texts {
		network, err := netip.ParsePrefix(text)
		if addr, addrErr := netip.ParseAddr(text); addrErr == nil {
			network, err = addr.Prefix(addr.BitLen())
		}
		if err != nil {
			return nil, limits.ErrInvalidRequest.Errorf("%s[%d]: must be an address or a network such as 10.0.0.0/8, got %.80q", field, i, text)
		}
		if addr := network.Addr(); addr.Is4In6() && network.Bits() >= 96 {
			network = netip.PrefixFrom(addr.Unmap(), network.Bits()-96)
		}
		all = append(all, network)
	}
	return all, nil
}

func (n networks) containsAddress(addr netip.Addr) bool {
	addr = addr.Unmap().WithZone("")
	return slices.ContainsFunc(n, func(network netip.Prefix) bool { return network.Contains(addr) })
}
