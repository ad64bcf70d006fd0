package envoy

import (
	"strings"

	common "github.com/envoyproxy/go-control-plane/envoy/extensions/common/ratelimit/v3"

	"github.com/tollboard/tollboard/internal/glob"
	"github.com/tollboard/tollboard/limits"
)

// node is a descriptor of a rule file, or a domain.
type node struct {
	rule *rule
	// children are found by key and value; a bare key has no value.
	children map[[2]string]*node
	patterns []pattern
}

type pattern struct {
	key, glob string
	// sharedAs replaces every matching value in the key, if share_threshold is set.
	sharedAs string
	*node
}

// globEscaper escapes every glob metacharacter except "*".
var globEscaper = strings.NewReplacer(`\`, `\\`, `?`, `\?`, `[`, `\[`)

func (s *Service) newNode(path rulePath, d *descriptor) (n *node, err error) {
	n = &node{children: map[[2]string]*node{}}
	if d.RateLimit != nil {
		if n.rule, err = s.newRule(path, d.RateLimit, bool(d.ShadowMode)); err != nil {
			return nil, err
		}
	}
	for _, d := range d.Descriptors {
		child, err := s.newNode(path.appendDescriptor(d), &d)
		if err != nil {
			return nil, err
		}
		key, value := string(d.Key), string(d.Value)
		n.children[[2]string{key, value}] = child
		if d.isPattern() {
			p := pattern{key: key, glob: globEscaper.Replace(value), node: child}
			if d.ShareThreshold {
				p.sharedAs = value
			}
			n.patterns = append(n.patterns, p)
		}
	}
	return n, nil
}

// findChild returns the child with the exact value, or else the first matching pattern,
// or else the child with only the key. It also returns the value under which the entry
// is counted.
func (n *node) findChild(key, value string) (_ *node, countedAs string) {
	if exact := n.children[[2]string{key, value}]; exact != nil && value != "" {
		return exact, value
	}
	for _, p := range n.patterns {
		if p.key == key && glob.Match(p.glob, value) {
			if p.sharedAs != "" {
				value = p.sharedAs
			}
			return p.node, value
		}
	}
	return n.children[[2]string{key, ""}], value
}

// findRule returns the rule at the node that the last entry reaches, or nil, and the
// key that it limits. It does not backtrack.
func (n *node) findRule(entries []*common.RateLimitDescriptor_Entry) (*rule, string) {
	var key keyBuilder
	for _, entry := range entries {
		var value string
		if n, value = n.findChild(entry.GetKey(), entry.GetValue()); n == nil {
			return nil, ""
		}
		key = key.appendEntry(entry.GetKey(), value)
	}
	return n.rule, key.String()
}

// keyBuilder formats a descriptor as "key=value,key=value".
type keyBuilder []byte

var separatorEscaper = strings.NewReplacer("%", "%25", "=", "%3D", ",", "%2C")

func (b keyBuilder) appendEntry(key, value string) keyBuilder {
	if b == nil {
		b = make(keyBuilder, 0, 64)
	} else {
		b = append(b, ',')
	}
	return append(append(append(b, separatorEscaper.Replace(key)...), '='), separatorEscaper.Replace(value)...)
}

func (b keyBuilder) String() string { return limits.NormalizeKey(string(b)) }
