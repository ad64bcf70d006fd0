package server

import (
	"errors"
	"strings"
)

var (
	// ErrTokenRequired is returned by [New], inside a [*ConfigError], if a listener's
	// address is outside loopback and no token is configured.
	ErrTokenRequired = errors.New("no token is set")
	// ErrClosed is returned by [Server.Run] and [Server.Reload] after the server has stopped.
	ErrClosed = errors.New("the server is closed")
)

// ConfigError reports fields of a [Config] that are invalid, or whose address,
// files or store cannot be opened.
type ConfigError struct {
	// Fields holds the names of the fields, such as "MaxConnections".
	Fields []string
	// Err is the cause.
	Err error
}

func newConfigError(cause error, fields ...string) error {
	return &ConfigError{Fields: fields, Err: cause}
}

// Error returns "Field: cause", or for several fields a sentence such as
// "Ephemeral and Store are mutually exclusive".
func (e *ConfigError) Error() string {
	separator := ": "
	if len(e.Fields) > 1 {
		separator = " "
	}
	return strings.Join(e.Fields, " and ") + separator + e.Err.Error()
}

func (e *ConfigError) Unwrap() error { return e.Err }
