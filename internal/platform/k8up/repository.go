package k8up

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/prose"
	"github.com/croft/croft/internal/spec"
)

const (
	locationVariable = "RESTIC_REPOSITORY"
	keyIDVariable    = "AWS_ACCESS_KEY_ID"
	keyVariable      = "AWS_SECRET_ACCESS_KEY"
	regionVariable   = "AWS_DEFAULT_REGION"
)

// unusableBackends says why K8up's jobs cannot use each of these.
var unusableBackends = map[string]string{
	"local":  "a folder, which its jobs on several nodes cannot share; serve it with restic's rest-server",
	"sftp":   "sftp:, since its jobs have no SSH key",
	"rclone": "rclone:, since its image has no rclone",
	"gs": "gs:, since its jobs have no file of credentials; " +
		"reach the bucket as s3:https://storage.googleapis.com/BUCKET with an HMAC key",
}

// neededVariables lists what a job needs to sign in to each backend. One variable of each inner list is enough.
var neededVariables = map[string][][]string{
	"s3":    {{keyIDVariable}, {keyVariable}},
	"b2":    {{"B2_ACCOUNT_ID"}, {"B2_ACCOUNT_KEY"}},
	"azure": {{"AZURE_ACCOUNT_NAME"}, {"AZURE_ACCOUNT_KEY", "AZURE_ACCOUNT_SAS", "AZURE_CLIENT_SECRET"}},
	"swift": {{"OS_AUTH_URL", "OS_STORAGE_URL", "ST_AUTH"}},
}

// checkRepository refuses a repository that K8up's jobs could not open.
func checkRepository(repository plan.BackupRepository, report plan.Report) {
	at, backend := spec.Path{"backup", "repository"}, repository.Backend()
	reason, isUnusable := unusableBackends[backend]
	if strings.HasPrefix(string(repository.Location), "rest:http+unix:") {
		reason, isUnusable = "a socket, which its jobs cannot reach", true
	}
	if isUnusable {
		report(at, "K8up, which backs a cluster up, cannot use "+reason+
			". A cluster takes s3:, rest:, b2:, azure: and swift:")
		return
	}
	isSet := func(variable string) bool { return repository.Env[variable] != "" }
	for _, alternatives := range neededVariables[backend] {
		if slices.ContainsFunc(alternatives, isSet) {
			continue
		}
		wayOut := "backup.keyID and backup.key"
		if backend == "swift" {
			wayOut = prose.Alternatives(alternatives) + ", and the credentials that go with it, under backup.env"
		}
		report(at, "K8up, which backs a cluster up, has no credentials for it; give "+wayOut)
		return
	}
}

// access is how the cluster opens the repository: the Secret that is a helper pod's environment, and the variables
// that make the operator pass the same to its jobs. So no other namespace has the credentials in a Secret.
type access struct {
	secret   plan.SecretObject
	operator []corev1.EnvVar
}

func accessTo(repository plan.BackupRepository) access {
	a := access{secret: plan.SecretObject{Namespace: name, Name: kube.BackupSecret}}
	a.secret.Data = []plan.File{{Name: locationVariable, Content: repository.Location}}
	a.pass("BACKUP_GLOBALREPOPASSWORD", plan.File{Name: "RESTIC_PASSWORD", Content: plan.BackupPassword.Ref()})

	others := maps.Clone(repository.Env)
	for _, variable := range []string{keyIDVariable, keyVariable, regionVariable} {
		delete(others, variable)
	}
	endpoint, bucket := splitS3(repository.Location)
	if bucket != "" && len(others) == 0 {
		a.passS3(endpoint, bucket, repository.Env)
	} else {
		a.passThroughScript(repository)
	}
	return a
}

// pass adds an entry to the Secret, and makes it a variable of the operator.
func (a *access) pass(variable string, entry plan.File) {
	a.secret.Data = append(a.secret.Data, entry)
	a.operator = append(a.operator, corev1.EnvVar{Name: variable, ValueFrom: &corev1.EnvVarSource{
		SecretKeyRef: &corev1.SecretKeySelector{
			LocalObjectReference: corev1.LocalObjectReference{Name: a.secret.Name},
			Key:                  entry.Name,
		},
	}})
}

// passS3 uses the operator's own settings, which are for S3 alone.
func (a *access) passS3(endpoint, bucket plan.Text, env map[string]plan.Text) {
	a.pass("BACKUP_GLOBALACCESSKEYID", plan.File{Name: keyIDVariable, Content: env[keyIDVariable]})
	a.pass("BACKUP_GLOBALSECRETACCESSKEY", plan.File{Name: keyVariable, Content: env[keyVariable]})
	a.pass("BACKUP_GLOBALS3ENDPOINT", plan.File{Name: "S3_ENDPOINT", Content: endpoint})
	a.pass("BACKUP_GLOBALS3BUCKET", plan.File{Name: "S3_BUCKET", Content: bucket})
	if region := env[regionVariable]; region != "" {
		a.secret.Data = append(a.secret.Data, plan.File{Name: regionVariable, Content: region})
		a.pass("BACKUP_RESTIC_OPTIONS", plan.File{Name: "S3_OPTIONS", Content: "s3.region=" + region})
	}
	a.operator = append(a.operator, jobCommand(jobScript))
}

// passThroughScript serves every other repository. A Schedule's backend could name it, but only with a Secret in the
// app's namespace. The operator hands its S3 key to each job unread, so that carries the variables to the job.
func (a *access) passThroughScript(repository plan.BackupRepository) {
	a.secret.Data[0].Quoting = plan.OneLine
	lines := locationVariable + "=" + repository.Location
	for _, variable := range slices.Sorted(maps.Keys(repository.Env)) {
		value := repository.Env[variable]
		a.secret.Data = append(a.secret.Data, plan.File{Name: variable, Content: value, Quoting: plan.OneLine})
		lines += "\n" + plan.Text(variable) + "=" + value
	}
	// The operator writes the key into a job's spec, where the kubelet expands dollars.
	a.pass("BACKUP_GLOBALSECRETACCESSKEY", plan.File{
		Name:    "JOB_VARIABLES",
		Content: plan.Text(plan.DoubledDollars.Quote(string(lines))),
		Quoting: plan.OneLine | plan.DoubledDollars,
	})
	a.operator = append(a.operator, jobCommand(variablesScript+jobScript))
}

// splitS3 returns the two parts that K8up joins again. The bucket has the folder, and is "" if this is no S3 location
// or a secret hides where it starts.
func splitS3(location plan.Text) (endpoint, bucket plan.Text) {
	address, isS3 := strings.CutPrefix(string(location), "s3:")
	if !isS3 {
		return "", ""
	}
	scheme := ""
	if before, after, found := strings.Cut(address, "//"); found && !strings.Contains(before, "/") {
		scheme, address = before+"//", after
	}
	host, path, _ := strings.Cut(address, "/")
	return plan.Text(scheme + host), plan.Text(path)
}
