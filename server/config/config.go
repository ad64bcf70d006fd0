// Package config reads the configuration file, and detects changes to it.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/tollboard/tollboard/internal/auth"
	"github.com/tollboard/tollboard/internal/strictjson"
	"github.com/tollboard/tollboard/internal/truncation"
	"github.com/tollboard/tollboard/leaderboard"
	"github.com/tollboard/tollboard/limits/gateway"
)

// File is the contents of the configuration file. The zero File is that of a
// service without one.
type File struct {
	gateway.Config
	Leaderboards map[string]leaderboard.Definition `json:"leaderboards"`
	Tokens       []auth.Token                      `json:"tokens"`
	// LegacyHeaders adds the X-RateLimit-* headers to decisions.
	LegacyHeaders bool `json:"legacy_headers"`

	text []byte
	// isTerminated is set if the syntax of text proves that it is complete.
	isTerminated bool
}

// Load reads and validates a file. An empty path gives the zero File.
func Load(path string) (*File, error) {
	if path == "" {
		return new(File), nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	file, err := Parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return file, nil
}

// Parse decodes and validates a file's text. Its error includes the line and the field.
func Parse(text []byte) (*File, error) {
	doc, err := readYAML(text)
	if err != nil {
		return nil, err
	}
	file := &File{text: text, isTerminated: doc.isFlowMapping || truncation.HasEndMarker(text)}
	if decodeErr, ok := errors.AsType[*strictjson.Error](strictjson.Unmarshal(doc.json, file)); ok {
		return nil, doc.attachLine(decodeErr.Field, decodeErr)
	}
	if err := cmp.Or(file.validateLimits(doc), file.validateBoards(doc), file.validateTokens(doc)); err != nil {
		return nil, err
	}
	return file, nil
}

func (f *File) validateLimits(doc *document) error {
	if err := f.Validate(); err != nil {
		field, _, _ := strings.Cut(err.Error(), ": ")
		return doc.attachLine(field, err)
	}
	return nil
}

func (f *File) validateBoards(doc *document) error {
	for _, name := range slices.Sorted(maps.Keys(f.Leaderboards)) {
		if err := cmp.Or(leaderboard.ValidateName(name), f.Leaderboards[name].Validate()); err != nil {
			return doc.wrapDefinitionError(strictjson.JoinPath("leaderboards", name), err)
		}
	}
	return nil
}

func (f *File) validateTokens(doc *document) error {
	for i, token := range f.Tokens {
		path := strictjson.JoinPath("tokens", strconv.Itoa(i))
		if err := token.Validate(); err != nil {
			return doc.wrapDefinitionError(path, err)
		}
		// Commenting out the last pattern must not remove the restriction.
		for field, patterns := range map[string][]string{"leaderboards": token.Leaderboards, "policies": token.Policies} {
			if patterns == nil && doc.lines[path+"."+field] != 0 {
				return doc.wrapDefinitionError(path, fmt.Errorf("%s: has no value: write [] to allow none, or omit the field to allow all", field))
			}
		}
	}
	if err := new(auth.Keyring).Replace(f.Tokens...); err != nil {
		return doc.attachLine("tokens", err)
	}
	return nil
}

// wrapDefinitionError prefixes the definition's path to err, whose message starts
// with the invalid field, and attaches that field's line.
func (d *document) wrapDefinitionError(path string, err error) error {
	field, _, _ := strings.Cut(err.Error(), ": ")
	if strings.Contains(field, " ") {
		return d.attachLine(path, fmt.Errorf("%s: %w", path, err))
	}
	return d.attachLine(path+"."+field, fmt.Errorf("%s.%w", path, err))
}
