package leaderboard

import (
	"encoding/json/jsontext"
	"regexp"
	"strings"

	"github.com/tollboard/tollboard/internal/calendar"
	"github.com/tollboard/tollboard/internal/validation"
)

// Size limits in bytes, as the validate tags of [Post] and [Account] declare them.
const (
	MaxPlayerSize    = 512
	MaxRequestIDSize = 512
	MaxMetadataSize  = 2048
	MaxProfileSize   = 2048
)

// scoreBatch and friendsRequest declare the constraints on slice arguments.
type (
	scoreBatch struct {
		Scores []Post `validate:"min=1,max=1000"`
	}
	friendsRequest struct {
		Players []string `validate:"max=1000"`
	}
)

// Hot paths test these rules, and use reflection only to build an error.
var (
	playerRule    = validation.DeriveRule[Post]("Player")
	metadataRule  = validation.DeriveRule[Post]("Metadata")
	requestIDRule = validation.DeriveRule[Post]("RequestID")
	limitRule     = validation.DeriveRule[Query]("Limit")
	offsetRule    = validation.DeriveRule[Query]("Offset")
	batchRule     = validation.DeriveRule[scoreBatch]("Scores")
	friendsRule   = validation.DeriveRule[friendsRequest]("Players")
)

func init() {
	validation.RegisterStringTag("board_name", "letters, digits and _ . : @ -, starting with a letter, a digit or _",
		regexp.MustCompile(`^[\pL\pN_][\pL\pM\pN_.:@-]*$`).MatchString)
	validation.RegisterStringTag("column_name", "letters, digits, _ and -, starting with a letter",
		regexp.MustCompile(`^\pL[\pL\pM\pN_-]*$`).MatchString)
	validation.RegisterStringTag("board_timezone", "an IANA time zone such as Asia/Tokyo", func(name string) bool {
		_, err := calendar.LoadZone(name)
		return err == nil
	})
	validation.RegisterStringTag("profile_object", `an object, such as {"name":"Amy"}`, func(compacted string) bool {
		return strings.HasPrefix(compacted, "{")
	})
}

// ValidateName returns [ErrInvalidRequest] unless name is a valid board name.
func ValidateName(name string) error {
	return validation.ValidateValue("name", name, "max=128,board_name")
}

func validatePlayer(player string) error {
	if playerRule.AcceptsString(player) {
		return nil
	}
	return validation.ValidateStruct(Post{Player: player})
}

// validateAndNormalize compacts the metadata, and checks the constraints that do not depend on the board.
func (p *Post) validateAndNormalize() (err error) {
	if p.Metadata, err = compactJSON("metadata", p.Metadata); err != nil {
		return err
	}
	if playerRule.AcceptsString(p.Player) && metadataRule.AcceptsString(p.Metadata) && requestIDRule.AcceptsString(p.RequestID) {
		return nil
	}
	return validation.ValidateStruct(*p)
}

// compactJSON validates a JSON document and removes its whitespace. It returns "" for
// null.
func compactJSON(field, document string) (string, error) {
	if document == "" {
		return "", nil
	}
	// As strict as a request body, so that an export can be imported again.
	compact := jsontext.Value(document)
	switch err := compact.Compact(jsontext.AllowDuplicateNames(false), jsontext.AllowInvalidUTF8(false)); {
	case err != nil:
		return "", ErrInvalidRequest.Errorf("%s: must be JSON in UTF-8: %s", field, strings.TrimPrefix(err.Error(), "jsontext: "))
	case compact.Kind() == 'n':
		return "", nil
	}
	return string(compact), nil
}
