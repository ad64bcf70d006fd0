package valkey

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"

	"github.com/tollboard/tollboard/engine/reply"
)

// topologyRefresher discovers the primaries. Only one goroutine uses it.
type topologyRefresher struct {
	settings *settings
	mode     Mode
	// seedAddrs lists the servers to query, in order of preference.
	seedAddrs []string
	conns     map[string]*conn
}

func (v *topologyRefresher) closeConns() {
	for _, c := range v.conns {
		c.closeClient()
	}
}

func (v *topologyRefresher) queryServer(ctx context.Context, addr string, command ...string) (reply.Value, error) {
	if v.conns[addr] == nil {
		credentials := v.settings.login
		if v.mode == Sentinel {
			credentials = v.settings.sentinelLogin
		}
		v.conns[addr] = v.settings.newConn(addr, credentials, 0, v.settings.timeout)
	}
	ctx, cancel := context.WithTimeout(ctx, v.settings.timeout)
	defer cancel()
	return v.conns[addr].runCommand(ctx, command...)
}

// rotateSeeds moves the first seed address to the end.
func (v *topologyRefresher) rotateSeeds() { v.seedAddrs = append(v.seedAddrs[1:], v.seedAddrs[0]) }

// discoverSlotRanges returns the slot ranges from the first seed that responds.
func (v *topologyRefresher) discoverSlotRanges(ctx context.Context) ([]slotRange, error) {
	var failures []error
	for range v.seedAddrs {
		slotRanges, err := v.fetchSlotRanges(ctx, v.seedAddrs[0])
		if err == nil {
			return slotRanges, nil
		}
		failures = append(failures, fmt.Errorf("%s: %w", v.seedAddrs[0], addRemediation(err)))
		v.rotateSeeds()
	}
	return nil, errors.Join(failures...)
}

func (v *topologyRefresher) fetchSlotRanges(ctx context.Context, addr string) ([]slotRange, error) {
	if v.mode == "" {
		info, err := v.queryServer(ctx, addr, "INFO")
		if err != nil {
			return nil, err
		}
		switch f := parseServerInfo(info.Text); {
		case f.sentinel:
			return nil, errors.New("it is a sentinel: add ?master_set=NAME to the URL")
		case f.clustered:
			v.mode = Cluster
		case len(v.seedAddrs) > 1:
			return nil, errors.New("it is not in a cluster, so the URL can have no addr; for sentinels add master_set=NAME")
		default:
			v.mode = Standalone
		}
	}

	switch v.mode {
	case Sentinel:
		primary, err := v.queryServer(ctx, addr, "SENTINEL", "GET-MASTER-ADDR-BY-NAME", v.settings.masterSet)
		if err != nil {
			return nil, err
		}
		if len(primary.Items) != 2 {
			return nil, fmt.Errorf("it monitors no primary named %q", v.settings.masterSet)
		}
		return newFullSlotRange(net.JoinHostPort(primary.Items[0].Text, primary.Items[1].Text)), nil
	case Cluster:
		slots, err := v.queryServer(ctx, addr, "CLUSTER", "SLOTS")
		if err != nil {
			return nil, err
		}
		return v.parseClusterSlots(addr, slots)
	default:
		return newFullSlotRange(addr), nil
	}
}

// parseClusterSlots parses a reply to CLUSTER SLOTS, and adds its servers to the seed
// addresses.
func (v *topologyRefresher) parseClusterSlots(from string, slots reply.Value) ([]slotRange, error) {
	var slotRanges []slotRange
	seedAddrs := append([]string{from}, v.settings.addrs...)
	for _, run := range slots.Items {
		for i, server := range run.Items {
			if len(server.Items) < 2 {
				continue
			}
			addr := resolveAnnouncedAddr(from, server.Items[0].Text, strconv.FormatInt(server.Items[1].Int, 10))
			seedAddrs = append(seedAddrs, addr)
			if i == 2 {
				slotRanges = append(slotRanges, slotRange{first: int(run.Items[0].Int), last: int(run.Items[1].Int), addr: addr})
			}
		}
	}
	if len(slotRanges) == 0 {
		return nil, errors.New("its cluster has no slots assigned")
	}
	slices.SortFunc(slotRanges, func(a, b slotRange) int { return cmp.Compare(a.first, b.first) })

	slices.Sort(seedAddrs)
	seedAddrs = slices.Compact(seedAddrs)
	at := slices.Index(seedAddrs, from)
	v.seedAddrs = slices.Concat(seedAddrs[at:], seedAddrs[:at])
	for addr, c := range v.conns {
		if addr != from {
			c.closeClient()
			delete(v.conns, addr)
		}
	}
	return slotRanges, nil
}

// resolveAnnouncedAddr builds an address that a cluster announced. An unknown host is
// replaced by the host of from, the server that replied.
func resolveAnnouncedAddr(from, host, port string) string {
	if host == "" || host == "?" {
		host = getHost(from)
	}
	return net.JoinHostPort(host, port)
}
