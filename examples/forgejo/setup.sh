#!/bin/sh
# Runs before every start of Forgejo. It fails, and is tried again, until the provider answers.
set -eu

forgejo migrate

# Forgejo makes its first account an administrator, whoever that is. This one takes the place, and nobody knows its
# password.
administrators=$(forgejo admin user list --admin)
if ! echo "$administrators" | grep -q '^[0-9][0-9]*[[:space:]]'; then
	forgejo admin user create --admin --username caretaker --email caretaker@example.invalid \
		--random-password --random-password-length 40 >/dev/null
fi

providers=$(forgejo admin auth list)
id=$(echo "$providers" | awk '$2 == "sso" { print $1 }')
if [ -n "$id" ]; then
	set -- update-oauth --id "$id"
else
	set -- add-oauth
fi

# Forgejo takes the secret only as an argument, so ps on the node shows it while this command runs.
forgejo admin auth "$@" --name sso --provider openidConnect \
	--auto-discover-url "$OIDC_ISSUER/.well-known/openid-configuration" \
	--key "$OIDC_CLIENT_ID" --secret "$OIDC_CLIENT_SECRET" \
	--scopes email --scopes profile --scopes groups \
	--group-claim-name groups --admin-group administrators
