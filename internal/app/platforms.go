package app

import (
	"slices"
	"time"

	"github.com/scalesync/scalesync/internal/config"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/sources/aws"
	"github.com/scalesync/scalesync/sources/azure"
	"github.com/scalesync/scalesync/sources/gcp"
	"github.com/scalesync/scalesync/sources/kube"
	"github.com/scalesync/scalesync/sources/manifest"
)

// platforms is the one table of platforms. It has a row for each platform's field
// in config.Target, whose JSON key is the platform's Name.
var platforms = []platform{
	{
		Platform:        kube.Platform,
		accessHint:      "check the network, kubernetes.kubeconfig and kubernetes.context",
		listedByDefault: true,
		watched:         true,
		locateOffline:   kube.Options{}.Locate,
		build: func(t config.Target, with providerOptions) targetParts {
			k := t.Kubernetes
			options := kube.Options{
				Kubeconfig: k.Kubeconfig, Context: k.Context, Namespaces: k.Namespaces, DefaultNamespace: k.DefaultNamespace,
				ExtraKinds: with.optInKinds, Interval: k.Interval.Duration, Observe: with.observe,
			}
			if t.Implicit {
				options.DefaultNamespace = kube.CurrentNamespace()
			}
			parts := targetParts{provider: kube.New(options), locate: options.Locate, origin: []any{options.DefaultNamespace}}
			if k.AuditLog != nil {
				parts.provider, parts.writeLog = kube.NewWithAuditLog(options, auditSource(k.AuditLog, with.observe))
				parts.trailInterval = k.AuditLog.Interval.Duration
			}
			return parts
		},
	},
	{
		Platform: aws.Platform,
		pauseCaution: `On AWS a pause is a tag, and terraform apply removes it from a resource that Terraform manages. ` +
			`To keep it, give the provider: ignore_tags { key_prefixes = ["scalesync.io/"] }`,
		listedByDefault: true,
		accessHint: "check the network, the credentials or aws.profile, aws.region and aws.account_id; " +
			"aws.role_arn needs sts:AssumeRole, the role's trust, and any aws.external_id that it asks for",
		build: func(t config.Target, with providerOptions) targetParts {
			a := t.AWS
			options := aws.Options{
				Region: a.Region, Profile: a.Profile, Endpoint: a.Endpoint, RoleARN: a.RoleARN, ExternalID: a.ExternalID,
				AccountID: a.AccountID, GroupNameTag: a.GroupNameTag, Interval: a.Interval.Duration, Observe: with.observe,
			}
			parts := targetParts{provider: aws.New(options), trailInterval: a.CloudTrailInterval.Duration}
			if a.GroupNameTag != "" {
				parts.origin = []any{a.GroupNameTag}
			}
			return parts
		},
	},
	{
		Platform: gcp.Platform,
		pauseCaution: `On Google Cloud a pause is a line of the description, and terraform apply may remove it from an autoscaler that Terraform manages. ` +
			`To keep it, give that resource: lifecycle { ignore_changes = [description] }`,
		accessHint: "check the network, gcp.project, and the credentials or gcp.credentials_file or gcp.token_file",
		build: func(t config.Target, with providerOptions) targetParts {
			g := t.GCP
			options := gcp.Options{
				Project: g.Project, CredentialsFile: g.CredentialsFile, TokenFile: g.TokenFile, Endpoint: g.Endpoint, Interval: g.Interval.Duration, Observe: with.observe,
			}
			return targetParts{provider: gcp.New(options), trailInterval: g.AuditLogInterval.Duration}
		},
	},
	{
		Platform: azure.Platform,
		pauseCaution: `On Azure a pause is a tag, and terraform apply may remove it from a setting that Terraform manages. ` +
			`To keep it, give that resource: lifecycle { ignore_changes = [tags["scalesync.io-pause-until"], tags["scalesync.io-pause-reason"]] }`,
		accessHint: "check the network, azure.subscription, and the credentials or azure.token_file",
		build: func(t config.Target, with providerOptions) targetParts {
			a := t.Azure
			options := azure.Options{
				Subscription: a.Subscription, ResourceGroups: a.ResourceGroups, TokenFile: a.TokenFile, Endpoint: a.Endpoint, Interval: a.Interval.Duration, Observe: with.observe,
			}
			return targetParts{provider: azure.New(options), locate: options.Locate, trailInterval: a.AuditLogInterval.Duration}
		},
	},
}

// platform is one row of the table.
type platform struct {
	*policy.Platform
	// accessHint names the settings that decide whether a target answers at all.
	accessHint string
	// pauseCaution says what else may remove a pause. Terraform takes a mark that it did not make for drift.
	pauseCaution string
	// listedByDefault is set where get reads the platform even if no settings and no argument name it.
	listedByDefault bool
	// watched is set where a change is seen at once, and not at the next poll.
	watched bool
	// locateOffline, if set, completes a document's ref where there are no settings.
	locateOffline func(policy.Ref) (policy.Ref, error)
	// build contacts nothing.
	build func(t config.Target, with providerOptions) targetParts
}

// providerOptions are what a command asks of a provider, beside the target's settings.
type providerOptions struct {
	// observe may be nil.
	observe callObserver
	// optInKinds are those that the provider serves.
	optInKinds []string
}

// targetParts is what a platform makes of one target's settings. Only provider is required.
type targetParts struct {
	provider policy.Provider
	// locate completes a document's ref, or says why it is not the target's.
	locate func(policy.Ref) (policy.Ref, error)
	// origin holds the settings that change what a document means. See app.origin.
	origin        []any
	trailInterval time.Duration
	writeLog      policy.WriteLog
}

func auditSource(log *config.AuditLog, observe callObserver) kube.AuditSource {
	if log.File != "" {
		return kube.AuditFile(log.File)
	}
	return &aws.ClusterLog{
		Cluster: log.EKSCluster, Options: aws.Options{Region: log.Region, Profile: log.Profile, RoleARN: log.RoleARN, Endpoint: log.Endpoint, Observe: observe},
	}
}

func platformNamed(name string) platform {
	return platforms[slices.IndexFunc(platforms, func(p platform) bool { return p.Name == name })]
}

func allPlatforms() (all []*policy.Platform) {
	for _, p := range platforms {
		all = append(all, p.Platform)
	}
	return all
}

// newReader returns a reader of every platform's documents.
func newReader() *manifest.Reader {
	return manifest.NewReader(append(allPlatforms(), policy.CalendarPlatform)...)
}

// OptInKinds lists the kinds that a target manages only if it asks for them.
func OptInKinds() (names []string) {
	for _, p := range platforms {
		names = append(names, p.OptInKinds()...)
	}
	return names
}
