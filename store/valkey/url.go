package valkey

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// automaticReplicas means that the required replica count is derived from the
// topology.
const automaticReplicas = -1

// settings holds a parsed store URL.
type settings struct {
	addrs            []string
	login            login
	db               int
	tls              *tls.Config
	masterSet        string
	sentinelLogin    login
	timeout          time.Duration
	requiredReplicas int
}

type login struct{ username, password string }

var (
	optionNames = []string{
		"addr", "master_set", "sentinel_username", "sentinel_password", "timeout", "replicas",
		"tls_ca", "tls_cert", "tls_key", "tls_server_name",
	}
	errUnknownOption = errors.New("unknown option; the options are " + strings.Join(optionNames, ", "))
)

// parseURL parses a store's URL. Its errors quote nothing that could be part of a
// password.
func parseURL(text string) (*settings, error) {
	u, err := url.Parse(strings.TrimSpace(text))
	if err != nil || u.Hostname() == "" || u.Fragment != "" || strings.Contains(u.EscapedPath()+u.RawQuery, "@") {
		return nil, errors.New("expected redis://[user:password@]host[:port][/db], with any of @ / ? # % in a password percent-encoded")
	}
	s := &settings{addrs: []string{u.Host}, timeout: time.Second, requiredReplicas: automaticReplicas}
	switch u.Scheme {
	case "redis", "valkey":
	case "rediss", "valkeys":
		s.tls = &tls.Config{MinVersion: tls.VersionTLS12}
	default:
		return nil, errors.New("the scheme must be redis://, or rediss:// for TLS")
	}
	if password, ok := u.User.Password(); ok {
		s.login = login{u.User.Username(), password}
	} else {
		s.login.password = u.User.Username() // As redis-cli reads it.
	}
	if s.db, err = strconv.Atoi(cmp.Or(strings.Trim(u.Path, "/"), "0")); err != nil || s.db < 0 {
		return nil, errors.New("the path must be a database number, such as /0")
	}

	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return nil, errors.New("the options after ? must be name=value pairs joined by &, percent-encoded")
	}
	for name, values := range query {
		for _, value := range values {
			if err := s.setOption(name, value, query); errors.Is(err, errUnknownOption) && query.Has("sentinel_password") {
				return nil, fmt.Errorf("%w; write an & in a password as %%26", err) // The name may be the rest of the password.
			} else if err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
		}
	}

	port := "6379"
	if s.masterSet != "" {
		port = "26379"
	}
	for i, addr := range s.addrs {
		if getHost(addr) == "" {
			s.addrs[i] = net.JoinHostPort(strings.Trim(addr, "[]"), port)
		}
		if getHost(s.addrs[i]) == "" || strings.ContainsAny(addr, ",/@") {
			return nil, errors.New("specify one host:port after //, and others as ?addr=host:port&addr=host:port")
		}
	}
	return s, nil
}

func (s *settings) setOption(name, value string, query url.Values) (err error) {
	if !slices.Contains(optionNames, name) {
		return errUnknownOption
	}
	if value == "" {
		return errors.New("requires a value")
	}
	if strings.HasPrefix(name, "tls_") && s.tls == nil {
		return errors.New("requires the scheme rediss://")
	}
	switch name {
	case "addr":
		s.addrs = append(s.addrs, value)
	case "master_set":
		s.masterSet = value
	case "sentinel_username":
		s.sentinelLogin.username = value
	case "sentinel_password":
		s.sentinelLogin.password = value
	case "timeout":
		if s.timeout, err = time.ParseDuration(value); err != nil || s.timeout < 10*time.Millisecond || s.timeout > time.Hour {
			return errors.New("must be a duration from 10ms to 1h, such as 2s")
		}
	case "replicas":
		if s.requiredReplicas, err = strconv.Atoi(value); err != nil || s.requiredReplicas < 0 {
			return errors.New("must be a non-negative integer: the number of replicas that confirm a write")
		}
	case "tls_server_name":
		s.tls.ServerName = value
	case "tls_ca":
		pem, err := os.ReadFile(value)
		if err != nil {
			return err
		}
		s.tls.RootCAs = x509.NewCertPool()
		if !s.tls.RootCAs.AppendCertsFromPEM(pem) {
			return fmt.Errorf("%s holds no PEM certificate", value)
		}
	case "tls_cert", "tls_key":
		if !query.Has("tls_cert") || !query.Has("tls_key") {
			return errors.New("tls_cert and tls_key must be set together")
		}
		pair, err := tls.LoadX509KeyPair(query.Get("tls_cert"), query.Get("tls_key"))
		if err != nil {
			return err
		}
		s.tls.Certificates = []tls.Certificate{pair}
	}
	return nil
}

// getTLSConfig returns the TLS settings for one server. Clusters and sentinels often
// announce IP addresses, whose certificates are verified against the host name in the
// URL.
func (s *settings) getTLSConfig(addr string) *tls.Config {
	if s.tls == nil || s.tls.ServerName != "" {
		return s.tls
	}
	config := s.tls.Clone()
	config.ServerName = getHost(addr)
	if named := getHost(s.addrs[0]); net.ParseIP(config.ServerName) != nil && net.ParseIP(named) == nil {
		config.ServerName = named
	}
	return config
}

func getHost(addr string) string {
	host, _, _ := net.SplitHostPort(addr)
	return host
}
