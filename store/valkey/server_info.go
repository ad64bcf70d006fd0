package valkey

import (
	"fmt"
	"strconv"
	"strings"
)

// serverInfo holds the parsed reply to INFO.
type serverInfo struct {
	version        string
	runID          string
	evictionPolicy string
	clustered      bool
	sentinel       bool
	primary        bool
	appendOnly     bool
	onlineReplicas int  // online replicas only
	hasReplicas    bool // online or synchronizing
}

func parseServerInfo(info string) *serverInfo {
	f := new(serverInfo)
	for line := range strings.Lines(info) {
		switch name, value, _ := strings.Cut(strings.TrimSpace(line), ":"); name {
		case "redis_version":
			f.version = value
		case "maxmemory_policy":
			f.evictionPolicy = value
		case "cluster_enabled":
			f.clustered = value == "1"
		case "redis_mode", "server_mode":
			f.sentinel = value == "sentinel"
		case "role":
			f.primary = value == "master"
		case "aof_enabled":
			f.appendOnly = value == "1"
		case "run_id":
			f.runID = value
		default:
			// Clients such as valkey-cli --rdb are listed too, but have no listening port.
			if !strings.HasPrefix(name, "slave") || !strings.Contains(value, "state=") || strings.Contains(value, ",port=0,") {
				continue
			}
			f.hasReplicas = true
			if strings.Contains(value, "state=online") {
				f.onlineReplicas++
			}
		}
	}
	return f
}

// validateSettings returns an error if the server's version or eviction policy is
// unsupported.
func (f *serverInfo) validateSettings() error {
	major, _, _ := strings.Cut(f.version, ".")
	if n, err := strconv.Atoi(major); err == nil && n < 7 {
		return fmt.Errorf("version %s is too old: use Valkey, or Redis 7 or later", f.version)
	}
	if strings.HasPrefix(f.evictionPolicy, "allkeys") {
		return fmt.Errorf("maxmemory-policy %s could evict scores: set maxmemory-policy noeviction on the store", f.evictionPolicy)
	}
	return nil
}
