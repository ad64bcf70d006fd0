package config

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/tollboard/tollboard/internal/auth"
	"github.com/tollboard/tollboard/internal/truncation"
)

// State records the versions of the file loaded so far, which determine what the
// next one may change. A value is immutable, and the zero State precedes the first load.
type State struct {
	// Tokens are the tokens to install.
	Tokens []auth.Token
	// Deferred describes the changes to tokens that need SIGHUP, if there are any.
	Deferred error

	// baseline is the latest file that was not a prefix of its predecessor.
	baseline     *File
	restrictions auth.Restrictions
}

// LoadExplicitly returns the state after a start or a SIGHUP, which may loosen
// restrictions. It rejects a file that has lost its tokens section.
func (s State) LoadExplicitly(file *File) (State, error) {
	if len(s.Tokens) > 0 && file.Tokens == nil {
		return s, errTokensMissing
	}
	next := State{baseline: file}
	next.Tokens, _, next.restrictions = next.restrictions.Enforce(file.Tokens)
	return next, nil
}

var errTokensMissing = errors.New(`tokens: the section is missing or has no value, so the file may be truncated; to revoke every token, write "tokens: []"`)

// LoadAutomatically returns the state after a change that no signal confirmed.
// It rejects a file that appears truncated. Tokens keep any restriction that the
// file removes or loosens, and the rest of such a file applies, so that a
// revocation is not delayed.
func (s State) LoadAutomatically(file *File) (State, error) {
	if len(s.Tokens) > 0 && file.Tokens == nil {
		return s, errTokensMissing
	}
	if err := checkCompleteness(s.baseline, file); err != nil {
		return s, err
	}
	next := State{baseline: file}
	if truncation.IsPrefix(s.baseline.text, file.text) {
		next.baseline = s.baseline
	}
	var loosenedNames []string
	next.Tokens, loosenedNames, next.restrictions = s.restrictions.Enforce(file.Tokens)
	if len(loosenedNames) > 0 {
		next.Deferred = fmt.Errorf("tokens %q: an automatic reload does not remove or loosen leaderboards or policies; send SIGHUP or restart to apply that", loosenedNames)
	}
	return next, nil
}

// checkCompleteness returns an error if next appears to be a truncated file.
func checkCompleteness(previous, next *File) error {
	if err := truncation.CheckEndMarker(previous.text, next.text); err != nil || next.isTerminated {
		return err
	}
	var missingSection string
	switch {
	case len(previous.Policies) > 0 && next.Policies == nil:
		missingSection = "policies"
	case len(previous.Gateways) > 0 && next.Gateways == nil:
		missingSection = "gateways"
	case len(previous.Leaderboards) > 0 && next.Leaderboards == nil:
		missingSection = "leaderboards"
	}
	if missingSection != "" {
		return truncation.NewError("the section " + missingSection + " is missing or has no value")
	}
	if truncation.IsPrefix(previous.text, next.text) && !removesOnlyTrailingTokens(previous, next) {
		return truncation.NewError("it is the previous version without its end")
	}
	return nil
}

// removesOnlyTrailingTokens reports whether next defines the same as previous,
// except for whole entries at the end of tokens. Revoking the last token is such
// an edit, and is indistinguishable from a truncation.
func removesOnlyTrailingTokens(previous, next *File) bool {
	expected := *previous
	expected.text, expected.isTerminated = next.text, next.isTerminated
	expected.Tokens = previous.Tokens[:min(len(previous.Tokens), len(next.Tokens))]
	return reflect.DeepEqual(&expected, next)
}
