package alerts

import (
	"math"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A receiverType is what Grafana demands of a receiver's settings. Each field lists keys, with a dot before a key
// inside another. Grafana passes over any other key.
type receiverType struct {
	// required are text, unless they are among numbers too.
	required, numbers string
	// texts, flags and textMaps may be left out.
	texts, flags, textMaps string
	// check has the rest of its rules.
	check func(settings)
}

const (
	tlsTexts = "tlsConfig.caCertificate tlsConfig.clientCertificate tlsConfig.clientKey"
	// httpTexts are shared by the two kinds of plain webhook.
	httpTexts = "httpMethod authorization_scheme authorization_credentials username password title message"
)

// receiverTypes are those of Grafana 13.2, by their names in lower case.
var receiverTypes = map[string]receiverType{
	"dingding": {required: "url", texts: "msgType title message"},
	"discord": {
		required: "url", texts: "title message avatar_url", flags: "use_discord_username use_embed_description",
	},
	"email":      {required: "addresses", texts: "message subject", flags: "singleEmail"},
	"googlechat": {required: "url", texts: "title message", flags: "hide_open_button hide_version_info"},
	"jira": {
		required: "api_url project issue_type",
		texts: "summary description priority reopen_transition resolve_transition wont_fix_resolution " +
			"reopen_duration dedup_key_field user password api_token",
		check: checkJira,
	},
	"kafka": {
		required: "kafkaRestProxy kafkaTopic", texts: "description details username password apiVersion kafkaClusterId",
		check: checkKafka,
	},
	"line": {required: "token", texts: "title description"},
	"mqtt": {
		required: "brokerUrl topic", texts: "clientId message messageFormat username password " + tlsTexts,
		flags: "retain tlsConfig.insecureSkipVerify", check: checkMQTT,
	},
	"oncall": {required: "url", texts: httpTexts, check: checkAuthorization},
	"opsgenie": {
		required: "apiKey", texts: "apiUrl message description sendTagsAs", flags: "autoClose overridePriority",
		check: checkOpsgenie,
	},
	"pagerduty": {
		required: "integrationKey", texts: "severity class component group summary source client client_url url",
		textMaps: "details",
	},
	"prometheus-alertmanager": {required: "url", texts: "basicAuthUser basicAuthPassword"},
	"pushover": {
		required: "userKey apiToken", texts: "device sound okSound title message", flags: "uploadImage",
		check: checkPushover,
	},
	"sensugo": {required: "url apikey", texts: "entity check namespace handler message"},
	"slack": {
		texts: "endpointUrl url token recipient text title username icon_emoji icon_url mentionChannel mentionUsers " +
			"mentionGroups color footer",
		check: checkSlack,
	},
	"sns": {
		texts: "api_url topic_arn phone_number target_arn subject message " +
			"sigv4.region sigv4.access_key sigv4.secret_key sigv4.profile sigv4.role_arn",
		textMaps: "attributes", check: checkSNS,
	},
	"teams": {required: "url", texts: "message title sectiontitle"},
	"telegram": {
		required: "bottoken chatid", numbers: "chatid", texts: "message parse_mode",
		flags: "disable_web_page_preview protect_content disable_notifications", check: checkTelegram,
	},
	"threema":   {required: "gateway_id recipient_id api_secret", texts: "title description", check: checkThreema},
	"victorops": {required: "url", texts: "messageType title description"},
	"webex": {
		texts: "message room_id api_url bot_token", check: func(s settings) { s.expect("api_url", isURL, aURL) },
	},
	"webhook": {
		required: "url",
		texts: httpTexts + " " + tlsTexts +
			" hmacConfig.secret hmacConfig.header hmacConfig.timestampHeader payload.template",
		flags: "tlsConfig.insecureSkipVerify", textMaps: "headers payload.vars", check: checkWebhook,
	},
	"wecom": {texts: "endpointUrl url agent_id corp_id secret msgtype message title touser", check: checkWeCom},
}

const aURL = "a URL, such as https://example.com/hook"

func isURL(text string) bool {
	_, err := url.Parse(text)
	return err == nil
}

func checkJira(s settings) {
	s.expect("api_url", isURL, aURL)
	s.expect("reopen_duration", isDuration, aDuration)
	s.expect("dedup_key_field", regexp.MustCompile(`^[0-9]+$`).MatchString, "the number of a custom field")
	s.section("fields")
	for _, name := range s.items(s.node, "labels") {
		s.text(name, "a label")
	}
	if !s.has("api_token") {
		s.need("user password", "unless it has api_token")
	} else if s.has("user") || s.has("password") {
		s.fail(s.node, "%s takes either api_token, or user and password", s.receiver)
	}
}

func checkKafka(s settings) {
	s.oneOf("apiVersion", "v2", "v3")
	if s.is("apiVersion", "v3") {
		s.need("kafkaClusterId", "with apiVersion v3")
	}
}

func checkMQTT(s settings) {
	s.expect("brokerUrl", isURL, "a URL, such as tcp://example.com:1883")
	s.oneOf("messageFormat", "json", "text")
	s.expect("qos", integerIn(0, 2), "0, 1 or 2")
	s.section("tlsConfig")
}

func checkOpsgenie(s settings) {
	s.oneOf("sendTagsAs", "tags", "details", "both")
	kinds := []string{"team", "teams", "user", "escalation", "schedule"}
	for _, item := range s.items(s.node, "responders") {
		responder := settings{own: s.own, node: item, receiver: "a responder"}
		responder.check(receiverType{required: "type", texts: "id name username"})
		if responder.is("type", "teams") {
			responder.need("name", "with the type teams")
		} else if !slices.ContainsFunc([]string{"id", "name", "username"}, responder.has) {
			s.fail(item, "a responder needs one of id, name and username")
		}
		isKind := func(text string) bool {
			return strings.Contains(text, "{{") || slices.Contains(kinds, strings.ToLower(text))
		}
		responder.expect("type", isKind, "a template, or one of "+strings.Join(kinds, ", "))
	}
}

func checkPushover(s settings) {
	s.expect("priority", isInteger, "a whole number")
	s.expect("okPriority", isInteger, "a whole number")
}

func checkSlack(s settings) {
	const chatAPI = "https://slack.com/api/chat.postMessage"
	s.expect("url", isURL, aURL)
	s.oneOf("mentionChannel", "here", "channel")
	address := "url"
	if !s.has(address) {
		address = "endpointUrl"
	}
	if !s.has(address) || s.is(address, chatAPI) {
		s.need("token recipient", "unless its url is a webhook's")
	}
}

func checkSNS(s settings) {
	isARN := func(text string) bool { return strings.HasPrefix(text, "arn:") && strings.Count(text, ":") >= 5 }
	const anARN = "an ARN, such as arn:aws:sns:us-east-1:123456789012:alerts"
	s.expect("topic_arn", isARN, anARN)
	s.expect("target_arn", isARN, anARN)
	if !slices.ContainsFunc([]string{"topic_arn", "target_arn", "phone_number"}, s.has) {
		s.fail(s.node, "%s needs one of the settings topic_arn, target_arn and phone_number", s.receiver)
	}
	s.section("sigv4")
	if s.has("sigv4.access_key") || s.has("sigv4.secret_key") {
		s.need("sigv4.access_key sigv4.secret_key", "if it has the other key")
	}
}

func checkTelegram(s settings) {
	s.expect("message_thread_id", integerIn(math.MinInt32, math.MaxInt32), "a whole number of 32 bits")
	isMode := func(text string) bool {
		return slices.Contains([]string{"markdown", "markdownv2", "html", "none"}, strings.ToLower(text))
	}
	s.expect("parse_mode", isMode, "one of Markdown, MarkdownV2, HTML, None")
}

func checkThreema(s settings) {
	isID := func(text string) bool { return len(text) == 8 }
	isGateway := func(text string) bool { return isID(text) && strings.HasPrefix(text, "*") }
	s.expect("gateway_id", isGateway, "8 characters, of which the first is *")
	s.expect("recipient_id", isID, "8 characters")
}

func checkAuthorization(s settings) {
	if s.has("username") && s.has("password") && s.has("authorization_credentials") {
		s.fail(s.node, "%s takes either username and password, or authorization_credentials", s.receiver)
	}
}

// reservedHeaders are those that a webhook cannot set.
const reservedHeaders = "accept-charset accept-encoding authorization connection content-encoding content-length " +
	"cookie date expect forwarded host keep-alive max-forwards origin proxy-authenticate proxy-authorization referer " +
	"set-cookie te trailer transfer-encoding upgrade user-agent via x-forwarded-for x-real-ip"

func checkWebhook(s settings) {
	checkAuthorization(s)
	for _, path := range []string{"tlsConfig", "hmacConfig", "payload", "http_config"} {
		s.section(path)
	}
	if s.get("http_config.oauth2") != nil {
		s.need("http_config.oauth2.client_id http_config.oauth2.client_secret http_config.oauth2.token_url", "")
	}
	headers := s.get("headers")
	if headers == nil || headers.Kind != yaml.MappingNode {
		return
	}
	for pair := range slices.Chunk(headers.Content, 2) {
		switch name := strings.ToLower(pair[0].Value); {
		case name == "authorization":
			s.fail(pair[0], "Grafana does not let a webhook set this header; "+
				"use the settings authorization_scheme and authorization_credentials")
		case slices.Contains(strings.Fields(reservedHeaders), name):
			s.fail(pair[0], "Grafana does not let a webhook set the header %s; take it out", pair[0].Value)
		}
	}
}

func checkWeCom(s settings) {
	if !s.has("url") {
		s.need("secret agent_id corp_id", "unless it has url")
	}
}
