package pocketid

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
)

// ErrKeyUser means that an administrator has taken the rights of the user whom the API key acts as.
var ErrKeyUser = errors.New(`the user "Static API User", whom the API key acts as, is disabled or is no longer an ` +
	"administrator; sign in to Pocket ID as an administrator and delete that user, who is then made again")

var (
	errKey      = errors.New("this Pocket ID refuses the API key; if that was changed, render, push and run bootstrap")
	errDatabase = errors.New("this Pocket ID cannot reach its database; croft status says whether that is ready")
)

// A refusalError is an answer that is not a success.
type refusalError struct {
	status  int
	Code    string `json:"code"`
	Message string `json:"error"`
}

func (e *refusalError) Error() string {
	return fmt.Sprintf("Pocket ID answers %d: %s", e.status, cmp.Or(e.Message, http.StatusText(e.status)))
}

// explain adds the cause to a refusal that is about the caller. It returns any other error as it is.
func (a API) explain(ctx context.Context, err error) error {
	refusal, refused := errors.AsType[*refusalError](err)
	switch {
	case !refused:
		return err
	case refusal.Code == "user_disabled" || refusal.Code == "forbidden":
		return fmt.Errorf("%w: %w", err, ErrKeyUser)
	case refusal.status == http.StatusUnauthorized:
		return a.whyUnauthorized(ctx)
	}
	return err
}

// whyUnauthorized tells a wrong key from a database that is down. Pocket ID answers 401 to both, and its health check
// passes. The setup page needs the database and no key.
func (a API) whyUnauthorized(ctx context.Context) error {
	err := a.send(ctx, http.MethodGet, "/signup/setup", nil, nil)
	refusal, refused := errors.AsType[*refusalError](err)
	switch {
	case err == nil, refused && refusal.status == http.StatusNotFound:
		return errKey
	case refused && refusal.status >= http.StatusInternalServerError:
		return errDatabase
	}
	return fmt.Errorf("the API key is wrong or the database is down, and asking which has failed: %w", err)
}
