package kube

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/scalesync/scalesync/internal/policy"
)

var (
	// secretKey matches the whole of a key, less its case and its separators. A key
	// that ends in FromEnv or Name only says where a secret is.
	secretKey = regexp.MustCompile(`(password|passwd|passphrase|secret|token|credentials?|connection|connectionstring|dsn|headers?|authorization|authvalue|` +
		`(api|app|application|access|account|secret|private|query|license|shared|client|subscription|master|db|tls|ssl)key)$|^(key|keytab|pass|pwd)$`)
	secretValue = regexp.MustCompile(`(?i)://[^/\s]*@|://[^/\s:]*:(\S*|[^/]*)@|^[^\s:/@]+[:/]\S*@\S|` + // a URL's user, with or without its scheme
		`(^|[?&;,\s])[\w-]*(password|pwd|secret|token|sig|signature|(api|access|account)[_-]?key)\s*=\s*[^\s"'~=]|` + // its query, or a connection string
		`[?&]([\w-]*key|code|auth|pass|p)=[^&]|"[\w-]*(password|secret|token|api[_-]?key)"\s*:\s*"[^"]|` + // other query keys, or JSON
		`\bbearer\s+\S|PRIVATE KEY-----`)
	keySeparators = strings.NewReplacer("_", "", "-", "")
)

// isSecret errs towards yes: a mistake hides a value from plans, and keeps its
// object from import.
func isSecret(key, value string) bool {
	return value != "" && (secretKey.MatchString(keySeparators.Replace(strings.ToLower(key))) || secretValue.MatchString(value))
}

// seemsToHoldSecret looks at every text of a tree, and at a variable's name and value.
func seemsToHoldSecret(tree any) bool {
	switch value := tree.(type) {
	case string:
		return isSecret("", value)
	case []any:
		return slices.ContainsFunc(value, seemsToHoldSecret)
	case policy.Spec:
		return isSecret(policy.Dig[string](value, "name"), policy.Dig[string](value, "value")) || seemsToHoldSecret(slices.Collect(maps.Values(value)))
	}
	return false
}

// secrets holds each secret by the digest that stands for it.
type secrets map[string]string

// unfilledMark follows the digest of a secret that has an unfilled variable, so that
// triggerBreakages finds one there. The variable's own default may be the secret.
const unfilledMark = "${UNFILLED}"

// conceal replaces the secrets in the value of a key with their digests, in place.
func (s secrets) conceal(key string, tree any) any {
	switch value := tree.(type) {
	case policy.Spec:
		for name, member := range value {
			value[name] = s.conceal(name, member)
		}
	case []any:
		for i, item := range value {
			value[i] = s.conceal(key, item)
		}
	case string:
		if isSecret(key, value) {
			digest := policy.DigestOf(value)
			if unfilledVariable.MatchString(value) {
				digest += unfilledMark
			}
			s[digest] = value
			return digest
		}
	}
	return tree
}

func secretsOf(write policy.Write) secrets {
	all := secrets{}
	if o, exists := write.Live.Native.(*object); exists && o != nil {
		if b, isCustom := o.body.(*customBody); isCustom {
			maps.Copy(all, b.secrets)
		}
	}
	if write.Declared != nil {
		maps.Copy(all, write.Declared.Secrets)
	}
	return all
}

func (s secrets) reveal(tree any) any {
	return policy.MapTexts(tree, func(text string) string { return cmp.Or(s[text], text) })
}

// checkKnown fails where a declaration came from the store, which has only digests.
func (s secrets) checkKnown(write policy.Write) (err error) {
	var sent []any
	if write.Action == policy.Create {
		sent = append(sent, write.Declared.Spec)
	}
	for _, field := range write.Fields {
		sent = append(sent, field.To)
	}
	policy.MapTexts(sent, func(text string) string {
		if policy.IsDigest(text) && s[text] == "" {
			err = policy.ErrSecretNotStored
		}
		return text
	})
	return err
}

// echoedObject is where the server repeats all of a patched object that it cannot decode.
var echoedObject = regexp.MustCompile(`(?s)^.*patch: Invalid value: ".*": (strict decoding error: )?|^.*strict decoding error: `)

// redact takes the secrets out of an error of the server or of a webhook.
func (s secrets) redact(err error) error {
	if err == nil {
		return nil
	}
	return policy.Redact(err, echoedObject.ReplaceAllString(err.Error(), "the installed CRD refuses it: "), maps.Values(s))
}
