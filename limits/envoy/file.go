package envoy

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	rls "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
)

// Rules holds the parsed rule files of a directory, by domain.
type Rules struct {
	domains map[string][]descriptor
	files   map[string]ruleFile // by path
}

type ruleFile struct {
	Domain      rawScalar    `yaml:"domain"`
	Descriptors []descriptor `yaml:"descriptors"`

	text []byte
}

type descriptor struct {
	Key            rawScalar    `yaml:"key"`
	Value          rawScalar    `yaml:"value"`
	RateLimit      *rateLimit   `yaml:"rate_limit"`
	Descriptors    []descriptor `yaml:"descriptors"`
	ShadowMode     yamlBool     `yaml:"shadow_mode"`
	ShareThreshold yamlBool     `yaml:"share_threshold"`
	// These two are ignored, because metrics never contain client values.
	DetailedMetric yamlBool `yaml:"detailed_metric"`
	ValueToMetric  yamlBool `yaml:"value_to_metric"`
}

type rateLimit struct {
	RequestsPerUnit *uint32   `yaml:"requests_per_unit"`
	Unit            string    `yaml:"unit"`
	UnitMultiplier  uint32    `yaml:"unit_multiplier"`
	Unlimited       yamlBool  `yaml:"unlimited"`
	Name            rawScalar `yaml:"name"`
	Replaces        []struct {
		Name rawScalar `yaml:"name"`
	} `yaml:"replaces"`
}

func (r *rateLimit) getRequestCount() uint32 {
	if r.RequestsPerUnit == nil {
		return 0
	}
	return *r.RequestsPerUnit
}

func (r *rateLimit) parseUnit() unit {
	return unit(rls.RateLimitResponse_RateLimit_Unit_value[strings.ToUpper(r.Unit)])
}

// rawScalar is the source text of a YAML scalar, so that 007 or 1.10 is matched as that
// text.
type rawScalar string

func (l *rawScalar) UnmarshalYAML(node ast.Node) error {
	if tagged, ok := node.(*ast.TagNode); ok {
		node = tagged.Value
	}
	if _, ok := node.(ast.ScalarNode); !ok {
		return fmt.Errorf("line %d: must be a scalar", node.GetToken().Position.Line)
	}
	if block, ok := node.(*ast.LiteralNode); ok {
		node = block.Value
	}
	*l = rawScalar(node.GetToken().Value)
	return nil
}

// yamlBool is a boolean of YAML 1.1, the version that rule files use.
type yamlBool bool

func (f *yamlBool) UnmarshalYAML(node ast.Node) error {
	text := strings.ToLower(node.GetToken().Value)
	*f = yamlBool(slices.Contains([]string{"true", "yes", "on", "y"}, text))
	if !bool(*f) && !slices.Contains([]string{"false", "no", "off", "n"}, text) {
		return fmt.Errorf("line %d: must be true or false, got %.40q", node.GetToken().Position.Line, text)
	}
	return nil
}

// LoadRules parses and validates the .yaml and .yml files in dir. If dir is "", it
// returns no rules.
func LoadRules(dir string) (*Rules, error) {
	rules := &Rules{domains: map[string][]descriptor{}, files: map[string]ruleFile{}}
	if dir == "" {
		return rules, nil
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		extension := strings.ToLower(filepath.Ext(entry.Name()))
		if strings.HasPrefix(entry.Name(), ".") || extension != ".yaml" && extension != ".yml" {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		if err := rules.addFile(path, text); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	if len(rules.domains) == 0 {
		return nil, fmt.Errorf("%s: directory contains no .yaml or .yml file", dir)
	}
	return rules, nil
}

func (r *Rules) addFile(path string, text []byte) error {
	var file ruleFile
	// A field may replace one that "<<" has merged in.
	err := yaml.UnmarshalWithOptions(bytes.TrimPrefix(text, []byte("\uFEFF")), &file, yaml.DisallowUnknownField(), yaml.AllowDuplicateMapKey())
	if located, ok := errors.AsType[yaml.Error](err); ok && located.GetToken() != nil {
		return fmt.Errorf("line %d: %s", located.GetToken().Position.Line, located.GetMessage())
	}
	domain := string(file.Domain)
	_, isDuplicate := r.domains[domain]
	switch {
	case err != nil:
		return err
	case domain == "":
		return errors.New("domain: is required")
	case isDuplicate:
		return fmt.Errorf("domain: another file already defines %q", domain)
	}
	file.text = text
	r.domains[domain], r.files[path] = file.Descriptors, file
	return validateDescriptors(domain, file.Descriptors)
}

func validateDescriptors(parent string, siblings []descriptor) error {
	seen := map[[2]rawScalar]bool{}
	for _, d := range siblings {
		path, id := d.buildPath(parent), [2]rawScalar{d.Key, d.Value}
		if seen[id] {
			return fmt.Errorf("%s: is defined twice", path)
		}
		seen[id] = true
		if err := d.validateFields(); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		if err := validateDescriptors(path, d.Descriptors); err != nil {
			return err
		}
	}
	return nil
}

// buildPath names a rule as envoyproxy/ratelimit's statistics do: domain.key_value.key.
func (d *descriptor) buildPath(parent string) string {
	if d.Value == "" {
		return fmt.Sprintf("%s.%s", parent, d.Key)
	}
	return fmt.Sprintf("%s.%s_%s", parent, d.Key, d.Value)
}

func (d *descriptor) isPattern() bool { return strings.Contains(string(d.Value), "*") }

func (d *descriptor) validateFields() error {
	limit := d.RateLimit
	switch {
	case d.Key == "":
		return errors.New("key: is required")
	case bool(d.ShareThreshold) && !d.isPattern():
		return errors.New("share_threshold: requires a value with a *")
	case limit == nil:
		return nil
	case bool(limit.Unlimited) && limit.parseUnit() != 0:
		return errors.New("rate_limit: unit and unlimited are mutually exclusive")
	}
	for _, replaced := range limit.Replaces {
		if replaced.Name == "" || replaced.Name == limit.Name {
			return fmt.Errorf("rate_limit.replaces: must name other rules, got %.80q", replaced.Name)
		}
	}
	if limit.Unlimited {
		return nil
	}
	if _, err := limit.calculateWindow(); err != nil {
		return fmt.Errorf("rate_limit.%w", err)
	}
	return nil
}
