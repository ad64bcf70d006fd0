package server

import (
	"crypto/tls"
	"fmt"
	"net"
)

// loadCertificate reads the TLS files, if any. After an error the previous pair stays in use.
func (s *Server) loadCertificate() error {
	if s.config.TLSCert == "" {
		return nil
	}
	pair, err := tls.LoadX509KeyPair(s.config.TLSCert, s.config.TLSKey)
	if err != nil {
		return newConfigError(fmt.Errorf("cannot be loaded as a TLS key pair: %w", err), "TLSCert", "TLSKey")
	}
	s.certificate.Store(&pair)
	return nil
}

// newTLSConfig returns nil if TLS is disabled.
func (s *Server) newTLSConfig() *tls.Config {
	if s.config.TLSCert == "" {
		return nil
	}
	return &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return s.certificate.Load(), nil }}
}

// wrapWithTLS returns listener with TLS, or unchanged if TLS is disabled.
func (s *Server) wrapWithTLS(listener net.Listener) net.Listener {
	if config := s.newTLSConfig(); config != nil {
		return tls.NewListener(listener, config)
	}
	return listener
}
