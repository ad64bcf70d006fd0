package config

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"github.com/tollboard/tollboard/internal/strictjson"
)

const (
	maxSize  = 4 << 20 // of the file, and of what its aliases expand to
	maxDepth = 32
)

// document is a YAML file converted to JSON, so that a definition has the same
// meaning and errors in the file as in a request body. Numbers keep their digits.
type document struct {
	json []byte
	// lines holds the line of each field, by its path.
	lines   map[string]int
	anchors map[string]ast.Node
	// isFlowMapping is set if braces enclose the whole document, as in JSON.
	isFlowMapping bool
}

// lineError is an error at a line of the file, or in the whole file if line is zero.
type lineError struct {
	line int
	err  error
}

func (e *lineError) Unwrap() error { return e.err }

func (e *lineError) Error() string {
	if e.line == 0 {
		return e.err.Error()
	}
	return fmt.Sprintf("line %d: %v", e.line, e.err)
}

func newLineError(node ast.Node, format string, args ...any) error {
	return &lineError{node.GetToken().Position.Line, fmt.Errorf(format, args...)}
}

func readYAML(text []byte) (*document, error) {
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	switch {
	case len(text) > maxSize:
		return nil, fmt.Errorf("the file size must be at most %d bytes, got %d", maxSize, len(text))
	case !utf8.Valid(text) || bytes.ContainsAny(text, "\x00"+colonPlaceholder):
		return nil, errors.New("the file is not UTF-8 text")
	}
	tokens := tokenizeYAML(strings.ReplaceAll(string(text), "\r\n", "\n"))
	if err := checkNesting(tokens); err != nil {
		return nil, err
	}
	file, err := parser.Parse(tokens, 0)
	if syntax, ok := errors.AsType[yaml.Error](err); ok && syntax.GetToken() != nil {
		return nil, describeSyntaxError(text, syntax)
	} else if err != nil {
		return nil, err
	}
	docs := slices.DeleteFunc(file.Docs, func(doc *ast.DocumentNode) bool {
		return doc.Body == nil || doc.Body.Type() == ast.DirectiveType || doc.Body.Type() == ast.NullType
	})
	d := &document{lines: map[string]int{}, anchors: map[string]ast.Node{}}
	switch len(docs) {
	case 0:
		return nil, errEmpty
	case 1:
		mapping, isMapping := docs[0].Body.(*ast.MappingNode)
		d.isFlowMapping = isMapping && mapping.IsFlowStyle
		return d, d.appendValue("", docs[0].Body, 0)
	}
	return nil, newLineError(docs[1].Body, "a second YAML document begins here: the file must hold exactly one")
}

var errEmpty = errors.New(`the file is empty or has only comments; to define nothing, write "{}"`)

var errTooDeep = fmt.Errorf("nesting must be at most %d levels, and aliases must expand to at most %d MiB", maxDepth, maxSize>>20)

// checkNesting bounds the nesting that takes no indentation, as in "[[[" and
// "- - -". The parser's memory is quadratic in the depth.
func checkNesting(tokens token.Tokens) error {
	var brackets, dashes int
	for _, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets--
		case token.SequenceEntryType:
			dashes++
		default:
			dashes = 0
		}
		if brackets+dashes > maxDepth {
			return &lineError{t.Position.Line, errTooDeep}
		}
	}
	return nil
}

// invalidWhitespace matches a tab in indentation, or a no-break space outside a comment.
var invalidWhitespace = regexp.MustCompile(`(?m)^ *\t|^[^#\n]*\x{A0}`)

func describeSyntaxError(text []byte, syntax yaml.Error) error {
	if match := invalidWhitespace.FindIndex(text); match != nil {
		return &lineError{1 + bytes.Count(text[:match[0]], []byte("\n")), errors.New("has a tab or a no-break space: use plain spaces")}
	}
	return &lineError{syntax.GetToken().Position.Line, fmt.Errorf("not YAML: %s", syntax.GetMessage())}
}

// attachLine adds to err the line of the field at path, or of its nearest ancestor.
func (d *document) attachLine(path string, err error) error {
	for d.lines[path] == 0 && path != "" {
		path = path[:max(0, strings.LastIndexAny(path, ".["))]
	}
	return &lineError{d.lines[path], err}
}

// resolveAliases returns the node that an anchor or alias refers to.
func (d *document) resolveAliases(node ast.Node, depth int) (ast.Node, error) {
	if depth > maxDepth || len(d.json) > maxSize {
		return nil, newLineError(node, "%w", errTooDeep)
	}
	switch node := node.(type) {
	case *ast.AnchorNode:
		d.anchors[node.Name.GetToken().Value] = node.Value
		return d.resolveAliases(node.Value, depth+1)
	case *ast.AliasNode:
		name := node.Value.GetToken().Value
		if target := d.anchors[name]; target != nil {
			return d.resolveAliases(target, depth+1)
		}
		return nil, newLineError(node, "no anchor is named %q: if this is a pattern, put it in quotes", name)
	}
	return node, nil
}

func (d *document) appendValue(path string, node ast.Node, depth int) error {
	node, err := d.resolveAliases(node, depth)
	if err != nil {
		return err
	}
	switch node := node.(type) {
	case *ast.MappingNode:
		return d.appendObject(path, node, depth)
	case *ast.SequenceNode:
		return d.appendArray(path, node, depth)
	case *ast.NullNode:
		d.json = append(d.json, "null"...)
	case *ast.BoolNode:
		d.json = strconv.AppendBool(d.json, node.Value)
	case *ast.LiteralNode:
		d.appendString(node.Value.Value)
	case *ast.StringNode:
		d.appendString(node.Value)
	case *ast.IntegerNode, *ast.FloatNode:
		// A literal that is not a JSON number, such as 010, stays a string: YAML
		// versions disagree about its value.
		text := node.GetToken().Value
		if number := jsontext.Value(strings.ReplaceAll(strings.TrimPrefix(text, "+"), "_", "")); number.IsValid() {
			d.json = append(d.json, number...)
		} else {
			d.appendString(text)
		}
	default:
		return newLineError(node, "%s: must be a plain value, got %q", path, node.GetToken().Value)
	}
	return nil
}

func (d *document) appendString(text string) { d.json, _ = jsontext.AppendQuote(d.json, text) }

func (d *document) appendArray(path string, node *ast.SequenceNode, depth int) error {
	d.json = append(d.json, '[')
	for i, item := range node.Values {
		itemPath := strictjson.JoinPath(path, strconv.Itoa(i))
		d.lines[itemPath] = item.GetToken().Position.Line
		if err := d.appendValue(itemPath, item, depth+1); err != nil {
			return err
		}
		d.json = append(d.json, ',')
	}
	d.json = append(bytes.TrimSuffix(d.json, []byte(",")), ']')
	return nil
}

func (d *document) appendObject(path string, node *ast.MappingNode, depth int) error {
	d.json = append(d.json, '{')
	if err := d.appendMembers(path, node, map[string]bool{}, map[ast.Node]bool{}, depth); err != nil {
		return err
	}
	d.json = append(bytes.TrimSuffix(d.json, []byte(",")), '}')
	return nil
}

// appendMembers writes a mapping's own members, and then those that it merges in
// with "<<" and does not override.
func (d *document) appendMembers(path string, node ast.Node, written map[string]bool, merged map[ast.Node]bool, depth int) error {
	node, err := d.resolveAliases(node, depth)
	if err != nil || merged[node] {
		return err
	}
	merged[node] = true
	var bases []ast.Node
	switch node := node.(type) {
	case *ast.SequenceNode:
		bases = node.Values
	case *ast.MappingNode:
		for _, member := range node.Values {
			name := member.Key.GetToken().Value
			if member.Key.IsMergeKey() {
				bases = append(bases, member.Value)
			} else if !written[name] {
				written[name] = true
				if err := d.appendMember(strictjson.JoinPath(path, name), member, depth); err != nil {
					return err
				}
			}
		}
	default:
		return newLineError(node, "%s: only mappings can be merged with <<", path)
	}
	for _, base := range bases {
		if err := d.appendMembers(path, base, written, merged, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (d *document) appendMember(path string, member *ast.MappingValueNode, depth int) error {
	key := member.Key.GetToken()
	d.lines[path] = key.Position.Line
	d.appendString(key.Value)
	d.json = append(d.json, ':')
	err := d.appendValue(path, member.Value, depth+1)
	d.json = append(d.json, ',')
	return err
}
