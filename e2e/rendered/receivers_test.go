package rendered

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"text/template"

	"sigs.k8s.io/yaml"

	"github.com/croft/croft/e2e/ntfy"
	"github.com/croft/croft/internal/platform"
	"github.com/croft/croft/internal/spec"
)

const everyReceiver = `monitoring:
  alerts:
    ntfy: ((secret.NTFY))
    email:
      to: [a@example.com, b@example.com]
      from: home@example.com
      host: smtp.example.com
      user: home
      password: ((secret.MAIL))
    discord: ((secret.DISCORD))
    telegram: {token: ((secret.BOT)), chat: -100}
    slack: ((secret.SLACK))
    webhook: ((secret.HOOK))
    heartbeat: ((secret.BEAT))
`

type contactSettings struct {
	URL, Addresses, BotToken, ChatID, Message string
	Headers                                   map[string]string
	Payload                                   struct{ Template string }
}

// contactPoints returns the settings of each, with Grafana's variables filled in.
func (c *cluster) contactPoints() map[string]contactSettings {
	var file struct {
		ContactPoints []struct {
			Name      string
			Receivers []struct{ Settings contactSettings }
		}
	}
	check(c.t, yaml.Unmarshal([]byte(c.get("ConfigMap", "grafana", "alerts").data(c.t)["contact-points.yaml"]), &file))
	env := c.get("Secret", "grafana", "grafana-env").data(c.t)
	env["$"] = "$"
	points := map[string]contactSettings{}
	for _, point := range file.ContactPoints {
		s := point.Receivers[0].Settings
		for _, text := range []*string{&s.URL, &s.Addresses, &s.BotToken, &s.ChatID, &s.Message, &s.Payload.Template} {
			*text = os.Expand(*text, func(name string) string { return env[name] })
		}
		points[point.Name] = s
	}
	return points
}

func TestGrafanaTellsEveryReceiver(t *testing.T) {
	c := shared(t, bare+everyReceiver)
	points, env := c.contactPoints(), c.get("Secret", "grafana", "grafana-env").data(t)
	for name, secret := range map[string]string{
		"ntfy": "NTFY", "discord": "DISCORD", "slack": "SLACK", "webhook": "HOOK", "heartbeat": "BEAT",
	} {
		equal(t, name, points[name].URL, madeUp(secret))
	}
	equal(t, "the bot", points["telegram"].BotToken, madeUp("BOT"))
	equal(t, "its chat", points["telegram"].ChatID, "-100")
	equal(t, "email", points["email"].Addresses, "a@example.com;b@example.com")
	for setting, want := range map[string]string{
		"ENABLED": "true", "HOST": "smtp.example.com:587", "FROM_ADDRESS": "home@example.com",
		"USER": "home", "PASSWORD": madeUp("MAIL"), "STARTTLS_POLICY": "MandatoryStartTLS",
	} {
		equal(t, setting, env["GF_SMTP_"+setting], want)
	}

	var file struct {
		Policies []struct {
			Routes []struct {
				Receiver string
				Continue bool
			}
		}
	}
	check(t, yaml.Unmarshal([]byte(c.get("ConfigMap", "grafana", "alerts").data(t)["policies.yaml"]), &file))
	equal(t, "the routes, and whether each passes an alert on", fmt.Sprint(file.Policies[0].Routes),
		"[{heartbeat false} {ntfy true} {email true} {discord true} {telegram true} {slack true} {webhook true}]")

	alone := deploy(t, bare+"monitoring: {alerts: {ntfy: ((secret.NTFY))}}\n").provisioning()
	equal(t, "a sole receiver", alone.Policies[0].Receiver, "ntfy")
	equal(t, "the others are deleted", len(alone.DeleteContactPoints), len(points)-1)
}

// The checks of a user's files know what Grafana demands of each type.
func TestThePlatformsContactPointsPassTheChecksOfAUsersOwn(t *testing.T) {
	file := shared(t, bare+everyReceiver).get("ConfigMap", "grafana", "alerts").data(t)["contact-points.yaml"]
	file = strings.NewReplacer("croft-", "own-", "name: ", "name: own-").Replace(file)
	_, err := withExtras(t,
		spec.FileName, "", bare+everyReceiver+"    env: {PHONE_URL: a}\nhome: {env: {SOIL_TOKEN: a}}\n",
		"alerts/copy.yaml", "", file)
	check(t, err)
}

func TestAReceiverThatTheUsersPoliciesLeaveOutIsNamed(t *testing.T) {
	s, err := specFrom(bare + bucket + "monitoring: {alerts: {ntfy: ((secret.A)), webhook: ((secret.B))}}\n")
	c, err := planOf(s, err)
	check(t, err)
	s.Extras.Alerts = []spec.Extra{{Content: "apiVersion: 1\npolicies: [{receiver: webhook}]\n"}}
	equal(t, "the gaps", platform.Gaps(s, c.Plan.Graph),
		[]string{"ntfy gets no alert, since the policies in alerts/ do not name it"})
}

// notification runs a template as Grafana does, over numbers of alerts that have one summary.
func notification(t *testing.T, text, summary string, firing, resolved int) string {
	t.Helper()
	type alert struct{ Labels, Annotations map[string]string }
	var data struct {
		Alerts struct{ Firing, Resolved []alert }
	}
	a := alert{
		Labels:      map[string]string{"alertname": "Node down"},
		Annotations: map[string]string{"summary": summary, "description": "Look."},
	}
	for range firing {
		data.Alerts.Firing = append(data.Alerts.Firing, a)
	}
	for range resolved {
		data.Alerts.Resolved = append(data.Alerts.Resolved, a)
	}
	parsed, err := template.New("").Option("missingkey=zero").Funcs(template.FuncMap{
		"reReplaceAll": func(pattern, replacement, text string) string {
			return regexp.MustCompile(pattern).ReplaceAllString(text, replacement)
		},
	}).Parse(text)
	check(t, err)
	var out strings.Builder
	check(t, parsed.Execute(&out, data))
	return out.String()
}

func TestGrafanasMessagesAreReadable(t *testing.T) {
	points := shared(t, bare+everyReceiver).contactPoints()
	const markup = "@all *a* [b] `c` \\"
	equal(t, "Discord's", notification(t, points["discord"].Message, markup, 0, 1),
		"Over: Node down: @all \\*a\\* \\[b\\] \\`c\\` \\\\\n")
	equal(t, "Telegram's", notification(t, points["telegram"].Message, "@all a@b", 0, 1),
		"Over: Node down: @\u2060all a@b\n")

	phone, point := ntfy.Start(t, obtain(t, os.DirFS("../ntfy"), "ntfy"), ntfy.Options{}), points["ntfy"]
	for _, body := range []string{
		notification(t, point.Payload.Template, "edge", 2, 1),
		notification(t, point.Payload.Template, strings.Repeat("é", 500), 200, 100),
	} {
		request, err := http.NewRequest(http.MethodPost, phone.URL("alerts"), strings.NewReader(body))
		check(t, err)
		for name, value := range point.Headers {
			request.Header.Set(name, value)
		}
		response, err := http.DefaultClient.Do(request)
		check(t, err)
		check(t, response.Body.Close())
		equal(t, "ntfy's answer", response.StatusCode, http.StatusOK)
	}
	shown := phone.Messages("alerts")
	equal(t, "ntfy's", shown[0],
		ntfy.Message{Title: "Alerts", Message: "Node down: edge\nLook.\nNode down: edge\nOver: Node down: edge"})
	includes(t, "a long one", strings.Split(shown[1].Message, "\n"), "There are 200 in all.", "100 are over in all.")
}
