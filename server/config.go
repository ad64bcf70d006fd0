package server

import (
	"cmp"
	"errors"
	"log/slog"
	"net"
	"net/url"
	"reflect"
	"strings"
	"time"

	"github.com/tollboard/tollboard/internal/validation"
)

// Config holds the settings of a [Server]. A field with a flag of the same name
// has that flag's meaning, and its zero value selects that flag's default.
type Config struct {
	// HTTP is the address of the HTTP API, as HOST:PORT. Port 0 selects a free port.
	// The default is 127.0.0.1:8080. A listener outside loopback requires a token.
	HTTP string `validate:"required,listen_address"`
	// RESP is the address of the Redis protocol listener, or empty for none.
	RESP string `validate:"omitempty,listen_address"`
	// GRPC is the address of Envoy's rate limit service, or empty for none.
	GRPC string `validate:"omitempty,listen_address"`
	// MaxConnections bounds the connections of each listener. The default is 10000.
	MaxConnections int `validate:"min=1"`
	// TLSCert and TLSKey are the paths of a PEM certificate chain and its private
	// key. If they are set, every listener uses TLS.
	TLSCert, TLSKey string
	// CORSOrigins lists the origins whose pages may call the API. "*" allows all.
	CORSOrigins []string `validate:"dive,cors_origin"`

	// ConfigFile is the path of a YAML file with policies, gateways, leaderboards
	// and tokens, as for --config. It is reloaded when it changes.
	ConfigFile string
	// EnvoyConfig is a directory of rule files in the format of
	// envoyproxy/ratelimit. They are reloaded when they change.
	EnvoyConfig string
	// Token is the secret of a token with every scope.
	Token string

	// DataDir holds the log and snapshots. The default is ./tollboard-data.
	DataDir string `validate:"required"`
	// Fsync selects when the log is synced. The default is [FsyncAlways].
	Fsync FsyncMode `validate:"oneof=always everysec"`
	// Ephemeral keeps the data in memory only.
	Ephemeral bool
	// MaxMemory bounds the data, in bytes. The default is derived from the memory
	// of the container or host, so set it if the process has other large data.
	MaxMemory int64 `validate:"omitempty,min=1048576"`
	// Store is the URL of a Valkey or Redis server that replaces the embedded store.
	Store string

	// ScriptTimeout bounds the run time of a user script. The default is 1s.
	ScriptTimeout time.Duration `validate:"gt=0"`
	// ScriptMaxMemory bounds the memory of a user script, in bytes. The default is 64 MiB.
	ScriptMaxMemory int `validate:"min=1"`
	// ScriptMaxSource bounds the source of a user script, in bytes. The default is 256 KiB.
	ScriptMaxSource int `validate:"min=1"`
	// ScriptMaxDepth bounds the nesting of a script's source, JSON and reply. The default is 1000.
	ScriptMaxDepth int `validate:"min=1,max=10000"`

	// Logger receives the server's log. The default is [slog.Default].
	Logger *slog.Logger `validate:"-"`
	// Version appears in the log and in tollboard_build_info. The default is "unknown".
	Version string
	// TuneGarbageCollector lets the server set the GC percentage and the memory
	// limit of the whole process from MaxMemory, as the tollboard command does.
	// The previous settings are not restored.
	TuneGarbageCollector bool
}

// FsyncMode selects when the embedded store syncs its log.
type FsyncMode string

const (
	// FsyncAlways syncs a write before it is acknowledged.
	FsyncAlways FsyncMode = "always"
	// FsyncEverySecond syncs once a second, so a power failure can lose a second of writes.
	FsyncEverySecond FsyncMode = "everysec"
)

func init() {
	validation.RegisterStringTag("listen_address", "an address such as 127.0.0.1:8080 or :8080", func(address string) bool {
		_, _, err := net.SplitHostPort(address)
		return err == nil
	})
	validation.RegisterStringTag("cors_origin", "an origin such as https://game.example, or *", func(origin string) bool {
		parsed, err := url.Parse(origin)
		return origin == "*" || err == nil && parsed.Host != "" && strings.TrimSuffix(parsed.Path, "/") == ""
	})
}

// WithDefaults returns c with the default in each zero field. MaxMemory stays
// zero, because its default depends on the host.
func (c Config) WithDefaults() Config {
	c.HTTP = cmp.Or(c.HTTP, "127.0.0.1:8080")
	c.MaxConnections = cmp.Or(c.MaxConnections, 10_000)
	c.DataDir = cmp.Or(c.DataDir, "./tollboard-data")
	c.Fsync = cmp.Or(c.Fsync, FsyncAlways)
	c.ScriptTimeout = cmp.Or(c.ScriptTimeout, time.Second)
	c.ScriptMaxMemory = cmp.Or(c.ScriptMaxMemory, 64<<20)
	c.ScriptMaxSource = cmp.Or(c.ScriptMaxSource, 256<<10)
	c.ScriptMaxDepth = cmp.Or(c.ScriptMaxDepth, 1000)
	c.Logger = cmp.Or(c.Logger, slog.Default())
	c.Version = cmp.Or(c.Version, "unknown")
	return c
}

// Validate returns a [*ConfigError] for the first invalid field or combination of
// fields. It applies no defaults: [New] calls it on the result of [Config.WithDefaults].
func (c Config) Validate() error {
	if err := validation.ValidateStruct(c); err != nil {
		// The message starts with the field's name in lower case, and an index for a slice.
		path, message, _ := strings.Cut(err.Error(), ": ")
		path, _, _ = strings.Cut(path, "[")
		field, _ := reflect.TypeFor[Config]().FieldByNameFunc(func(name string) bool { return strings.EqualFold(name, path) })
		return newConfigError(errors.New(message), field.Name)
	}
	switch {
	case c.Store != "" && c.RESP != "":
		return newConfigError(errors.New("are mutually exclusive; connect Redis clients to the shared store directly"), "RESP", "Store")
	case c.Store != "" && c.Ephemeral:
		return newConfigError(errors.New("are mutually exclusive"), "Ephemeral", "Store")
	case (c.TLSCert == "") != (c.TLSKey == ""):
		return newConfigError(errors.New("must be set together"), "TLSCert", "TLSKey")
	}
	return nil
}
