//go:build !race && !invariants

package keyspace

// invariantsEnabled turns on checks that are too slow for production builds.
const invariantsEnabled = false
