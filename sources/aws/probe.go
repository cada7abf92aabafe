package aws

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudtrail"

	"github.com/scalesync/scalesync/internal/policy"
)

// prober collects what the services find out about their permissions.
type prober struct {
	policy.Needs
	// nowhere is a name that nothing has.
	nowhere  string
	findings []policy.Finding
}

// Probe implements policy.Provider. It tries only the services that the refs belong to.
func (p *provider) Probe(ctx context.Context, needs policy.Needs) []policy.Finding {
	prober := &prober{Needs: needs, nowhere: "scalesync-doctor-" + rand.Text()}
	for i, service := range p.services {
		if len(prober.kindsOf(service)) > 0 || len(needs.Refs) == 0 && i == 0 {
			service.probe(ctx, prober)
		}
	}
	_, err := p.lookup(ctx, &cloudtrail.LookupEventsInput{StartTime: new(time.Now()), MaxResults: new(int32(1))})
	trail := finding("cloudtrail:LookupEvents", err)
	trail.Optional = true
	return append(prober.findings, trail)
}

// kindsOf returns the kinds of the refs that belong to a service.
func (p *prober) kindsOf(s service) (kinds []string) {
	for _, ref := range p.Refs {
		if holds(s, ref) && !slices.Contains(kinds, ref.Kind) {
			kinds = append(kinds, ref.Kind)
		}
	}
	return kinds
}

// add keeps one finding for each permission. A failure replaces a success.
func (p *prober) add(found policy.Finding) {
	if i := slices.IndexFunc(p.findings, func(other policy.Finding) bool { return other.What == found.What }); i < 0 {
		p.findings = append(p.findings, found)
	} else if found.Err != nil {
		p.findings[i] = found
	}
}

// read takes the result of asking for something that does not exist.
func (p *prober) read(permission string, err error) {
	if isNotFound(err) {
		err = nil
	}
	p.add(finding(permission, explain(err)))
}

// writes tries the writes that a kind needs, on something that does not exist. remove is
// "" for a kind that is never deleted.
func (p *prober) writes(kind, prefix, put, remove string, try func(policy.Action) error) {
	if !p.Write || !slices.ContainsFunc(p.Refs, func(ref policy.Ref) bool { return ref.Kind == kind }) {
		return
	}
	err := try(policy.Update)
	p.add(writeFinding(prefix+put, err))
	// An emulator may store what AWS would refuse; deleting then tidies up.
	if remove != "" && (p.Prune || err == nil) {
		p.add(writeFinding(prefix+remove, try(policy.Delete)))
	}
}

func finding(permission string, err error) policy.Finding {
	found := policy.Finding{What: permission, Err: err}
	if isDenied(err) {
		found.Mend = "allow " + permission + " in the principal's IAM policy"
	}
	return found
}

// writeFinding takes a refusal of the request's content as proof of the permission.
func writeFinding(permission string, err error) policy.Finding {
	if code := errorCode(err); isNotFound(err) || strings.HasPrefix(code, "Validation") || strings.HasPrefix(code, "InvalidParameter") {
		err = nil
	}
	found := finding(permission, explain(err))
	if found.Mend != "" {
		found.Mend += "; a grant that is limited to named or tagged resources shows as missing too"
	}
	return found
}
