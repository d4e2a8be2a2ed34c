package grafana

import (
	"fmt"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform/grafana/dashboards"
	"github.com/croft/croft/internal/platform/helm"
	"github.com/croft/croft/internal/platform/measure"
	"github.com/croft/croft/internal/spec"
)

const (
	alertLabel, dashboardLabel = "grafana_alert", "grafana_dashboard"
	folderAnnotation           = "grafana_folder"
	caFolder, caFile           = "/etc/croft", kube.TrustKey
	logsPlugin                 = measure.LogsType + "@0.30.1"

	// unpinnedPlugins are those whose newest versions Grafana would download at each start. No data source needs one.
	unpinnedPlugins = "grafana-advisor-app,grafana-exploretraces-app,grafana-lokiexplore-app," +
		"grafana-metricsdrilldown-app,grafana-pyroscope-app"
)

type values struct {
	// Settings is by section and key.
	Settings    map[string]map[string]plan.Text `json:"grafana.ini"`
	DataSources map[string]dataSources          `json:"datasources"`
	Admin       struct {
		Secret   string `json:"existingSecret"`
		User     string `json:"userKey"`
		Password string `json:"passwordKey"`
	} `json:"admin"`
	EnvFromSecret string        `json:"envFromSecret"`
	SecretMounts  []secretMount `json:"extraSecretMounts,omitempty"`
	Sidecar       struct {
		Alerts     sidecar        `json:"alerts"`
		Dashboards sidecar        `json:"dashboards"`
		Resources  helm.Resources `json:"resources"`
	} `json:"sidecar"`
	RBAC struct {
		Namespaced bool   `json:"namespaced"`
		Role       string `json:"useExistingRole"`
	} `json:"rbac"`
	Strategy struct {
		Type string `json:"type"`
	} `json:"deploymentStrategy"`
	Liveness struct {
		Get struct {
			Path string `json:"path"`
		} `json:"httpGet"`
	} `json:"livenessProbe"`
	ServiceLinks  bool           `json:"enableServiceLinks"`
	Resources     helm.Resources `json:"resources"`
	TestFramework helm.Switch    `json:"testFramework"`
}

type sidecar struct {
	Enabled  bool              `json:"enabled"`
	Label    string            `json:"label"`
	Value    string            `json:"labelValue"`
	Resource string            `json:"resource"`
	Folder   string            `json:"folderAnnotation,omitempty"`
	Env      map[string]string `json:"env,omitempty"`
	Provider *provider         `json:"provider,omitempty"`
}

type provider struct {
	UIUpdates bool `json:"allowUiUpdates"`
	Folders   bool `json:"foldersFromFilesStructure"`
}

type secretMount struct {
	Name     string `json:"name"`
	Secret   string `json:"secretName"`
	Path     string `json:"mountPath"`
	ReadOnly bool   `json:"readOnly"`
}

type dataSources struct {
	APIVersion int          `json:"apiVersion"`
	Prune      bool         `json:"prune"`
	Sources    []dataSource `json:"datasources"`
}

type dataSource struct {
	Name    string            `json:"name"`
	UID     string            `json:"uid"`
	Type    string            `json:"type"`
	Access  string            `json:"access"`
	URL     plan.Text         `json:"url"`
	Default bool              `json:"isDefault,omitempty"`
	Data    map[string]string `json:"jsonData,omitempty"`
}

func configure(s *spec.Spec, g *plan.Graph) *values {
	v := &values{
		Settings:      settings(g.Performer(plan.IdentityProvider).Issuer, roleMapping(s, g.Component(name).Route)),
		EnvFromSecret: envSecret,
		Resources:     helm.Sized(g.Component(name).Resources),
	}
	v.Admin.Secret, v.Admin.User, v.Admin.Password = envSecret, adminUser, adminPassword
	v.Sidecar.Alerts = sidecar{Enabled: true, Label: alertLabel, Value: "1", Resource: "configmap"}
	// The other sidecar has the usual port.
	v.Sidecar.Alerts.Env = map[string]string{"HEALTH_PORT": "8081"}
	v.Sidecar.Dashboards = sidecar{
		Enabled: true, Label: dashboardLabel, Value: "1", Resource: "configmap", Folder: folderAnnotation,
		Provider: &provider{Folders: true},
	}
	v.Sidecar.Resources = helm.Sized(plan.Resources{Memory: "192Mi"})
	v.RBAC.Namespaced, v.RBAC.Role = true, sidecarRole
	// Two at once would each send every alert.
	v.Strategy.Type = "Recreate"
	// The chart's path fails with the database, and Grafana would be killed before it could report that.
	v.Liveness.Get.Path = "/healthz"

	sources := []dataSource{{
		Name: dashboards.MetricsName, UID: measure.MetricsUID, Type: measure.MetricsType,
		Access: "proxy", URL: g.Performer(plan.MetricsStore).URL(), Default: true,
		// Grafana narrows a variable's values by the label API only for a server that it knows to have that.
		Data: map[string]string{"prometheusType": "Prometheus", "prometheusVersion": "2.50.0"},
	}}
	if logs := g.Running(plan.LogStore); logs != nil {
		sources = append(sources, dataSource{
			Name: dashboards.LogsName, UID: measure.LogsUID, Type: measure.LogsType,
			Access: "proxy", URL: logs.URL(),
		})
		// The chart's plugins value would hold up the start, and so every alert, for a download.
		v.Settings["plugins"]["preinstall"] = logsPlugin
	}
	v.DataSources = map[string]dataSources{"datasources.yaml": {APIVersion: 1, Prune: true, Sources: sources}}
	return v
}

func settings(issuer *plan.Issuer, roles string) map[string]map[string]plan.Text {
	at := func(path string) plan.Text { return "((oidc.issuer))" + plan.Literal(path) }
	lifetime := plan.Literal(fmt.Sprintf("%dm", SessionMinutes))
	return map[string]map[string]plan.Text{
		"server": {
			"domain": "((host))", "root_url": "((url))",
			// From 13.0 to 13.2.0, each HEAD request that accepts gzip leaks about 2 MiB, and anyone may send one.
			"enable_gzip": "false",
		},
		"database": {
			"type":     "postgres",
			"host":     "((database.host)):((database.port))",
			"name":     "((database.name))",
			"user":     "((database.user))",
			"ssl_mode": "disable",
			// There is no bound otherwise. An update runs two Grafanas, which share the role's limit.
			"max_open_conn": "15",
		},
		"security": {"cookie_secure": "true", "disable_gravatar": "true"},
		"auth": {
			"disable_login_form":                       "true",
			"login_maximum_lifetime_duration":          lifetime,
			"login_maximum_inactive_lifetime_duration": lifetime,
		},
		"auth.generic_oauth": {
			"enabled": "true", "auto_login": "true", "use_pkce": "true",
			"client_id": "((oidc.clientID))", "scopes": "openid email profile groups",
			"auth_url": at(issuer.Authorize), "token_url": at(issuer.Token), "api_url": at(issuer.UserInfo),
			"login_attribute_path": "preferred_username",
			"role_attribute_path":  plan.Literal(roles),
			// Whoever has no role is refused.
			"role_attribute_strict": "true",
		},
		"dashboards": {
			"default_home_dashboard_path": "/tmp/dashboards/" + dashboards.Folder + "/" + dashboards.Home + ".json",
		},
		"analytics": {"reporting_enabled": "false", "check_for_updates": "false", "check_for_plugin_updates": "false"},
		"plugins": {
			// An update that fails unloads the plugin, and Prometheus's is one.
			"preinstall_auto_update": "false",
			// preinstall_disabled would also stop the plugin of the logs' data source.
			"disable_plugins": unpinnedPlugins,
		},
		"news":      {"news_feed_enabled": "false"},
		"snapshots": {"external_enabled": "false"},
		// Its route has no login in front.
		"metrics": {"enabled": "false"},
	}
}

func (v *values) trustOwnRoots() {
	v.SecretMounts = []secretMount{{Name: "ca", Secret: kube.TrustSecret(name), Path: caFolder, ReadOnly: true}}
	v.Settings["auth.generic_oauth"]["tls_client_ca"] = caFolder + "/" + caFile
}
