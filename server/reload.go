package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tollboard/tollboard/internal/apierror"
	"github.com/tollboard/tollboard/internal/auth"
	"github.com/tollboard/tollboard/leaderboard"
	"github.com/tollboard/tollboard/limits/envoy"
	"github.com/tollboard/tollboard/server/config"
)

// ruleSet holds the contents of the configuration file and of Envoy's rule files.
type ruleSet struct {
	*config.File
	envoy *envoy.Rules
}

func loadRules(file, envoyDir string) (r ruleSet, err error) {
	if r.File, err = config.Load(file); err != nil {
		return r, err
	}
	r.envoy, err = envoy.LoadRules(envoyDir)
	return r, err
}

// CheckFiles validates a configuration file and a directory of Envoy rule files
// without applying them, and returns the contents of the former. An empty path is skipped.
func CheckFiles(configFile, envoyDirectory string) (*config.File, error) {
	r, err := loadRules(configFile, envoyDirectory)
	return r.File, err
}

// reloadState holds the settings that a reload replaces while requests are served,
// and the sources of reload events.
type reloadState struct {
	keyring       auth.Keyring
	certificate   atomic.Pointer[tls.Certificate]
	legacyHeaders atomic.Bool

	watcher       *config.Watcher
	boardRestores notifier
	reloadFailed  atomic.Bool

	// reloadMutex serializes reloads, and guards the fields below it.
	reloadMutex sync.Mutex
	configState config.State
	applied     ruleSet
	// pendingBoards names the file's boards whose definition an outage has delayed.
	pendingBoards map[string]bool
}

// notifier is a channel with capacity 1 that coalesces notifications.
type notifier chan struct{}

func (t notifier) sendNotification() {
	select {
	case t <- struct{}{}:
	default:
	}
}

// applyTokens installs the file's tokens, at startup or in [Server.Reload].
func (s *Server) applyTokens(r ruleSet) error {
	state, err := s.configState.LoadExplicitly(r.File)
	if err != nil {
		return fmt.Errorf("%s: %w", s.config.ConfigFile, err)
	}
	return s.setConfigState(state)
}

// applyTokensAutomatically is applyTokens for a change that the watcher detected.
// It returns an error, and changes nothing, if any file appears truncated.
func (s *Server) applyTokensAutomatically(r ruleSet) error {
	if err := r.envoy.CheckCompleteness(s.applied.envoy); err != nil {
		return err
	}
	state, err := s.configState.LoadAutomatically(r.File)
	if err != nil {
		return fmt.Errorf("%s: %w", s.config.ConfigFile, err)
	}
	return s.setConfigState(state)
}

func (s *Server) setConfigState(state config.State) error {
	tokens := slices.Clone(state.Tokens)
	if secret := strings.TrimSpace(s.config.Token); secret != "" { // A secret from a file ends in a newline.
		tokens = append(tokens, auth.NewRootToken(secret))
	}
	if err := s.keyring.Replace(tokens...); err != nil {
		return err
	}
	s.configState = state
	return nil
}

// applyRules installs validated rules. Only a board's definition can still be
// rejected, because of the scores that it holds; the other rules then still apply.
func (s *Server) applyRules(ctx context.Context, r ruleSet) error {
	s.applied, s.pendingBoards = r, map[string]bool{}
	s.legacyHeaders.Store(r.LegacyHeaders)
	err := s.api.Gateways.Configure(r.Config)
	err = errors.Join(err, s.envoy.SetRules(r.envoy))
	for name := range r.Leaderboards {
		if boardErr := s.defineBoard(ctx, name); s.pendingBoards[name] {
			s.logger.Warn("a leaderboard will be applied when the store is available", "error", boardErr)
			s.boardRestores.sendNotification()
		} else {
			err = errors.Join(err, boardErr)
		}
	}
	return err
}

// defineBoard stores the file's definition of a board, or marks the board as
// pending if the store is unavailable.
func (s *Server) defineBoard(ctx context.Context, name string) error {
	_, _, err := s.boards.Define(ctx, name, s.applied.Leaderboards[name])
	s.pendingBoards[name] = errors.Is(err, apierror.Unavailable)
	if err != nil {
		return fmt.Errorf("%s: leaderboard %q: %w", s.config.ConfigFile, name, err)
	}
	return nil
}

// restoreBoards defines the file's boards that are pending or that the store
// does not have. It reports false if it must be repeated.
func (s *Server) restoreBoards(ctx context.Context) (isComplete bool) {
	s.reloadMutex.Lock()
	defer s.reloadMutex.Unlock()
	isComplete = true
	for name := range s.applied.Leaderboards {
		_, err := s.boards.GetBoard(ctx, name)
		if s.pendingBoards[name] || errors.Is(err, leaderboard.ErrBoardNotFound) {
			if err = s.defineBoard(ctx, name); err == nil {
				s.logger.Info("applied a leaderboard of the config file again", "leaderboard", name)
			}
		}
		if errors.Is(err, apierror.Unavailable) {
			isComplete = false
		} else if err != nil {
			s.logger.Error("cannot apply a leaderboard of the config file", "error", err)
		}
	}
	return isComplete
}

// watchFiles records the files' contents before they are loaded, so that a change
// during a slow startup is not missed.
func (s *Server) watchFiles() {
	s.watcher = config.NewWatcher(s.config.ConfigFile, s.config.EnvoyConfig, s.config.TLSCert, s.config.TLSKey)
	s.boardRestores = make(notifier, 1)
}

// boardRetryInterval is the delay between attempts to define boards during an outage.
const boardRetryInterval = 500 * time.Millisecond

// handleChanges reloads the files when they change, and restores
// their boards when the store restarts, until ctx ends.
func (s *Server) handleChanges(ctx context.Context) {
	fileChanges := make(notifier, 1)
	go s.watcher.Run(ctx, fileChanges.sendNotification)
	for {
		select {
		case <-ctx.Done():
			return
		case <-fileChanges:
			_ = s.reloadFiles(ctx, s.applyTokensAutomatically) // It logs the result.
		case <-s.boardRestores:
			if !s.restoreBoards(ctx) {
				time.AfterFunc(boardRetryInterval, s.boardRestores.sendNotification)
			}
		}
	}
}

// Reload reads the configuration file, Envoy's rule files and the TLS files again,
// as the tollboard command does on SIGHUP. Unlike the automatic reload after a file
// change, it may loosen the restrictions of tokens. It logs and returns any error;
// whatever was rejected keeps its previous settings.
func (s *Server) Reload(ctx context.Context) error { return s.reloadFiles(ctx, s.applyTokens) }

func (s *Server) reloadFiles(ctx context.Context, applyTokens func(ruleSet) error) error {
	s.reloadMutex.Lock()
	defer s.reloadMutex.Unlock()
	if s.lifetime.Err() != nil {
		return ErrClosed
	}
	err := errors.Join(s.loadCertificate(), s.reloadRules(ctx, applyTokens))
	s.reloadFailed.Store(err != nil)
	if err != nil {
		s.logger.Error("reload failed: the rejected settings keep their previous values", "error", err)
	} else {
		s.logger.Info("reloaded")
	}
	return err
}

func (s *Server) reloadRules(ctx context.Context, applyTokens func(ruleSet) error) error {
	r, err := loadRules(s.config.ConfigFile, s.config.EnvoyConfig)
	if err != nil {
		return err
	}
	if err := applyTokens(r); err != nil {
		return err
	}
	return errors.Join(s.configState.Deferred, s.applyRules(ctx, r))
}
