// Package clients holds only tests. They point unmodified Redis clients,
// tools and libraries at an embedded server, and run the recipes in the docs.
//
// The JavaScript clients are skipped until `npm ci` has been run in this directory.
package clients
