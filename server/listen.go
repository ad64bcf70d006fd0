package server

import (
	"fmt"
	"net"

	"github.com/tollboard/tollboard/internal/socket"
)

// Addresses holds the bound address of each listener as HOST:PORT, or an empty
// string for a listener that is disabled.
type Addresses struct{ HTTP, RESP, GRPC string }

// GetAddresses returns the bound addresses, including the ports selected for port 0.
func (s *Server) GetAddresses() Addresses { return s.addresses }

// GetURL returns the base URL at which this host reaches the HTTP API.
func (s *Server) GetURL() string {
	baseURL, _ := FormatURL(s.addresses.HTTP, s.config.TLSCert != "") // A bound address is valid.
	return baseURL
}

// FormatURL returns the base URL at which this host reaches an HTTP listener
// bound to address. It returns an error if address is not HOST:PORT.
func FormatURL(address string, usesTLS bool) (string, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return "", err
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	if usesTLS {
		return "https://" + net.JoinHostPort(host, port), nil
	}
	return "http://" + net.JoinHostPort(host, port), nil
}

// openListeners binds each listener that has an address.
func (s *Server) openListeners() error {
	for _, endpoint := range []struct {
		field, address string
		listener       *net.Listener
		boundAddress   *string
	}{
		{"HTTP", s.config.HTTP, &s.listeners.http, &s.addresses.HTTP},
		{"RESP", s.config.RESP, &s.listeners.resp, &s.addresses.RESP},
		{"GRPC", s.config.GRPC, &s.listeners.grpc, &s.addresses.GRPC},
	} {
		if endpoint.address == "" {
			continue
		}
		listener, err := bindAddress(endpoint.address, !s.keyring.AllowsAnonymous())
		if err != nil {
			return newConfigError(err, endpoint.field)
		}
		*endpoint.listener, *endpoint.boundAddress = listener, listener.Addr().String()
		s.addCloser(func() { listener.Close() })
	}
	return nil
}

// bindAddress opens a TCP listener. Without authentication it accepts only a
// loopback address.
func bindAddress(address string, requiresToken bool) (net.Listener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, err
	}
	if !requiresToken && !resolved.IP.IsLoopback() {
		return nil, fmt.Errorf("%w, so %s would let anyone on the network read and delete all data; set a token, or listen on 127.0.0.1:%d",
			ErrTokenRequired, address, resolved.Port)
	}
	listener, err := net.ListenTCP("tcp", resolved)
	if err != nil {
		return nil, err
	}
	return socket.Listener{TCPListener: listener}, nil
}
