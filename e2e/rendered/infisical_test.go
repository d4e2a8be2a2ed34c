package rendered

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/croft/croft/internal/secrets"
	"github.com/croft/croft/internal/secrets/infisical"
)

const withInfisical = "secrets: {store: infisical, address: 'https://infisical.test/api/', " +
	"project: home, environment: prod}\n"

func fullExample(t tester) string {
	t.Helper()
	source, err := os.ReadFile("../../internal/spec/testdata/full.yaml")
	check(t, err)
	return string(source)
}

// tiered returns the full example's cluster, with the Secrets that the operators make.
func tiered(t *testing.T) *cluster {
	t.Helper()
	c := *shared(t, fullExample(t))
	c.objects, c.byID = slices.Clone(c.objects), maps.Clone(c.byID)
	return c.operate(synced(t, fullExample(t), nil))
}

type operatorValues struct {
	FullnameOverride        string
	InstallCRDs, ScopedRBAC bool
	ScopedNamespaces        []string
}

// operators returns the values of each release of the operator, by name.
func (c *cluster) operators() map[string]operatorValues {
	operators := map[string]operatorValues{}
	for _, o := range c.all("HelmRelease") {
		if strings.HasPrefix(o.Name, "infisical-") {
			operators[o.Name] = specOf[struct{ Values operatorValues }](c.t, o).Values
		}
	}
	return operators
}

func TestTheFullExampleIsSound(t *testing.T) {
	c := tiered(t)
	c.checkSound()
	c.files.checkHidden(t, hush, "example.com", "100.64.0.1", "203.0.113.10")
	for name := range c.files {
		if strings.HasSuffix(name, ".sops.yaml") && !strings.HasPrefix(name, "infra/substitutions/") {
			t.Errorf("%s is in the tree, and not in Infisical", name)
		}
	}
}

func TestEachTierHasAnOperatorForItsNamespacesAlone(t *testing.T) {
	c := tiered(t)
	operators, owners := c.operators(), map[string]string{}
	equal(t, "the tiers", slices.Sorted(maps.Keys(operators)), []string{
		"infisical-backup", "infisical-infra", "infisical-node-attic", "infisical-node-core", "infisical-node-gate",
	})
	equal(t, "a node's tier", operators["infisical-node-core"].ScopedNamespaces,
		[]string{"infisical-node-core", "links", "open-webui"})
	includes(t, "the platform's tier", operators["infisical-infra"].ScopedNamespaces,
		"postgres", "auth", "cert-manager")
	for name, values := range operators {
		confined := values.ScopedRBAC && values.ScopedNamespaces[0] == name
		if !confined || values.InstallCRDs != (name == "infisical-infra") {
			t.Errorf("%s has %+v", name, values)
		}
		if name != "infisical-infra" && !c.stages[name].after["infisical-infra"] {
			t.Errorf("%s does not wait for the CRDs", name)
		}
		for _, namespace := range values.ScopedNamespaces {
			c.need(name, "Namespace", "", namespace) // which Flux's own is not among
			if other, taken := owners[namespace]; taken {
				t.Errorf("%s is in both %s and %s", namespace, other, name)
			}
			owners[namespace] = name
		}
	}
	for _, o := range c.all("InfisicalStaticSecret") {
		equal(t, o.String()+"'s operator", specOf[staticSecret](t, o).InfisicalAuthRef.Namespace, owners[o.Namespace])
	}
}

func TestANodesFirstAppBringsItsTier(t *testing.T) {
	equal(t, "tiers with no app", slices.Collect(maps.Keys(deploy(t, bare+withInfisical).operators())),
		[]string{"infisical-infra"})

	source := bare + withInfisical +
		"apps:\n  notes: {image: registry.test/notes:1.0.0, node: gate, database: true, env: {URL: ((database.url))}}\n"
	c := deploy(t, source)
	const tier = "infisical-node-gate"
	for _, id := range [][2]string{
		{"HelmRelease", tier},
		{"InfisicalConnection", "infisical"},
		{"InfisicalAuth", "infisical"},
		{"NetworkPolicy", "default-deny"},
	} {
		c.need("notes", id[0], tier, id[1])
	}
	connection := c.get("InfisicalConnection", tier, "infisical")
	equal(t, "the address", specOf[struct{ Address string }](t, connection).Address, "https://infisical.test")

	filed := synced(t, source, nil)
	want := map[string]string{"DATABASE_NOTES": madeUp("database/notes")}
	equal(t, "the app's folder", filed["/nodes/gate/notes"], want)
	equal(t, "the database's folder", only(filed["/infra/postgres"], want), want)
}

func TestOnlyTheBackupTierHasAnIdentityOfItsOwn(t *testing.T) {
	c, err := planned(fullExample(t))
	check(t, err)
	identities := map[string]string{}
	for _, unit := range c.Plan.Units {
		for _, seed := range unit.Seeds {
			identities[seed.Namespace] = fmt.Sprint(seed.Data[0].Content, seed.Data[1].Content)
			auth := specOf[struct {
				Universal struct{ ClientIDRef, ClientSecretRef namespaced }
			}](t, tiered(t).get("InfisicalAuth", seed.Namespace, "infisical"))
			equal(t, "what the login reads", []namespaced{auth.Universal.ClientIDRef, auth.Universal.ClientSecretRef},
				[]namespaced{
					{seed.Name, seed.Namespace, seed.Data[0].Name},
					{seed.Name, seed.Namespace, seed.Data[1].Name},
				})
		}
	}
	const common = "((secret.INFISICAL_CLIENT_ID))((secret.INFISICAL_CLIENT_SECRET))"
	equal(t, "identities", identities, map[string]string{
		"infisical-infra":      common,
		"infisical-node-attic": common,
		"infisical-node-core":  common,
		"infisical-node-gate":  common,
		"infisical-backup":     "((secret.INFISICAL_BACKUP_CLIENT_ID))((secret.INFISICAL_BACKUP_CLIENT_SECRET))",
	})
}

// operatorProbe matches the status page's probe of one of the operators, which only that store has.
var operatorProbe = regexp.MustCompile(`(?m)^  - name: infisical-.*\n(    .*\n)*`)

// checkBothStores fails unless Infisical's operator makes the very Secrets that the SOPS store holds.
func checkBothStores(t tester, source string, chosen secrets.Values) *cluster {
	t.Helper()
	type content struct {
		Type   corev1.SecretType
		Labels map[string]string
		Data   map[string]string
	}
	contents := func(c *cluster) map[string]content {
		all := map[string]content{}
		for _, o := range c.all("Secret") {
			if o.Namespace != fluxSystem {
				labels := maps.Clone(o.Labels)
				delete(labels, "app.kubernetes.io/managed-by")
				secretType := cmp.Or(as[corev1.Secret](t, o).Type, corev1.SecretTypeOpaque)
				data := o.data(t)
				if config, found := data["config.yaml"]; found && o.Namespace == "gatus" {
					data["config.yaml"] = operatorProbe.ReplaceAllString(config, "")
				}
				all[o.String()] = content{secretType, labels, data}
			}
		}
		return all
	}
	files := render(t, withInfisical+source, chosen)
	c := reconcile(t, files, sharedKey).operate(synced(t, withInfisical+source, chosen))
	equal(t, "the Secrets", contents(c), contents(reconcile(t, render(t, source, chosen), sharedKey)))
	return c
}

func TestAnyValidFileGivesTheSameSecretsUnderBothStores(t *testing.T) {
	check(t, seed())
	rapid.Check(t, func(t *rapid.T) {
		f := drawFile(t)
		// A tier's name has to hold its node's.
		source := strings.ReplaceAll(f.String(), strings.Repeat("n", 63), strings.Repeat("n", 38))
		c := checkBothStores(t, source, f.secrets)
		c.checkSound()
		c.files.checkHidden(t, f.hidden...)
	})
}

func TestEveryAwkwardStringSurvivesInfisical(t *testing.T) {
	chosen := secrets.Values{"encoded": "croft-base64:aHVzaA==", "9-lives": "hush"}
	for i, piece := range append(awkward, "{", "{{{", "-}}") {
		chosen[fmt.Sprint("S", i)], chosen[fmt.Sprint("AROUND", i)] = piece, piece+hush+piece
	}
	var texts []string
	for key, value := range chosen {
		literal := strings.ReplaceAll(strings.ReplaceAll(value, hush, "x"), "((", "((((")
		ending := strings.Repeat("((url))", 1-strings.Count(literal, "(")%2)
		typed := literal + " ((secret." + key + "))" + literal + ending
		texts = append(texts, fmt.Sprintf("%q: %+q", key, typed))
	}
	list := strings.Join(texts, ", ")
	checkBothStores(t, bare+"apps:\n  echo: {image: registry.test/echo:1.0.0, port: 80, files: {"+list+"}}\n"+
		"  wiki: {chart: {repository: 'https://charts.test', name: wiki, version: 1.0.0, "+
		"values: {"+list+"}}, port: 80}\n", chosen)
}

func TestARemotesConfigurationIsTheSameUnderBothStores(t *testing.T) {
	checkBothStores(t, withRemotes, secrets.Values{
		"BOX_KEY":     "-----BEGIN\r\nhush\r\n-----END\r\n",
		"DRIVE_TOKEN": " {\n  \"a\": \"hush\\n\"\n}\n",
	})
}

func TestAMissingOrEmptyKeyFailsTheSync(t *testing.T) {
	c, filed := shared(t, fullExample(t)), synced(t, fullExample(t), nil)
	for folder, keys := range filed {
		for key, value := range maps.Clone(keys) {
			for _, spoil := range []func(){func() { keys[key] = "" }, func() { delete(keys, key) }} {
				spoil()
				failures := 0
				for _, o := range c.all("InfisicalStaticSecret") {
					secret, err := filed.secret(t, o)
					if err != nil && infisical.MissingKey(err.Error()) == key+" is missing from "+folder {
						failures++
					} else if err != nil || strings.Contains(fmt.Sprintf("%s", secret.Data), "<no value>") {
						t.Errorf("without %s in %s, %s gives %s and %v", key, folder, o, secret.Data, err)
					}
				}
				if failures == 0 {
					t.Errorf("nothing fails without %s in %s", key, folder)
				}
			}
			keys[key] = value
		}
	}
}

func TestTheOperatorRestartsThePodsThatReadASecret(t *testing.T) {
	c := tiered(t)
	for _, p := range c.pods() {
		// These are all that the operator looks at. It does not see into a projected volume.
		found := slices.ContainsFunc(p.Spec.Volumes, func(v corev1.Volume) bool {
			return v.Secret != nil && v.Secret.SecretName == p.owner.Name
		})
		reloads := found && p.owner.Annotations["secrets.infisical.com/auto-reload"] == "true"
		managed := c.find("InfisicalStaticSecret", p.owner.Namespace, p.owner.Name) != nil
		equal(t, p.owner.String()+" is restarted", reloads, managed)
	}
	for _, release := range []string{"grafana", "k8up"} {
		manifest := string(c.get("HelmRelease", release, release).json)
		equal(t, release+"'s chart is restarted",
			strings.Contains(manifest, "secrets.infisical.com/auto-reload"), true)
	}
}

func TestAnOperatorsObjectIsHealthyOnlyOnceItsPresentFormHasWorked(t *testing.T) {
	c := tiered(t)
	for _, o := range c.all("InfisicalConnection", "InfisicalAuth", "InfisicalStaticSecret") {
		success := "secrets.infisical.com/IsReady"
		if o.Kind == "InfisicalStaticSecret" {
			success = "secrets.infisical.com/LastReconcileStatus"
		}
		healthy := c.healthOf(o)
		with := func(kind, state string, generation int) status {
			return status{"conditions": []status{{"type": kind, "status": state, "observedGeneration": generation}}}
		}
		equal(t, o.String(), []bool{
			healthy(with(success, "True", 2)),
			healthy(status{}),
			healthy(with(success, "False", 2)),
			healthy(with(success, "True", 1)),
			healthy(with("secrets.infisical.com/LastSuccessfulReconcileAt", "True", 2)),
		}, []bool{true, false, false, false, false})
	}
}

func TestInfisicalCannotBeUnderTheInternalSubdomain(t *testing.T) {
	refused(t, bare+edit(t, withInfisical, "infisical.test", "vault.in.example.com"),
		"secrets.address: in the cluster, every name under")
}

func TestWhatWouldBreakATierIsRefused(t *testing.T) {
	const app = "apps:\n  notes: {image: registry.test/notes:1.0.0, node: gate, database: true, " +
		"env: {URL: ((database.url)), OWN: ((secret.%s))}}\n"
	const tierOff = "components: {infisical-node-gate: {enabled: false}}\n"
	valid := bare + fmt.Sprintf(app, "X")
	for want, source := range map[string]string{
		"would both be /nodes/gate/notes/DATABASE_NOTES": bare + fmt.Sprintf(app, "DATABASE_NOTES"),
		"infisical-node-gate cannot be turned off":       valid + tierOff,
		"has at most 38 characters":                      strings.ReplaceAll(valid, "gate", strings.Repeat("n", 39)),
	} {
		if _, err := renderFiles(source+withInfisical, nil); !mentions(err, want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTheBackupTierHoldsOnlyItselfAndK8up(t *testing.T) {
	equal(t, "its namespaces", shared(t, fullExample(t)).operators()["infisical-backup"].ScopedNamespaces,
		[]string{"infisical-backup", "k8up"})
}
