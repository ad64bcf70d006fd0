package valkey

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// Mode is a store's deployment topology.
type Mode string

// The modes.
const (
	Standalone Mode = "standalone"
	Sentinel   Mode = "sentinel"
	Cluster    Mode = "cluster"
)

// Health is the state of a store as of its last probes. It contains no address, so it
// is safe for unauthenticated clients; the log has the details.
type Health struct {
	Mode Mode `json:"mode"`
	// Available reports whether every primary responds and can confirm writes.
	Available bool `json:"available"`
	Primaries int  `json:"primaries"`
	// RequiredReplicas is the number of replicas that must confirm a write.
	RequiredReplicas int `json:"required_replicas"`
	// Problems lists the reasons why the store is not available.
	Problems []string `json:"problems,omitempty"`
	// Warnings lists settings of the store that can lose data, with their remediations.
	Warnings []string `json:"warnings,omitempty"`
	// DataLoss is recorded only with [Options.OnRestart]. It does not affect Available.
	DataLoss DataLoss `json:"data_loss,omitzero"`
}

// Health reports on the store without a round trip.
func (s *Store) Health() Health {
	l := s.topology.Load()
	h := Health{Mode: s.mode, Primaries: len(l.nodes), RequiredReplicas: s.getRequiredReplicas(), DataLoss: *s.dataLoss.Load()}
	addUnique := func(list *[]string, text string) {
		if !slices.Contains(*list, text) {
			*list = append(*list, text)
		}
	}
	unserved := slotCount
	for _, span := range l.slotRanges {
		unserved -= span.last - span.first + 1
	}
	if unserved > 0 {
		addUnique(&h.Problems, "some of the cluster's slots have no primary")
	}
	for _, n := range l.nodes {
		if err := n.getOutageCause(); err != nil {
			addUnique(&h.Problems, describeOutage(err))
			continue
		}
		if n.loginRejected.Load() {
			addUnique(&h.Problems, errAuthentication.Error())
		}
		if n.waitDisabled.Load() && h.RequiredReplicas > 0 {
			addUnique(&h.Problems, errWaitDisabled.Error())
		}
		f := n.info.Load()
		if f.onlineReplicas < h.RequiredReplicas {
			addUnique(&h.Problems, "a primary has too few replicas to confirm writes: add one, or set ?replicas= in the store's URL")
		}
		if !f.appendOnly {
			addUnique(&h.Warnings, "the store keeps no append-only file, so a restart loses scores: set appendonly yes")
		}
		if err := f.validateSettings(); err != nil {
			addUnique(&h.Warnings, err.Error())
		} else if strings.HasPrefix(f.evictionPolicy, "volatile") {
			addUnique(&h.Warnings, "maxmemory-policy "+f.evictionPolicy+" may evict limiter usage and request ids: set it to noeviction")
		}
	}
	h.Available = len(h.Problems) == 0
	return h
}

// describeOutage returns the cause of an open breaker without any address.
func describeOutage(cause error) string {
	if denial, ok := errors.AsType[*permissionError](cause); ok {
		return denial.Error()
	}
	if isAuthenticationError(cause) {
		return errAuthentication.Error()
	}
	return "a primary cannot be reached"
}

// validateServers returns an error if no primary responds or a server has unsupported
// settings. Part of a cluster may be down: the remaining slots are then served.
func (s *Store) validateServers() error {
	nodes := s.topology.Load().nodes
	var outages []error
	for _, n := range nodes {
		f := n.info.Load()
		if err := f.validateSettings(); err != nil {
			return fmt.Errorf("%s: %w", n.addr, err)
		}
		if f.version != "" && !f.primary && s.mode == Standalone {
			return fmt.Errorf("%s: %w", n.addr, errReplica)
		}
		if n.waitDisabled.Load() {
			return fmt.Errorf("%s: %w", n.addr, errWaitDisabled)
		}
		if err := n.getOutageCause(); err != nil {
			outages = append(outages, fmt.Errorf("%s: %w", n.addr, addRemediation(err)))
		}
	}
	if len(outages) == len(nodes) {
		return errors.Join(outages...)
	}
	return nil
}

// addRemediation appends the likely fix to a connection error.
func addRemediation(err error) error {
	switch text := err.Error(); {
	case isAuthenticationError(err):
		return fmt.Errorf("%w (specify the password as redis://user:password@host, and a sentinel's as ?sentinel_password=)", err)
	case errors.Is(err, io.EOF), errors.Is(err, context.DeadlineExceeded), strings.Contains(text, "reset by peer"):
		return fmt.Errorf("%w (does the scheme match: rediss:// with TLS, redis:// without?)", err)
	default:
		return err
	}
}

// logHealthChanges logs the store's health if it differs from what was last logged.
func (s *Store) logHealthChanges() {
	h, was := s.Health(), s.logged
	s.logged = h
	for _, warning := range h.Warnings {
		if !slices.Contains(was.Warnings, warning) {
			s.logger.Warn(warning)
		}
	}
	if slices.Equal(h.Problems, was.Problems) {
		return
	}
	if h.Available {
		s.logger.Info("the store is available again")
		return
	}
	var causes []string
	for _, n := range s.topology.Load().nodes {
		if err := n.getOutageCause(); err != nil {
			causes = append(causes, n.addr+": "+err.Error())
		}
	}
	s.logger.Error("the store is unavailable", "problems", h.Problems, "causes", causes)
}
