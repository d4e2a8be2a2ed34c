package compose

import (
	"regexp"
	"slices"
	"strings"
)

const (
	// A name with one of aboutPassword after the password says something about it.
	aboutPassword = "FILE FILES PATH DIR URL URI ENDPOINT ID NAME HEADER LENGTH LEN SIZE TTL TIMEOUT LIFETIME " +
		"AGE EXPIRY EXPIRE EXPIRES EXPIRATION DURATION VALIDITY INTERVAL ROUNDS ITERATIONS ALGORITHM ALGO TYPE " +
		"METHOD MODE POLICY ENABLED DISABLED REQUIRED RESET LOGIN AUTH FIELD ATTRIBUTE PREFIX PROVIDER BACKEND " +
		"STORE LIMIT COMPLEXITY ISSUER AUDIENCE COMMAND CMD HOST PORT USER USERNAME EMAIL STRENGTH STORAGE " +
		"SOURCE FORMAT ENCODING SCHEME STRATEGY DRIVER ENGINE MANAGER LEVEL SCOPE SCOPES COST ROTATION LOCATION"
	// A name with one of notPassword anywhere holds a switch, or what is no secret.
	notPassword = "ENABLE DISABLE ALLOW USE SHOW HIDE REQUIRE MIN MAX PUBLIC PUB PUBLISHABLE"
	// KEY after one of notBeforeKey is no secret, and after one of doubtfulBeforeKey it may be one.
	notBeforeKey      = "SORT CACHE PREFIX PRIMARY FOREIGN SITE ROUTING PARTITION HOT GROUP CLAIM"
	doubtfulBeforeKey = "HOST SSL TLS USER"
)

var (
	passwordWord = regexp.MustCompile(`(PASSWORDS?|PASSWD|PASSPHRASE|PASS|PW|PWD|SECRET|TOKEN)$|` +
		`(API|SECRET|ACCESS|AUTH|PRIVATE|ENCRYPTION|APP|MASTER|SIGNING|LICENSE|SESSION|JWT)KEY$|` +
		`^(SALT|PEPPER|CREDENTIALS?|PSK|MASTERAUTH)$`)
	otherWord    = regexp.MustCompile(`(BY|COM|OVER|SUR|LOW|HIGH|MULTI|TWO)PASS$|^OLDPWD$`)
	doubtfulWord = regexp.MustCompile(`(AUTH|JWT|KEYS?|TOKENS|SECRETS)$|^(PIN|CLAIM)$`)

	switchValue = regexp.MustCompile(`^(?i:true|false|yes|no|on|off|null|none|nil|0|1|~)$`)
	pathValue   = regexp.MustCompile(`^(file:/*)?(\.{1,2}|/(run|etc|var|opt|srv|usr|home|` +
		`app|data|config|certs?|keys?|ssl|secrets?|mnt|root|tmp))/|` +
		`^[\w./-]+\.(pem|key|crt|json|txt)$|^https?://[^@]*$`)
	userAndPassword = regexp.MustCompile(`^[^\s:/|@][^\s:/|]*[:/|]([^\s/]\S*)$`)
)

// isPasswordKey reports whether a name says that its value is a password, a key or a token.
func isPasswordKey(key string) bool {
	words := wordsOf(key)
	if hasWord(notPassword, words...) || key == "PWD" {
		return false
	}
	for i, word := range slices.Backward(words) {
		previous := words[max(0, i-1)]
		isKey := hasWord("KEY KEYS", word) && i > 0 && !hasWord(notBeforeKey+" "+doubtfulBeforeKey, previous)
		isRedisPassword := word == "AUTH" && i == len(words)-1 && hasWord("REDIS VALKEY", previous)
		if isKey || isRedisPassword || isPasswordWord(word) || key == "KEY" {
			return true
		}
		// In SERVICE_PASSWORD_ADMIN_USER, what follows says whose it is.
		if hasWord(aboutPassword, word) && !strings.HasPrefix(key, "SERVICE_PASSWORD") {
			return false
		}
	}
	return false
}

func isPasswordWord(word string) bool {
	return passwordWord.MatchString(word) && !otherWord.MatchString(word)
}

// isDoubtfulKey reports whether a name leaves it to the value to say whether that is a password.
func isDoubtfulKey(key string) bool {
	words, last := wordsOf(key), lastWord(key)
	if isPasswordWord(last) {
		return key != "PWD"
	}
	isWhose := last == "USER" && hasWord("PASSWORD", words...)
	return (isWhose || doubtfulWord.MatchString(last)) && !hasWord(notBeforeKey+" PUBLIC PUB PUBLISHABLE", words...)
}

// isLoginKey reports whether a name may be that of a user and a password together.
func isLoginKey(key string) bool { return hasWord("AUTH USERS BASIC LOGIN ACCOUNTS", lastWord(key)) }

// isPassword reports whether all of a value is one.
func isPassword(key, value string) bool {
	if value == "" || switchValue.MatchString(value) || pathValue.MatchString(value) {
		return false
	}
	last := lastWord(key)
	leavesNoDoubt := isPasswordWord(last) && strings.Contains(last, "PASS")
	isShortNumber := len(value) < 8 && strings.Trim(value, "0123456789") == ""
	switch {
	case leavesNoDoubt:
		return true
	case isPasswordKey(key):
		return !isShortNumber || last == "SECRET"
	case isLoginKey(key) && userAndPassword.MatchString(value):
		return false
	}
	return isDoubtfulKey(key) && looksRandom(value)
}

// passwordStart returns where the password starts in a key's value, which may have a user before it.
func passwordStart(key, value string) (int, bool) {
	if isPassword(key, value) {
		return 0, true
	}
	match := userAndPassword.FindStringSubmatchIndex(value)
	if match == nil || !isLoginKey(key) || pathValue.MatchString(value) {
		return 0, false
	}
	start := match[2]
	return start, hasWord("AUTH", wordsOf(key)...) || looksRandom(value[start:])
}

// looksRandom reports whether a value is unlike a setting, such as "oauth2" or "HS256".
func looksRandom(value string) bool {
	hasLower, hasUpper := value != strings.ToUpper(value), value != strings.ToLower(value)
	hasDigit := strings.ContainsAny(value, "0123456789") || strings.HasSuffix(value, "=")
	isOneWord := !strings.ContainsAny(value, " \t\n") && !strings.Contains(value, "://")
	isVaried := hasLower && hasUpper && len(value) >= 6 || (hasLower || hasUpper) && len(value) >= 8
	return isOneWord && hasDigit && isVaried
}

// isExternalKey reports whether a name is that of a password which another system gives out.
func isExternalKey(key string) bool {
	const systems = "SMTP MAIL EMAIL MAILER IMAP LDAP OIDC OAUTH OAUTH2 OPENID SSO SAML CLIENT AWS S3 AZURE " +
		"GOOGLE GITHUB GITLAB DISCORD SLACK TELEGRAM TWILIO STRIPE OPENAI ANTHROPIC CLOUDFLARE LICENSE VPN " +
		"OPENVPN WIREGUARD TUNNEL CAPTCHA RECAPTCHA HCAPTCHA TURNSTILE MAILGUN SENDGRID BOT WEBHOOK APIKEY"
	words := wordsOf(key)
	return hasWord(systems, words...) || hasWord("API", words...) && hasWord("KEY TOKEN", words...)
}

// isOwnKey reports whether a name is that of a key which an app signs or encrypts with, and which may be anything.
func isOwnKey(key string) bool {
	words := wordsOf(key)
	signsOrEncrypts := hasWord("SECRET SALT PEPPER JWT ENCRYPTION SESSION COOKIE SIGNING MASTER", words...)
	return signsOrEncrypts && !hasWord("ACCESS", words...) || strings.HasSuffix(key, "APP_KEY")
}

// isStoreKey reports whether a name is that of the login to a database, a cache, a queue or the like.
func isStoreKey(key string) bool {
	const stores = "REDIS VALKEY CACHE MYSQL MARIADB MONGO MONGODB AMQP RABBIT RABBITMQ BROKER QUEUE MQTT NATS S3 " +
		"AWS MINIO SEARCH MEILI MEILISEARCH ELASTIC ELASTICSEARCH TYPESENSE QDRANT CLICKHOUSE INFLUXDB COUCHDB"
	key = inCapitals(key)
	return hasWord(stores, wordsOf(key)...) || storeKey.MatchString(key) || aboutDatabase.MatchString(key)
}
