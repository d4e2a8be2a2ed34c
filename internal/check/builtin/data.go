package builtin

import (
	"encoding/base64"
	"encoding/json"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/croft/croft/internal/fluxbuild"
)

func (c *checker) configMap(o fluxbuild.Value) {
	plain, encoded := o.Get("data"), o.Get("binaryData")
	c.entries(o, plain, encoded)
	for key, value := range encoded.Fields() {
		if isSet(value) && isSet(plain.Get(key)) {
			c.refuse(value, "Keep one of the two.", "is in data too")
		}
	}
}

// entries checks the keys and the size of a ConfigMap or a Secret.
func (c *checker) entries(o, plain, encoded fluxbuild.Value) {
	c.keys(plain, dataKey)
	c.keys(encoded, dataKey)
	size := 0
	for _, value := range plain.Fields() {
		size += len(value.Text())
	}
	for _, value := range encoded.Fields() {
		size += len(value.Text())
	}
	if size <= corev1.MaxSecretSize {
		return
	}
	contents := map[string]string{}
	for _, key := range append(plain.Keys(), encoded.Keys()...) {
		contents[key] = contentOf(plain, encoded, key)
	}
	size = 0
	for _, content := range contents {
		size += len(content)
	}
	if size > corev1.MaxSecretSize {
		c.refuse(o.Get("metadata", "name"), "Split it, or keep the files in a volume or an image.",
			"names an object that holds %d bytes, and may hold at most 1 MiB", size)
	}
}

// contentOf returns what a key holds, or nothing if that is not known.
func contentOf(plain, encoded fluxbuild.Value, key string) string {
	content := textOf(plain.Get(key))
	if !hasKey(plain, key) {
		decoded, err := base64.StdEncoding.DecodeString(textOf(encoded.Get(key)))
		if err != nil {
			return ""
		}
		content = string(decoded)
	}
	// Flux also decrypts a file that a generator has encoded.
	if strings.Contains(content, "ENC[") || !fluxbuild.Known(content) {
		return ""
	}
	return content
}

func (c *checker) secret(o fluxbuild.Value) {
	plain, encoded, kind := o.Get("stringData"), o.Get("data"), o.Get("type")
	c.entries(o, plain, encoded)
	keysKnown := !isUnknown(plain) && !isUnknown(encoded) &&
		fluxbuild.Known(strings.Join(append(plain.Keys(), encoded.Keys()...), ""))
	has := func(key string) bool { return !keysKnown || hasKey(plain, key) || hasKey(encoded, key) }
	needKey := func(key string) {
		if !has(key) {
			c.lacking(kind, encoded.Get(key), "Add the key, or change the type.",
				"%s needs the key %s", kind.Text(), key)
		}
	}
	needJSON := func(key string) {
		needKey(key)
		content := contentOf(plain, encoded, key)
		if content == "" || json.Unmarshal([]byte(content), new(map[string]json.RawMessage)) == nil {
			return
		}
		at := encoded.Get(key)
		if hasKey(plain, key) {
			at = plain.Get(key)
		}
		c.wrong(at, "must hold a JSON object")
	}
	switch corev1.SecretType(kind.Text()) {
	case corev1.SecretTypeTLS:
		needKey(corev1.TLSCertKey)
		needKey(corev1.TLSPrivateKeyKey)
	case corev1.SecretTypeSSHAuth:
		needKey(corev1.SSHAuthPrivateKey)
	case corev1.SecretTypeBasicAuth:
		if !has(corev1.BasicAuthUsernameKey) {
			needKey(corev1.BasicAuthPasswordKey)
		}
	case corev1.SecretTypeDockerConfigJson:
		needJSON(corev1.DockerConfigJsonKey)
	case corev1.SecretTypeDockercfg:
		needJSON(corev1.DockerConfigKey)
	case corev1.SecretTypeServiceAccountToken:
		c.needFor(o.Get("metadata", "annotations", corev1.ServiceAccountNameKey), "in a Secret of this type")
	default:
	}
}
