package httpapi

import (
	"cmp"
	"encoding/json/jsontext"
	"net/http"

	"github.com/tollboard/tollboard/leaderboard"
)

func (a boardAPI) getAccount(x *exchange) error {
	account, err := a.boards.GetAccount(x.ctx, x.getPathParam("player"))
	if err == nil && account == (leaderboard.Account{}) {
		err = errAccountNotFound.Errorf("player %q has neither a profile nor a ban", x.getPathParam("player"))
	}
	return x.sendAccount(account, err)
}

// updateAccount changes only the fields that are sent, so that a new display
// name cannot remove a ban.
func (a boardAPI) updateAccount(x *exchange) error {
	if err := x.caller.RequireUnrestricted(); err != nil { // Every board shows the profile.
		return err
	}
	var body struct {
		Profile jsontext.Value `json:"profile"`
		Banned  *bool          `json:"banned"`
	}
	if err := x.decodeBody(&body); err != nil {
		return err
	}
	player := x.getPathParam("player")
	if body.Profile != nil {
		if err := a.boards.SetProfile(x.ctx, player, string(body.Profile)); err != nil {
			return err
		}
	}
	if body.Banned != nil {
		setBan := a.boards.UnbanPlayer
		if *body.Banned {
			setBan = a.boards.BanPlayer
		}
		if err := setBan(x.ctx, player); err != nil {
			return err
		}
	}
	return x.sendAccount(a.boards.GetAccount(x.ctx, player))
}

func (x *exchange) sendAccount(account leaderboard.Account, err error) error {
	if err != nil {
		return err
	}
	b := append(append(x.getBuffer(), `{"profile":`...), cmp.Or(account.Profile, "null")...)
	return x.sendJSON(http.StatusOK, append(appendBool(b, `,"banned":`, account.Banned), '}'))
}

func (a boardAPI) erasePlayer(x *exchange) error {
	if err := x.caller.RequireUnrestricted(); err != nil {
		return err
	}
	return x.sendNoContent(a.boards.ErasePlayer(x.ctx, x.getPathParam("player")))
}
