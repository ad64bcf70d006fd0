// Package product holds only tests. They build the tollboard binary once and run
// it as a user does: its subcommands, signals, console and documented examples.
package product
