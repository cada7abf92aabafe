package awssim

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"path"
	"regexp"
	"strings"
	"time"
)

var (
	identityARN = regexp.MustCompile(`^arn:aws:(?:iam|sts)::(\d{12}):(root|user/.+|federated-user/.+|assumed-role/[^/]+/[^/]+)$`)
	roleARN     = regexp.MustCompile(`^arn:aws:iam::(\d{12}):role/(?:[\w+=,.@-]+/)*[\w+=,.@-]+$`)
	sessionName = regexp.MustCompile(`^[\w+=,.@-]{2,64}$`)

	assumeRoleInput = fields{
		"RoleArn":         required(matching(roleARN)),
		"RoleSessionName": required(matching(sessionName)),
		"SourceIdentity":  matching(sessionName),
		"ExternalId":      text(2, 1224),
		"DurationSeconds": integer(900, 43200),
		"PolicyArns":      list(structure(fields{"arn": longText}), 0, 10),
	}
)

// Identity is who an access key belongs to.
type Identity struct {
	// ARN names a user, the root, an assumed role or a federated user, and
	// gives the account.
	ARN string
	// Console marks the key as a console session's.
	Console bool
	// SourceIdentity is the person behind an assumed role.
	SourceIdentity string
}

// principal is an identity with its ARN taken apart.
type principal struct {
	Identity
	account string
	kind    string // CloudTrail's userIdentity.type
	name    string // the user's or the session's
	role    string

	// Only for keys that AssumeRole issued.
	token           string
	issuer          string
	issued, expires time.Time
}

// AddIdentity says who an access key belongs to. Any other key K is the user K
// of the default account. It panics if the ARN names no kind of caller.
func (s *Server) AddIdentity(accessKey string, id Identity) {
	if err := id.Validate(); err != nil {
		panic("awssim: add identity: " + err.Error())
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.principals[accessKey] = newPrincipal(id)
}

// Validate reports whether [Server.AddIdentity] would take the identity.
func (id Identity) Validate() error {
	if !identityARN.MatchString(id.ARN) {
		return fmt.Errorf("%q is not the ARN of a user, root or assumed role", id.ARN)
	}
	return nil
}

// RequireExternalID makes AssumeRole deny the role to calls without this ID.
func (s *Server) RequireExternalID(roleARN, externalID string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.externalIDs[roleARN] = externalID
}

// SetSessionDuration sets how long new sessions last, whatever the caller asks
// for. Zero gives the choice back to the caller.
func (s *Server) SetSessionDuration(d time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sessionDuration = d
}

func (s *Server) principal(accessKey string) principal {
	if p, ok := s.principals[accessKey]; ok {
		return p
	}
	return newPrincipal(Identity{ARN: "arn:aws:iam::" + DefaultAccount + ":user/" + accessKey})
}

// newPrincipal takes a valid identity.
func newPrincipal(id Identity) principal {
	m := identityARN.FindStringSubmatch(id.ARN)
	parts := strings.Split(m[2], "/")
	p := principal{Identity: id, account: m[1], name: path.Base(m[2])}
	switch parts[0] {
	case "root":
		p.kind = "Root"
	case "user":
		p.kind = "IAMUser"
	case "federated-user":
		p.kind = "FederatedUser"
	default:
		p.kind, p.role = "AssumedRole", parts[1]
		p.issuer = "arn:aws:iam::" + p.account + ":role/" + p.role
	}
	return p
}

// id is the principal's unique ID, in the form that IAM gives its kind.
func (p principal) id() string {
	switch p.kind {
	case "Root":
		return p.account
	case "FederatedUser":
		return p.account + ":" + p.name
	case "AssumedRole":
		return uniqueID("AROA", p.issuer) + ":" + p.name
	default:
		return uniqueID("AIDA", p.ARN)
	}
}

func uniqueID(prefix, arn string) string {
	return fmt.Sprintf("%s%X", prefix, sha256.Sum256([]byte(arn)))[:21]
}

// authenticate checks the token and expiry of a key that AssumeRole issued.
func (c *call) authenticate() *apiError {
	switch {
	case c.caller.token == "":
		return nil
	case c.caller.token != c.sessionToken:
		return c.accessError("InvalidClientTokenId", "The security token included in the request is invalid")
	case !c.now.Before(c.caller.expires):
		return c.expired()
	}
	return nil
}

func getCallerIdentity(c *call, _ tree) (tree, *apiError) {
	return tree{"Account": c.Account, "Arn": c.caller.ARN, "UserId": c.caller.id()}, nil
}

func assumeRole(c *call, in tree) (tree, *apiError) {
	role := in.text("RoleArn")
	if want, ok := c.server.externalIDs[role]; ok && want != in.text("ExternalId") {
		return nil, c.denied()
	}
	account := roleARN.FindStringSubmatch(role)[1]
	p := newPrincipal(Identity{
		ARN:            "arn:aws:sts::" + account + ":assumed-role/" + path.Base(role) + "/" + in.text("RoleSessionName"),
		SourceIdentity: cmp.Or(c.caller.SourceIdentity, in.text("SourceIdentity")),
	})
	asked := time.Duration(in.number("DurationSeconds")) * time.Second
	p.token, p.issuer = rand.Text(), role
	p.issued, p.expires = c.now, c.now.Add(cmp.Or(c.server.sessionDuration, asked, time.Hour))
	key := "ASIA" + rand.Text()[:16]
	c.server.principals[key] = p
	return tree{
		"AssumedRoleUser": tree{"Arn": p.ARN, "AssumedRoleId": p.id()},
		"Credentials": tree{
			"AccessKeyId": key, "SecretAccessKey": rand.Text(), "SessionToken": p.token, "Expiration": p.expires,
		},
	}, nil
}
