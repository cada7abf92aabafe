package config

import "testing"

func TestCloudSettingsAreChecked(t *testing.T) {
	isolate(t)
	for block, fault := range map[string]string{
		"gcp: {project: 123456789012}":                   "s.yaml:1:27: targets[0].gcp.project",
		"gcp: {credentials_file: a, token_file: b}":      "s.yaml:1:27: targets[0].gcp.credentials_file has no use",
		"gcp: {endpoint: 'http://proxy.example.com'}":    "s.yaml:1:27: targets[0].gcp.endpoint would send the token in the clear",
		"azure: {endpoint: 'https://example.com/azure'}": "s.yaml:1:29: targets[0].azure.endpoint must be a scheme and a host",
		"azure: {subscription: Production}":              "s.yaml:1:29: targets[0].azure.subscription",
		"azure: {resource_groups: [a/b]}":                "s.yaml:1:47: targets[0].azure.resource_groups[0]",
	} {
		write(t, "s.yaml", "targets: [{name: a, "+block+"}]")
		_, err := loadWith(t, "s.yaml")
		wantFaults(t, err, fault)
	}
}

func TestCloudSettingsAreTidied(t *testing.T) {
	dir := isolate(t)
	write(t, "etc/s.yaml", `targets:
- {name: a, gcp: {credentials_file: key.json, endpoint: "http://[::1]:4567"}}
- {name: b, azure: {subscription: 0000000A-0000-0000-0000-000000000000, resource_groups: [Shop, api, shop], token_file: token}}`)
	targets := mustLoad(t, "etc/s.yaml").Targets
	equal(t, targets[0].GCP.CredentialsFile, dir+"/etc/key.json")
	equal(t, targets[1].Azure.TokenFile, dir+"/etc/token")
	equal(t, targets[1].Azure.Subscription, "0000000a-0000-0000-0000-000000000000")
	equal(t, targets[1].Azure.ResourceGroups, []string{"api", "shop"})
}
