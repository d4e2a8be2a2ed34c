package programs

import (
	"cmp"
	"strings"
)

// The releases of oauth2-proxy whose options are listed here.
var oauth2ProxyOldest, oauth2ProxyNewest = []int{7, 0}, []int{7, 15}

// oauth2ProxyOptions lists the flags. The key in the config file, and in upper case the variable, is the flag's name
// with underscores unless it follows an equals sign.
const oauth2ProxyOptions = `
acr-values allow-query-semicolons allowed-group=allowed_groups allowed-role=allowed_roles api-route=api_routes
approval-prompt auth-logging auth-logging-format auth-request-response-mode authenticated-emails-file
azure-graph-group-field azure-tenant backend-logout-url banner basic-auth-password bearer-token-login-fallback
bitbucket-repository bitbucket-team client-id client-secret client-secret-file code-challenge-method cookie-csrf-expire
cookie-csrf-per-request cookie-csrf-per-request-limit cookie-csrf-samesite cookie-domain=cookie_domains cookie-expire
cookie-httponly cookie-name cookie-path cookie-refresh cookie-samesite cookie-secret cookie-secret-file cookie-secure
custom-sign-in-logo custom-templates-dir disable-keep-alives display-htpasswd-form email-domain=email_domains
encode-state entra-id-allowed-tenant=entra_id_allowed_tenants entra-id-federated-token-auth errors-to-info-log
exclude-logging-path=exclude_logging_paths extra-jwt-issuers flush-interval footer force-code-challenge-method
force-https force-json-errors gcp-healthchecks github-org github-repo github-team github-token github-user=github_users
gitlab-group=gitlab_groups gitlab-project=gitlab_projects google-admin-api-user-scope google-admin-email
google-group=google_groups google-service-account-json google-target-principal
google-use-application-default-credentials google-use-organization-id htpasswd-file
htpasswd-user-group=htpasswd_user_groups http-address https-address insecure-oidc-allow-unverified-email
insecure-oidc-skip-issuer-verification insecure-oidc-skip-nonce jwt-key jwt-key-file keycloak-group=keycloak_groups
logging-compress logging-filename logging-local-time logging-max-age logging-max-backups logging-max-size login-url
metrics-address metrics-secure-address metrics-tls-cert-file metrics-tls-key-file
oidc-audience-claim=oidc_audience_claims oidc-email-claim oidc-enabled-signing-alg=oidc_enabled_signing_algs
oidc-extra-audience=oidc_extra_audiences oidc-groups-claim oidc-issuer-url oidc-jwks-url
oidc-public-key-file=oidc_public_key_files pass-access-token pass-authorization-header pass-basic-auth pass-host-header
pass-user-headers ping-path ping-user-agent prefer-email-to-user profile-url prompt provider
provider-ca-file=provider_ca_files provider-display-name proxy-prefix proxy-websockets pubjwk-url ready-path
real-client-ip-header redeem-url redirect-url redis-ca-path redis-cluster-connection-urls redis-connection-idle-timeout
redis-connection-url redis-insecure-skip-tls-verify redis-password redis-sentinel-connection-urls
redis-sentinel-master-name redis-sentinel-password redis-use-cluster redis-use-sentinel redis-username
relative-redirect-url request-id-header request-logging request-logging-format resource reverse-proxy scope
session-cookie-minimal session-store-type set-authorization-header set-basic-auth set-xauthrequest show-debug-on-error
signature-key silence-ping-logging skip-auth-preflight skip-auth-regex skip-auth-route=skip_auth_routes
skip-auth-strip-headers skip-claims-from-profile-url skip-jwt-bearer-tokens skip-oidc-discovery skip-provider-button
ssl-insecure-skip-verify ssl-upstream-insecure-skip-verify standard-logging standard-logging-format tls-cert-file
tls-cipher-suite=tls_cipher_suites tls-key-file tls-min-version trusted-ip=trusted_ips
trusted-proxy-ip=trusted_proxy_ips upstream=upstreams upstream-timeout use-system-trust-store user-id-claim validate-url
whitelist-domain=whitelist_domains`

// oauth2ProxyKeys maps each flag to its key, and oauth2ProxyFlags each key to its flag.
var oauth2ProxyKeys, oauth2ProxyFlags = func() (keys, flags map[string]string) {
	// These flags have no key, and these keys are older spellings.
	keys = map[string]string{
		"config": "", "alpha-config": "", "config-test": "", "convert-config-to-alpha": "", "version": "", "help": "",
	}
	flags = map[string]string{"google_group": "google-group", "show-debug-on-error": "show-debug-on-error"}
	for option := range strings.FieldsSeq(oauth2ProxyOptions) {
		flag, key, _ := strings.Cut(option, "=")
		key = cmp.Or(key, strings.ReplaceAll(flag, "-", "_"))
		keys[flag], flags[key] = key, flag
	}
	return keys, flags
}()
