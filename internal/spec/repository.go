package spec

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/prose"
)

// Backup says where snapshots go, and how many are kept.
type Backup struct {
	Endpoint   string               `yaml:"endpoint" form:"url" doc:"The S3 server. Give this and bucket, or repository."`
	Bucket     string               `yaml:"bucket" form:"word" doc:"The bucket."`
	Folder     string               `yaml:"folder" form:"folder" doc:"The folder in the bucket. Unset, the bucket's root."`
	Region     string               `yaml:"region" form:"word" doc:"The bucket's region. Unset, restic asks the server."`
	Repository plan.Text            `yaml:"repository" refs:"secrets" doc:"Instead of endpoint, bucket and folder, any location that restic takes. A cluster can use s3:, rest:, b2:, azure: and swift:."`
	KeyID      plan.Text            `yaml:"keyID" refs:"credential" doc:"The access key's id. For rest: it is the user, and for azure: the account."`
	Key        plan.Text            `yaml:"key" refs:"credential" doc:"The access key. For rest: it is the password, and for sftp: a private key or a password."`
	Env        map[string]plan.Text `yaml:"env" names:"capitals" refs:"secrets" doc:"Further variables by which restic reaches the storage, such as OS_AUTH_URL."`
	Keep       Keep                 `yaml:"keep" doc:"How many snapshots of each age are kept."`
}

// A storageKind is what croft knows of one of restic's backends.
type storageKind struct {
	example string
	// address fits what follows the backend's name, with a digit in place of each secret.
	address *regexp.Regexp
	// keyID and key are the variables that those keys of croft.yaml set, if the backend has such a pair.
	keyID, key string
}

var storageKinds = map[string]storageKind{
	"local":  {example: "/mnt/usb/backups", address: whole(`.+`)},
	"sftp":   {example: "sftp:user@host:/folder", address: whole(`//[^/]+/.+|[^/]+:.+`), key: plan.SSHKeyVariable},
	"rclone": {example: "rclone:remote:folder", address: whole(`.+`)},
	"gs":     {example: "gs:bucket:/folder", address: whole(`[^:/\s]+:.*`)},
	"swift":  {example: "swift:container:/folder", address: whole(`[^:/\s]+:/.*`)},
	"s3": {
		example: "s3:https://host/bucket/folder", address: whole(`(?:https?://|//)?` + hostPattern + `/[^/\s].*`),
		keyID: "AWS_ACCESS_KEY_ID", key: "AWS_SECRET_ACCESS_KEY",
	},
	"rest": {
		example: "rest:https://host/folder",
		address: whole(`https?://(?:\S*@)?` + hostPattern + `(?:/\S*)?|http\+unix:///\S+`),
		keyID:   "RESTIC_REST_USERNAME", key: "RESTIC_REST_PASSWORD",
	},
	"b2": {
		example: "b2:bucket:folder", address: whole(`[A-Za-z0-9-]+(?::.*)?`),
		keyID: "B2_ACCOUNT_ID", key: "B2_ACCOUNT_KEY",
	},
	"azure": {
		example: "azure:container:/folder", address: whole(`[^:/\s]+:.*`),
		keyID: "AZURE_ACCOUNT_NAME", key: "AZURE_ACCOUNT_KEY",
	},
}

const regionVariable = "AWS_DEFAULT_REGION"

var (
	// storagePrefixes start the variables that restic's backends read. Any other could redirect croft's own settings.
	storagePrefixes = []string{
		"AWS_", "AZURE_", "B2_", "GOOGLE_", "OS_", "RCLONE_", "RESTIC_AWS_", "RESTIC_REST_", "ST_",
	}
	credentialVariable = regexp.MustCompile(`_(?:KEY|PASS|PASSWORD|SAS|SECRET|TOKEN)$`)
	// urlLogin finds the user and the password in a URL. A password that is written out may hold "/" and "@".
	urlLogin = regexp.MustCompile(`^([a-z0-9]+:(?:https?:)?//)([^/:@]*):(.*)@`)
	// portAndPath fits what urlLogin takes for a password when the "@" is in the path.
	portAndPath = regexp.MustCompile(`^[0-9]+/`)
	// inlineCredential finds one that is written out in an rclone connection string.
	inlineCredential = regexp.MustCompile(`,\w*(?:key|pass|password|secret|token)=[^(]`)
)

// ResticRepository returns the repository that the keys describe together.
func (b *Backup) ResticRepository() plan.BackupRepository {
	repository := plan.BackupRepository{Location: b.Repository, Env: map[string]plan.Text{}}
	if b.Repository == "" {
		location := "s3:" + strings.TrimRight(b.Endpoint, "/") + "/" + b.Bucket + "/" + b.Folder
		repository.Location = plan.Literal(strings.TrimSuffix(location, "/"))
	}
	kind := storageKinds[repository.Backend()]
	maps.Copy(repository.Env, b.Env)
	for variable, value := range map[string]plan.Text{
		kind.keyID: b.KeyID, kind.key: b.Key, regionVariable: plan.Text(b.Region),
	} {
		if value != "" {
			repository.Env[variable] = value
		}
	}
	return repository
}

func (v *validator) backup() {
	at, b := Path{"backup"}, v.spec.Backup
	if b == nil {
		return
	}
	if v.given(at.with("repository")) {
		v.repository(at, b)
	} else {
		v.bucket(at)
	}
	v.storageVariables(at, b)
}

// bucket checks the keys that name an S3 bucket in parts.
func (v *validator) bucket(at Path) {
	const secret = "((secret.NAME))"
	if !v.given(at.with("endpoint")) && !v.given(at.with("bucket")) {
		v.fail(at.with("repository"), "is missing; give a restic location, or an S3 endpoint and bucket")
		return
	}
	for _, required := range []struct{ key, what string }{
		{"endpoint", forms["url"].what}, {"bucket", forms["word"].what}, {"keyID", secret}, {"key", secret},
	} {
		if !v.given(at.with(required.key)) {
			v.fail(at.with(required.key), "is missing; expected %s", required.what)
		}
	}
}

// repository checks a restic location, and the keys beside it. No message repeats it, since it may hold a password.
func (v *validator) repository(at Path, b *Backup) {
	for _, key := range []string{"endpoint", "bucket", "folder"} {
		if v.written(at.with(key)) {
			v.fail(at.with(key), "cannot go with repository, which holds the whole location; remove one of them")
		}
	}
	if v.doubtful(at.with("repository")) {
		return
	}
	if mistake := locationMistake(b.Repository); mistake != "" {
		v.fail(at.with("repository"), "%s", mistake)
		return
	}
	backend := plan.BackupRepository{Location: b.Repository}.Backend()
	if backend != "s3" && v.written(at.with("region")) {
		v.fail(at.with("region"), "is only for S3")
	}
	const otherVariables = "; give restic other variables under env"
	if storageKinds[backend].keyID == "" && v.written(at.with("keyID")) {
		v.fail(at.with("keyID"), "is only for s3:, rest:, b2: and azure:"+otherVariables)
	}
	if storageKinds[backend].key == "" && v.written(at.with("key")) {
		v.fail(at.with("key"), "is only for s3:, rest:, b2:, azure: and sftp:"+otherVariables)
	}
	v.separateLogin(at, b, backend)
}

// locationMistake says what is wrong with a restic location, if anything.
func locationMistake(location plan.Text) string {
	backend := plan.BackupRepository{Location: location}.Backend()
	kind, known := storageKinds[backend]
	address := plan.Text(strings.TrimPrefix(string(location), backend+":"))
	example, judgeable := sample(address)
	switch {
	case strings.HasPrefix(string(location), "(("):
		return "must start with its kind, which a secret cannot hold, as in rest:((secret.NAME))"
	case !known:
		return "expected a path, or a location that starts with azure:, b2:, gs:, rclone:, rest:, s3:, sftp: or swift:"
	case backend == "rclone" && inlineCredential.MatchString(string(address)):
		return "must not hold a password; write ((secret.NAME)) in its place"
	case !forms["line"].pattern.MatchString(string(location)) || judgeable && !kind.address.MatchString(example):
		return "expected a location such as " + kind.example
	}
	return ""
}

// separateLogin moves the user and the password out of a REST server's URL. In variables they need no escaping, and
// they stay out of whatever shows the location, such as K8up's Snapshot objects.
func (v *validator) separateLogin(at Path, b *Backup, backend string) {
	login := urlLogin.FindStringSubmatch(string(b.Repository))
	if login == nil || backend != "rest" && portAndPath.MatchString(login[3]) {
		return
	}
	user, password := plan.Text(login[2]), plan.Text(login[3])
	switch {
	case backend != "rest":
		v.fail(at.with("repository"), "must not hold a password, which restic reads only in a rest: location")
	case !isOneReference(password):
		v.fail(at.with("repository"), "must not hold a password; write ((secret.NAME)) in its place")
	case v.written(at.with("keyID")) || v.written(at.with("key")):
		v.fail(at.with("repository"), "has a user and a password, and so do keyID and key; remove one pair")
	default:
		b.Repository = plan.Text(login[1]) + b.Repository[len(login[0]):]
		b.KeyID, b.Key = user, password
	}
}

func (v *validator) storageVariables(at Path, b *Backup) {
	withoutEnv := *b
	withoutEnv.Env = nil
	derived := withoutEnv.ResticRepository().Env
	for _, name := range v.namesIn("backup", "env") {
		at := at.with("env").with(name)
		isForStorage := slices.ContainsFunc(storagePrefixes, func(p string) bool { return strings.HasPrefix(name, p) })
		switch {
		case !isForStorage:
			v.fail(at, "is not for restic's storage; expected a name that starts with %s",
				prose.Alternatives(storagePrefixes))
		case derived[name] != "":
			v.fail(at, "is set already, by another key of backup; remove one of them")
		case credentialVariable.MatchString(name) && !isOneReference(b.Env[name]):
			v.fail(at, "is a credential; write ((secret.NAME)), and set it with croft secrets set")
		case strings.ContainsAny(string(b.Env[name]), "\r\n"):
			v.fail(at, "expected one line of text")
		}
	}
}

// normalizeFolder takes the slashes off the ends of a folder in a bucket.
func normalizeFolder(text string) (string, error) {
	folder := strings.Trim(text, "/")
	for segment := range strings.SplitSeq(folder, "/") {
		if slices.Contains([]string{"", ".", ".."}, segment) {
			return "", errMisfit
		}
	}
	return folder, nil
}
