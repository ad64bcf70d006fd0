package httpapi

import "github.com/tollboard/tollboard/internal/apierror"

// The errors that originate in this package. Clients identify them by their codes.
var (
	// errInternal replaces an unexpected error, whose message could reveal internals.
	errInternal = apierror.New(apierror.Internal, "internal_error", "an internal error occurred: the service's log has the cause")
	// errRouteNotFound is returned for a path that no enabled route matches.
	errRouteNotFound = apierror.New(apierror.NotFound, "route_not_found", "no such route: /openapi.yaml lists the routes")
	// errMethodNotAllowed is returned if only routes of other methods match the path.
	errMethodNotAllowed = apierror.New(apierror.MethodNotAllowed, "method_not_allowed", "method not allowed")

	// errHostNotAllowed is returned for a DNS name in Host while no token is configured.
	errHostNotAllowed = apierror.New(apierror.Forbidden, "host_not_allowed", "host not allowed")
	// errOriginNotAllowed is returned for a cross-site request while no token is configured.
	errOriginNotAllowed = apierror.New(apierror.Forbidden, "origin_not_allowed", "cross-site requests are rejected: add the origin to --cors-origins")
	// errUntrustedPeer is returned if a gateway's peer is neither trusted nor authenticated.
	errUntrustedPeer = apierror.New(apierror.Forbidden, "untrusted_peer", "untrusted peer")
	// errGatewayMisconfigured replaces any 4xx error of an nginx route.
	errGatewayMisconfigured = apierror.New(apierror.Internal, "gateway_misconfigured", "gateway misconfigured")

	// errScriptNotFound is returned for an unknown script name or SHA-1.
	errScriptNotFound = apierror.New(apierror.NotFound, "script_not_found", "script not found")
	// errKeyNotFound is returned by /keys for a key that does not exist.
	errKeyNotFound = apierror.New(apierror.NotFound, "key_not_found", "key not found")
	// errReservedKey is returned for a key with the service's prefix on a shared store.
	errReservedKey = apierror.New(apierror.Forbidden, "reserved_key", "reserved key")
	// errUnsupportedKeyType is returned by /keys for a type that it cannot represent.
	errUnsupportedKeyType = apierror.New(apierror.Conflict, "unsupported_key_type", "unsupported key type")
	// errKeyTypeChanged is returned if a key's type changes on every attempt to read it.
	errKeyTypeChanged = apierror.New(apierror.Conflict, "key_type_changed", "key type changed")
	// errCommandFailed is returned for an error reply from a command or a script.
	errCommandFailed = apierror.New(apierror.Invalid, "command_failed", "command failed")
	// errCommandNotPermitted is returned for a NOPERM reply.
	errCommandNotPermitted = apierror.New(apierror.Forbidden, "command_not_permitted", "command not permitted")

	// errAccountNotFound is returned for a player with neither a profile nor a ban.
	errAccountNotFound = apierror.New(apierror.NotFound, "account_not_found", "account not found")
)
