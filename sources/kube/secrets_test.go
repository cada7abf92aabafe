package kube

import (
	"errors"
	"strings"
	"testing"

	"github.com/scalesync/scalesync/internal/policy"
)

func TestWhatCountsAsASecret(t *testing.T) {
	for _, pair := range []string{
		"password x", "sentinelPassword x", "apiKey x", "authToken x", "clientSecret x", "connection x", "connectionString x", "credentials x",
		"awsSecretAccessKey x", "personalAccessToken x", "DB_PASSWORD x", "customHeaders X-Key=x", "key x",
		"host amqp://app:x@queue/", "host amqp://app:a/b@queue", "url https://x@example.com", "address app:x@tcp(db:3306)/shop",
		"url https://example.com/m?a=1&access_token=x", "target host=db password=x", "store Endpoint=sb://a;SharedAccessKey=x", "extra Bearer x",
		"url https://a/m?key=x", "url https://a/m?b=1&code=x", "url https://a/m?subscription-key=x", "url https://a/q?u=a&p=x", `body {"password": "x"}`,
		"host amqp://app:a b@queue", "address scott/x@db:1521/shop", "cosmosDBKey x",
	} {
		if key, value, _ := strings.Cut(pair, " "); !isSecret(key, value) {
			t.Errorf("%s is taken for no secret", pair)
		}
	}
	for _, pair := range []string{
		"passwordFromEnv DB_PASSWORD", "connectionFromEnv STORE", "secretName a", "keyspace shop", "watchKey /a", "oauthTokenURI https://example.com/token",
		"host amqp://queue:5672/", "serverAddress http://prometheus:9090", "start 0 8 * * 1-5", "user app@example.com", "password ",
		`query sum(rate(job:requests:rate5m{token="a",secret=~"b"}[2m] @ end()))`,
	} {
		if key, value, _ := strings.Cut(pair, " "); isSecret(key, value) {
			t.Errorf("%s is taken for a secret", pair)
		}
	}
}

func TestErrorsLoseTheirSecretsAndKeepTheirCause(t *testing.T) {
	cause := errors.New(`denied: a"<b, "a\"<b" and "a\"\u003cb" in a"<b-long`)
	err := secrets{"1": `a"<b`, "2": `a"<b-long`}.redact(cause)
	if want := `denied: (secret), "(secret)" and "(secret)" in (secret)`; err.Error() != want || !errors.Is(err, cause) {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestSpecKeepsNoDefaultOfAPlaceholderInASecret(t *testing.T) {
	for _, secret := range []string{"${PASSWORD:-hunter2}", `{{ .Values.password | default "hunter2" }}`} {
		spec := policy.Spec{"triggers": []any{policy.Spec{"type": "redis", "metadata": policy.Spec{"password": secret}}}}
		written := string(jsonBody(spec))
		found := secrets(tidyKEDA(spec))
		if stored := string(jsonBody(spec)); strings.Contains(stored, "hunter2") {
			t.Errorf("%s would be stored as %s", secret, stored)
		}
		if breakages := triggerBreakages(spec); len(breakages) != 1 {
			t.Errorf("%s has the breakages %v, want one", secret, breakages)
		}
		if sent := string(jsonBody(found.reveal(spec))); sent != written {
			t.Errorf("%s would be sent as %s", written, sent)
		}
	}
}
