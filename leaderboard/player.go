package leaderboard

import (
	"context"
	"time"

	"github.com/tollboard/tollboard/internal/validation"
)

// banDelay exceeds the time for which other nodes may accept a banned player's posts.
const banDelay = 5 * time.Second

// Account holds a player's data that is independent of boards.
type Account struct {
	// Profile is a JSON object, such as a display name and an avatar, or empty.
	Profile string `validate:"omitempty,max_bytes=2048,profile_object"`
	Banned  bool
}

// GetAccount returns the zero Account for a player with neither profile nor ban.
func (s *Service) GetAccount(ctx context.Context, player string) (Account, error) {
	if err := validatePlayer(player); err != nil {
		return Account{}, err
	}
	if err := s.bans.Refresh(ctx); err != nil {
		return Account{}, err
	}
	profile, err := s.runCommand(ctx, readCommandScript, profilesKey, "HGET", player)
	return Account{profile.Text, s.isBanned(player)}, err
}

// SetProfile stores a JSON object for a player. Null or "" removes it.
func (s *Service) SetProfile(ctx context.Context, player, profile string) (err error) {
	if err := validatePlayer(player); err != nil {
		return err
	}
	if profile, err = compactJSON("profile", profile); err != nil {
		return err
	}
	switch err = validation.ValidateStruct(Account{Profile: profile}); {
	case err != nil:
	case profile == "":
		_, err = s.runCommand(ctx, deleteCommandScript, profilesKey, "HDEL", player)
	default:
		_, err = s.runCommand(ctx, writeCommandScript, profilesKey, "HSET", player, profile)
	}
	return err
}

// addProfiles fills in the profiles of n entries.
func (s *Service) addProfiles(ctx context.Context, n int, entry func(int) *Entry) error {
	const profilesPerCall = 200 // Bounds one reply to about 400 KiB.
	for start := 0; start < n; start += profilesPerCall {
		end := min(n, start+profilesPerCall)
		args := append(make([]string, 0, 1+end-start), "HMGET")
		for i := start; i < end; i++ {
			args = append(args, entry(i).Player)
		}
		profiles, err := s.runCommand(ctx, readCommandScript, profilesKey, args...)
		if err != nil {
			return err
		}
		for i, profile := range profiles.Items {
			entry(start + i).Profile = profile.Text
		}
	}
	return nil
}

// BanPlayer removes a player from the open periods of all boards, and rejects their posts:
// immediately on this node, and within one second on others.
func (s *Service) BanPlayer(ctx context.Context, player string) error {
	if err := validatePlayer(player); err != nil {
		return err
	}
	if err := s.jobs.Schedule(ctx, s.buildJob(banJob, player, banDelay)); err != nil {
		return err
	}
	if err := s.bans.Put(ctx, computeDigest(player), true, 0); err != nil {
		return err
	}
	return s.enforceBan(ctx, player)
}

// UnbanPlayer allows a player to post again. Scores that the ban removed are not restored.
func (s *Service) UnbanPlayer(ctx context.Context, player string) error {
	if err := validatePlayer(player); err != nil {
		return err
	}
	_, err := s.bans.Delete(ctx, computeDigest(player))
	return err
}

func (s *Service) isBanned(player string) bool {
	if s.bans.Len() == 0 {
		return false
	}
	banned, _ := s.bans.Get(computeDigest(player))
	return banned
}

// enforceBan removes a player from open periods. It rechecks the ban for each board,
// because the player may be unbanned and post a new score during the iteration.
func (s *Service) enforceBan(ctx context.Context, player string) error {
	if err := s.bans.Refresh(ctx); err != nil || !s.isBanned(player) {
		return err
	}
	return s.forEachBoard(ctx, func(ctx context.Context, board string) error {
		return s.withCachedBoard(ctx, board, func(cached *cachedBoard) error {
			if !s.isBanned(player) {
				return nil
			}
			_, err := s.removeFromPeriods(ctx, cached, player, cached.openIDs, cached.openKeys)
			return err
		})
	})
}
