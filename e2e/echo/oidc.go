package main

import (
	"encoding/json"
	"io"
	"net/http"
	"os"

	"golang.org/x/oauth2"
)

var verifier = oauth2.GenerateVerifier()

type discovery struct {
	Authorize string `json:"authorization_endpoint"`
	Token     string `json:"token_endpoint"`
	UserInfo  string `json:"userinfo_endpoint"`
}

// discover uses the default client, as an app would, so it works only if the issuer resolves and is trusted.
func discover() (config oauth2.Config, userInfo string, err error) {
	response, err := http.Get(os.Getenv("ISSUER") + "/.well-known/openid-configuration")
	if err != nil {
		return config, "", err
	}
	defer response.Body.Close()
	var d discovery
	err = json.NewDecoder(response.Body).Decode(&d)
	return oauth2.Config{
		ClientID: os.Getenv("CLIENT_ID"), ClientSecret: os.Getenv("CLIENT_SECRET"),
		Endpoint:    oauth2.Endpoint{AuthURL: d.Authorize, TokenURL: d.Token},
		RedirectURL: os.Getenv("URL") + "/oidc/callback",
		Scopes:      []string{"openid", "email", "groups"},
	}, d.UserInfo, err
}

func startSignIn(w http.ResponseWriter, r *http.Request) {
	config, _, err := discover()
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	var options []oauth2.AuthCodeOption
	if !r.URL.Query().Has("no-pkce") {
		options = append(options, oauth2.S256ChallengeOption(verifier))
	}
	http.Redirect(w, r, config.AuthCodeURL("state", options...), http.StatusFound)
}

// finishSignIn answers with the provider's claims about the user.
func finishSignIn(w http.ResponseWriter, r *http.Request) {
	if refusal := r.FormValue("error_description"); refusal != "" {
		http.Error(w, refusal, http.StatusBadRequest)
		return
	}
	if err := writeClaims(w, r); err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
	}
}

func writeClaims(w io.Writer, r *http.Request) error {
	config, userInfo, err := discover()
	if err != nil {
		return err
	}
	token, err := config.Exchange(r.Context(), r.FormValue("code"), oauth2.VerifierOption(verifier))
	if err != nil {
		return err
	}
	response, err := config.Client(r.Context(), token).Get(userInfo)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, err = io.Copy(w, response.Body)
	return err
}
