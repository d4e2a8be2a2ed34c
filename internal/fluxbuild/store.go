package fluxbuild

import (
	"cmp"
	"encoding/base64"
	"maps"
	"slices"
	"strings"
)

// A Store is a ConfigMap or a Secret that will exist, whether Flux applies it or something else makes it.
type Store struct {
	ID
	// Maker is the object itself, or the one whose controller makes it. It is nil for one declared as outside git.
	Maker *Object
	// Data holds the keys that are known, with their values decoded.
	Data map[string]Value
	// Closed is set if there are no other keys.
	Closed bool
	// Encrypted is set if SOPS has encrypted some of the values.
	Encrypted bool
}

// filledElsewhere lists prefixes of the annotations and labels that ask a controller to add keys.
var filledElsewhere = []string{
	"replicator.v1.mittwald.de/replicate-from",
	"reflector.v1.k8s.emberstack.com/reflects",
	"secret-generator.v1.mittwald.de/",
	"fluxcd.controlplane.io/copyFrom",
	"kubernetes.io/service-account.name",
	"kustomize.toolkit.fluxcd.io/ssa",
	"service.beta.openshift.io/inject-cabundle",
	"config.openshift.io/inject-trusted-cabundle",
	"cert-manager.io/allow-direct-injection",
}

// anywhere is the namespace of a store that is copied to many.
var anywhere = unknown("namespace")

// storesOf lists the ConfigMaps and Secrets that an object is, or has a controller make.
func storesOf(o *Object) []*Store {
	spec := o.Spec()
	made := func(kind, namespace, name string) *Store {
		id := ID{o.Target, kind, cmp.Or(namespace, o.Namespace), cmp.Or(name, o.Name)}
		return &Store{ID: id, Maker: o, Data: map[string]Value{}}
	}
	secret := func(name Value) *Store { return made("Secret", "", name.Text()) }
	var stores []*Store
	switch o.Type {
	case "ConfigMap", "Secret":
		stores = append(stores, made(o.Kind, "", "").readFrom(o))
		for _, key := range o.Get("metadata", "annotations").Keys() {
			if asksForCopies(key) {
				stores = append(stores, made(o.Kind, anywhere, "").readFrom(o))
			}
		}
	case "ExternalSecret.external-secrets.io":
		kind := "Secret"
		if spec.Get("target", "manifest", "kind").Text() == "ConfigMap" {
			kind = "ConfigMap"
		}
		stores = append(stores, made(kind, "", spec.Get("target", "name").Text()).fromExternalSecret(spec))
	case "ClusterExternalSecret.external-secrets.io":
		template := spec.Get("externalSecretSpec")
		name := cmp.Or(template.Get("target", "name").Text(), spec.Get("externalSecretName").Text())
		stores = append(stores, made("Secret", anywhere, name).fromExternalSecret(template))
	case "SealedSecret.bitnami.com":
		s := secret(Value{}).withKeys(spec.Get("encryptedData")).withKeys(spec.Get("template", "data"))
		s.Closed = len(s.Data) > 0 && !o.Annotation("sealedsecrets.bitnami.com/patch").True()
		stores = append(stores, s)
	case "Certificate.cert-manager.io":
		stores = append(stores, secret(spec.Get("secretName")))
		if len(spec.Get("secretTemplate", "annotations").Keys()) > 0 {
			stores = append(stores, made("Secret", anywhere, spec.Get("secretName").Text()))
		}
	case "InfisicalStaticSecret.secrets.infisical.com":
		for _, target := range spec.Get("targets").Items() {
			kind := cmp.Or(target.Get("kind").Text(), "Secret")
			s := made(kind, target.Get("namespace").Text(), target.Get("name").Text())
			s.withKeys(target.Get("template", "data"))
			s.Closed = len(s.Data) > 0
			stores = append(stores, s)
		}
	case "InfisicalSecret.secrets.infisical.com":
		targets := append(spec.Select("managedSecretReference"), spec.Select("managedKubeSecretReferences.*")...)
		for _, target := range targets {
			namespace, name := target.Get("secretNamespace").Text(), target.Get("secretName").Text()
			stores = append(stores, made("Secret", namespace, name))
		}
	case "OnePasswordItem.onepassword.com":
		stores = append(stores, secret(Value{}))
	case "VaultStaticSecret.secrets.hashicorp.com", "VaultDynamicSecret.secrets.hashicorp.com":
		stores = append(stores, secret(spec.Get("destination", "name")))
	case "ObjectBucketClaim.objectbucket.io":
		stores = append(stores, secret(Value{}), made("ConfigMap", "", ""))
	case "Bundle.trust.cert-manager.io":
		stores = append(stores, made("Secret", anywhere, ""), made("ConfigMap", anywhere, ""))
	case "Cluster.postgresql.cnpg.io":
		for _, suffix := range []string{"-app", "-superuser", "-ca", "-server", "-replication"} {
			stores = append(stores, made("Secret", "", o.Name+suffix))
		}
	case "SecretProviderClass.secrets-store.csi.x-k8s.io":
		for _, name := range spec.Select("secretObjects.*.secretName") {
			stores = append(stores, secret(name))
		}
	default:
		// Crossplane's resources, and those of the Terraform controller.
		targets := append(spec.Select("writeConnectionSecretToRef"), spec.Select("writeOutputsToSecret")...)
		for _, target := range targets {
			stores = append(stores, made("Secret", target.Get("namespace").Text(), target.Get("name").Text()))
		}
	}
	// Each kind has its own place for the annotations of what it makes.
	isMaker := len(stores) > 0 && o.Type != "Secret" && o.Type != "ConfigMap"
	if isMaker && hasKey(o.data, asksForCopies) {
		for _, store := range slices.Clone(stores) {
			if store.Namespace != anywhere {
				stores = append(stores, made(store.Type, anywhere, store.Name))
			}
		}
	}
	return stores
}

// hasKey reports whether a key of some map, at any depth, passes a test.
func hasKey(data any, passes func(string) bool) bool {
	switch data := data.(type) {
	case []any:
		return slices.ContainsFunc(data, func(item any) bool { return hasKey(item, passes) })
	case map[string]any:
		for key, field := range data {
			if passes(key) || hasKey(field, passes) {
				return true
			}
		}
	}
	return false
}

// asksForCopies reports whether an annotation has a controller copy its object to other namespaces.
func asksForCopies(annotation string) bool {
	return strings.HasPrefix(annotation, "replicator.v1.mittwald.de/replicate-to") ||
		strings.HasSuffix(annotation, "/reflection-auto-enabled") ||
		annotation == "kubed.appscode.com/sync"
}

func (s *Store) readFrom(o *Object) *Store {
	for _, field := range []string{"binaryData", "data", "stringData"} {
		for key, value := range o.Get(field).Fields() {
			if field == "binaryData" || field == "data" && o.Kind == "Secret" {
				value = value.with(decodeBase64(value.Text()))
			}
			s.Encrypted = s.Encrypted || strings.Contains(value.Text(), ciphertextMark)
			// A generator's env file that SOPS encrypted has its metadata among the keys.
			if !o.Generated() || !strings.HasPrefix(key, "sops_") {
				s.Data[key] = value.with(withoutCiphertext(value.Text()))
			}
		}
	}
	marks := append(o.Get("metadata", "annotations").Keys(), o.Get("metadata", "labels").Keys()...)
	controllerAddsKeys := slices.ContainsFunc(marks, func(mark string) bool {
		return slices.ContainsFunc(filledElsewhere, func(prefix string) bool { return strings.HasPrefix(mark, prefix) })
	})
	keysKnown := Known(strings.Join(append(o.Get("data").Keys(), o.Get("stringData").Keys()...), ""))
	s.Closed = len(s.Data) > 0 && keysKnown && !controllerAddsKeys
	return s
}

func decodeBase64(text string) string {
	decoded, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(text), ""))
	if err != nil {
		return unknownSecret
	}
	return string(decoded)
}

func (s *Store) withKeys(from Value) *Store {
	for key, value := range from.Fields() {
		s.Data[key] = value.with(unknownSecret)
	}
	return s
}

func (s *Store) fromExternalSecret(spec Value) *Store {
	template := spec.Get("target", "template")
	s.withKeys(template.Get("data"))
	// A template replaces the fetched keys, unless it is told to merge.
	fetched := len(s.Data) == 0 || MayEqual(template.Get("mergePolicy").Text(), "Merge")
	if fetched {
		for _, key := range spec.Select("data.*.secretKey") {
			s.Data[key.Text()] = key.with(unknownSecret)
		}
	}
	addsUnlistedKeys := fetched && spec.Get("dataFrom").Exists() || template.Get("templateFrom").Exists()
	makesItAlone := slices.Contains([]string{"", "Owner", "Orphan"}, spec.Get("target", "creationPolicy").Text())
	s.Closed = len(s.Data) > 0 && !addsUnlistedKeys && makesItAlone
	for key := range s.Data {
		s.Closed = s.Closed && Known(key) && !strings.Contains(key, "{{")
	}
	return s
}

// merged returns a store that two makers both write to.
func (s *Store) merged(other *Store) *Store {
	both := &Store{
		ID:        s.ID,
		Maker:     s.Maker,
		Data:      map[string]Value{},
		Closed:    s.Closed && other.Closed,
		Encrypted: s.Encrypted || other.Encrypted,
	}
	maps.Copy(both.Data, other.Data)
	maps.Copy(both.Data, s.Data)
	return both
}
