package leaderboard

import "github.com/tollboard/tollboard/internal/apierror"

// Errors that a [Service] returns, for use with [errors.Is]. Unless its comment
// says otherwise, an error means that nothing was changed. Calls may also fail
// with store.ErrUnavailable, store.ErrMemoryFull or store.ErrDiskFull.
var (
	// ErrInvalidRequest is returned for an invalid argument. The message names the field.
	ErrInvalidRequest = apierror.ErrInvalidRequest

	// ErrBoardNotFound is returned when no board has the given name.
	ErrBoardNotFound = apierror.New(apierror.NotFound, "board_not_found", "leaderboard not found")
	// ErrPeriodNotFound is returned for a period that has not started or is past retention.
	ErrPeriodNotFound = apierror.New(apierror.NotFound, "period_not_found", "period not found")
	// ErrScoreNotFound is returned when the player has no score in the period.
	ErrScoreNotFound = apierror.New(apierror.NotFound, "score_not_found", "score not found")

	// ErrPlayerBanned is returned for a post by a banned player.
	ErrPlayerBanned = apierror.New(apierror.Forbidden, "player_banned", "player is banned")
	// ErrPeriodClosed is returned when [Post.Period] names a period that is not open.
	ErrPeriodClosed = apierror.New(apierror.Conflict, "period_closed", "period is not open")
	// ErrRequestIDReused is returned when [Post.RequestID] was used for a different
	// post, or for a post whose player has since been erased.
	ErrRequestIDReused = apierror.New(apierror.Conflict, "request_id_reused", "request_id was already used")

	// ErrIncompatibleDefinition is returned for a definition that would reorder or delete stored scores.
	ErrIncompatibleDefinition = apierror.New(apierror.Conflict, "incompatible_definition", "definition is incompatible with stored scores")
	// ErrSeasonsDisabled is returned by [Service.StartSeason] for a board without [Season] periods.
	ErrSeasonsDisabled = apierror.New(apierror.Conflict, "seasons_disabled", "leaderboard has no seasons")
	// ErrSeasonMismatch is returned by [Service.StartSeason] when closing is not the current season.
	ErrSeasonMismatch = apierror.New(apierror.Conflict, "season_mismatch", "season is not the current one")
	// ErrBoardChanged is returned when a board is deleted during an export, or
	// redefined before an import has stored any row.
	ErrBoardChanged = apierror.New(apierror.Conflict, "board_changed", "leaderboard changed during the operation")

	// ErrRevisionConflict is returned when concurrent changes to a board invalidate
	// every attempt of a call. The call may be partly applied, and can be retried.
	ErrRevisionConflict = apierror.New(apierror.Unavailable, "revision_conflict", "leaderboard revision conflict")
	// ErrImportInterrupted is returned when an import fails after it has stored
	// some rows. The import can be repeated.
	ErrImportInterrupted = apierror.New(apierror.Unavailable, "import_interrupted", "import was interrupted")
)
