package gateway

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/scalesync/scalesync/internal/config"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/awssim"
)

type awsAPI struct {
	settings *config.AWS
	config   aws.Config
	// domain follows a service's name in its host, as in ".us-east-1.amazonaws.com".
	domain string
}

func openAWS(ctx context.Context, settings *config.AWS) (platform api, region string, err error) {
	loaded, err := awsconfig.LoadDefaultConfig(ctx, awsconfig.WithRegion(settings.Region), awsconfig.WithSharedConfigProfile(settings.Profile))
	if err != nil {
		return nil, "", fmt.Errorf("load the AWS configuration: %w", err)
	} else if loaded.Region == "" {
		return nil, "", errors.New("no AWS region is set; set aws.region in the settings")
	}
	endpoint, err := autoscaling.NewDefaultEndpointResolverV2().ResolveEndpoint(ctx, autoscaling.EndpointParameters{Region: &loaded.Region})
	if err != nil {
		return nil, "", err
	}
	a := &awsAPI{settings, loaded, strings.TrimPrefix(endpoint.URI.Host, "autoscaling")}
	if settings.RoleARN != "" {
		a.config.Credentials = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(a.sts(), settings.RoleARN, func(o *stscreds.AssumeRoleOptions) {
			o.RoleSessionName = "scalesync-self-test"
			if settings.ExternalID != "" {
				o.ExternalID = &settings.ExternalID
			}
		}))
	}
	return a, loaded.Region, nil
}

// originOf heeds none of the SDK's variables, so that writes go where the identity came from.
func (a *awsAPI) originOf(signingName string) string {
	if a.settings.Endpoint != "" {
		return a.settings.Endpoint
	}
	return "https://" + signingName + a.domain
}

func (a *awsAPI) sts() *sts.Client {
	return sts.NewFromConfig(a.config, func(o *sts.Options) { o.BaseEndpoint = new(a.originOf("sts")) })
}

func (a *awsAPI) identify(ctx context.Context) (string, error) {
	identity, err := a.sts().GetCallerIdentity(ctx, &sts.GetCallerIdentityInput{})
	if err != nil {
		return "", err
	}
	account := aws.ToString(identity.Account)
	if a.settings.AccountID != "" && account != a.settings.AccountID {
		return "", fmt.Errorf("the credentials are for account %s, but account_id is %s", account, a.settings.AccountID)
	}
	return account, nil
}

func (a *awsAPI) send(ctx context.Context, c *Call) (*http.Response, error) {
	signingName := strings.Replace(c.AWS.Service, "cloudwatch", "monitoring", 1)
	r, err := c.requestTo(ctx, a.originOf(signingName))
	if err != nil {
		return nil, err
	}
	credentials, err := a.config.Credentials.Retrieve(ctx)
	if err != nil {
		return nil, err
	}
	if err := v4.NewSigner().SignHTTP(ctx, credentials, r, fmt.Sprintf("%x", sha256.Sum256(c.Body)), signingName, a.config.Region, time.Now()); err != nil {
		return nil, err
	}
	return upstream.Do(r)
}

// replaced reads nothing, as AWS describes a resource in another shape than it takes it.
func (*awsAPI) replaced(context.Context, *Call) ([]byte, error) { return nil, nil }

// awsNames lists for each service the members that name what a write touches, or what that acts on.
var awsNames = map[string][]string{
	"autoscaling":             {"AutoScalingGroupName", "ResourceId", "LaunchTemplateName"},
	"application-autoscaling": {"ResourceId", "ResourceARN"},
	"cloudwatch":              {"AlarmName", "AlarmNames", "ResourceARN", "AlarmActions", "OKActions", "InsufficientDataActions"},
	"ec2":                     {"LaunchTemplateName"},
	"ecs":                     {"cluster", "clusterName", "family", "taskDefinition", "taskDefinitions"},
}

var (
	awsRead = regexp.MustCompile(`^(Describe|List|LookupEvents$|GetCallerIdentity$)`)
	// beforeName is what precedes the name in an ECS service's ID and in the ARNs that have one.
	beforeName = regexp.MustCompile(`^service/|^arn:[^/]*:(alarm:|autoScalingGroupName/|task-definition/)`)
	afterName  = regexp.MustCompile(`[/:].*`)
)

func (*awsAPI) vet(g *Gateway, c *Call) (err error) {
	if c.AWS, err = awssim.Decode(c.Method, c.URL, c.Header, c.Body); err != nil {
		return err
	}
	c.Write = !awsRead.MatchString(c.AWS.Action)
	if !c.Write {
		return nil
	} else if awsNames[c.AWS.Service] == nil {
		return errUnknownWrite
	}
	input := policy.As[any](c.AWS.Input)
	// Both calls then act on something that no other member names.
	if strings.HasPrefix(policy.Dig[string](input, "PolicyName"), "arn:") || c.AWS.Service == "ecs" && strings.Contains(policy.Dig[string](input, "service"), "/") {
		return errUnknownWrite
	}
	var names []string
	for _, value := range valuesOf(input, awsNames[c.AWS.Service]...) {
		names = append(names, nameIn(g, value))
	}
	return errors.Join(g.requireOwn(names...), requireOnly(input, "0", "MinSize", "DesiredCapacity", "MinCapacity", "desiredCount"))
}

// nameIn returns the part of an ID or an ARN that must be under the prefix.
func nameIn(g *Gateway, id string) string {
	// A scalable target's ARN holds no name. It is ours if a registration of ours returned it.
	registered := func(c Call) bool {
		return c.AWS.Action == "RegisterScalableTarget" && bytes.Contains(c.Reply, []byte(`"`+id+`"`))
	}
	switch {
	case strings.Contains(id, ":scalable-target/") && slices.ContainsFunc(g.finishedWrites(), registered):
		return g.prefix
	case beforeName.MatchString(id):
		return afterName.ReplaceAllString(beforeName.ReplaceAllString(id, ""), "")
	}
	return id
}
