//go:build linux

package faults

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
	"github.com/scalesync/scalesync/internal/testing/testenv"
	"github.com/scalesync/scalesync/syncer"
)

var soak = flag.Duration("soak", 0, "how long TestSoak churns (default: one reload and one round)")

// Values that neither the fleet's commits nor its edits take.
const (
	inWindow   = 380
	neverDue   = 390
	ruleLimit  = 960
	beyondRule = 990
)

var webhookEvents = []string{"repair", "hold", "invalid-commit", "actor", "early-resume"}

// soaker takes one daemon, with every feature on, through rounds that each use them all.
type soaker struct {
	*fleet
	daemon *e2e.Daemon
	told   func(event string) []e2e.Post
	// overlaid gets its value from an overlay's patch, and substituted from the settings.
	overlaid, substituted *member
	// cast holds the members that have a part in this round.
	cast map[*member]bool
}

func TestSoak(t *testing.T) {
	s := &soaker{fleet: newFleet(t, *seed)}
	s.addOverlays()
	s.requireSignatures()
	s.told = s.Listen(webhookEvents...)
	s.Settings["listen"], s.Settings["calendar"] = "127.0.0.1:0", "calendar"
	s.Settings["rules"] = []e2e.Map{{"max_at_most": ruleLimit}}
	s.Kube["grace"] = "1s"
	s.Kube["kubernetes"].(e2e.Map)["audit_log"] = e2e.Map{"file": s.Cluster.AuditLogPath()}
	for _, h := range s.Harnesses() {
		h.Target()["paths"] = []string{"fleet"}
	}
	s.Kube["paths"] = []string{"fleet", "apps/*/overlays/prod"}
	s.commit()
	s.daemon = s.Start()
	s.converge()
	gauges := startScraping(s.World, s.daemon)

	// A reload drops all that the syncer holds, and would hide a leak there. So they come
	// first, and each part of the run must level off by itself.
	started, rounds, reloads := time.Now(), 0, 0
	for ; reloads == 0 || time.Since(started) < *soak/3; reloads++ {
		if reloads > 0 {
			s.round()
			rounds++
		}
		s.reload()
	}
	withReloads := gauges.take()
	for first := rounds; rounds == first || time.Since(started) < *soak; rounds++ {
		s.round()
	}
	withoutReloads := gauges.take()

	silentFrom := time.Now()
	s.awaitActors()
	s.awaitFreshReads()
	counters := gauges.stop()
	awaitNoStrays(s.World, s.daemon)
	s.daemon.Stop()
	require.Equal(t, processesIn(s.Dir), nil)

	intents := s.judge(silentFrom)
	s.requireEveryFeatureActed(intents, counters)
	require.Equal(t, len(s.Records(audit.Start)), 1+reloads)
	t.Logf("%d rounds, %d reloads, %d intents, %d records, holds: %v", rounds, reloads, len(intents), len(s.Records()), countReasons(s.Records(audit.Hold)))
	requireLevel(t, "with reloads", withReloads)
	requireLevel(t, "without reloads", withoutReloads)
}

// addOverlays adds two HPAs that Kustomize renders, beside an overlay that no target reads.
func (s *soaker) addOverlays() {
	plain := hpas(s.World)
	overlay := func(name string, most int) string {
		return fmt.Sprintf("resources: [../../base]\npatches:\n- target: {name: %s}\n"+
			"  patch: '- {op: replace, path: /spec/maxReplicas, value: %d}'\n", name, most)
	}
	rendered := *plain
	rendered.declare = overlay
	rendered.prepare = func(name string) { s.Create("hpa", plain.declare(name, 5)) }

	s.overlaid, s.substituted = s.add(&rendered, "overlaid"), s.add(&rendered, "substituted")
	s.overlaid.file = "apps/shop/overlays/prod/kustomization.yaml"
	s.stage("apps/shop/base/kustomization.yaml", "resources: [overlaid.yaml, substituted.yaml]\n")
	s.stage("apps/shop/base/overlaid.yaml", plain.declare("overlaid", neverDue))
	s.stage("apps/shop/base/substituted.yaml", strings.Replace(plain.declare("substituted", neverDue), fmt.Sprint(neverDue), "${MOST}", 1))
	s.stage("apps/shop/overlays/staging/kustomization.yaml", overlay("overlaid", neverDue))
	s.redeclare(s.overlaid)
	s.substitute()
}

func (s *soaker) substitute() {
	s.substituted.expect(s.substituted.nextValue(), time.Now())
	s.Kube["substitute"] = e2e.Map{"MOST": s.substituted.declared()}
}

// requireSignatures has every commit signed, and the daemon check that.
func (s *soaker) requireSignatures() {
	if _, err := exec.LookPath("ssh-keygen"); err != nil {
		testenv.Require(s.T, fmt.Errorf("ssh-keygen: %w", testenv.ErrNotInstalled))
	}
	key := filepath.Join(s.Dir, "signing-key")
	s.Must(exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", key).Run())
	public, err := os.ReadFile(key + ".pub")
	s.Must(err)
	s.Settings["source"].(e2e.Map)["verify"] = e2e.Map{"allowed_signers": s.WriteFile("signers", "lab@example.com "+string(public))}
	s.configureGit("gpg.format", "ssh")
	s.configureGit("user.signingKey", key)
	s.configureGit("commit.gpgSign", "true")
}

func (s *soaker) configureGit(key, value string) {
	_, err := s.Repo.Git("config", key, value)
	s.Must(err)
}

// reload changes a variable in the settings, and waits for its write.
func (s *soaker) reload() {
	s.substitute()
	s.SaveSettings()
	s.Must(s.daemon.Process.Signal(syscall.SIGHUP))
	s.converge()
}

// castOnEachTarget picks, of each target, a member that fits and has no other part in this round.
func (s *soaker) castOnEachTarget(fits func(*member) bool) (picked []*member) {
	for _, target := range s.targets() {
		m := s.pick(1, func(m *member) bool { return m.ID.Target() == target && !s.cast[m] && fits(m) })[0]
		s.cast[m], picked = true, append(picked, m)
	}
	return picked
}

func idsOf(members []*member) (ids []string) {
	for _, m := range members {
		ids = append(ids, string(m.ID))
	}
	return ids
}

// round begins every kind of hold on every target, works beside them, and ends them.
func (s *soaker) round() {
	// A raised request gets grace.
	requesting := s.pick(1, func(m *member) bool { return m.kindName == "deployment" })[0]
	s.cast = map[*member]bool{s.substituted: true, s.overlaid: true, requesting: true}
	isSteady := func(m *member) bool { return !m.isBrief }
	hasMaximum := func(m *member) bool { return !m.isBrief && m.setLoad != nil }
	surged, windowed, breaking := s.castOnEachTarget((*member).canSurge), s.castOnEachTarget(hasMaximum), s.castOnEachTarget(hasMaximum)
	pausing, freezing := s.castOnEachTarget(isSteady), s.castOnEachTarget(isSteady)
	held := slices.Concat(surged, breaking, pausing, freezing)

	s.Run(0, append([]string{"pause", "--reason", "soak"}, idsOf(pausing)...)...)
	for _, m := range pausing {
		m.beginHold(paused)
		m.drift()
	}
	for _, m := range surged {
		m.surge()
	}
	s.commitUnsigned()

	for _, m := range breaking {
		m.beginHold(rule)
		s.stage(m.file, m.declare(m.Name, beyondRule))
	}
	for _, m := range freezing {
		m.beginHold(frozen)
		s.redeclare(m)
	}
	s.stage("calendar/freeze.yaml", occasion("Freeze", freezing, time.Now().Add(-time.Hour), time.Now().Add(time.Hour), "reason: soak"))
	opens, declared := soon(), map[*member]int{}
	for _, m := range windowed {
		declared[m] = m.declared()
		m.expect(inWindow, opens)
	}
	s.stageWindow(windowed, opens, opens.Add(time.Hour))
	s.redeclare(s.overlaid)
	isBrief := func(m *member) bool { return m.isBrief }
	for _, m := range slices.Concat(s.castOnEachTarget(isSteady), s.castOnEachTarget(isBrief), s.castOnEachTarget(isBrief)) {
		s.redeclare(m)
	}
	s.commit()
	for _, m := range held {
		s.Eventually(fmt.Sprint(m.ID, " to be held as ", m.heldBy()), func() bool { return s.Standing(m.ID).Held == m.heldBy() })
	}

	awaitCommands := s.startCommands(held)
	for _, m := range append(s.castOnEachTarget((*member).isEditable), requesting) {
		m.drift()
	}
	s.awaitLive((*member).isFree)
	awaitCommands()

	closes := soon()
	for _, m := range windowed {
		m.expect(declared[m], closes)
	}
	s.stageWindow(windowed, opens, closes)
	s.stage("calendar/freeze.yaml", "")
	for _, m := range slices.Concat(breaking, pausing, freezing) {
		m.endHold()
	}
	// A new declaration keeps the edits of later rounds from being a fight.
	for _, m := range slices.Concat(breaking, s.pick(len(s.members), func(m *member) bool { return m.unanswered > 1 })) {
		s.redeclare(m)
	}
	s.commit()
	s.Run(0, append([]string{"resume"}, idsOf(pausing)...)...)
	for _, m := range surged {
		m.subside()
	}
	s.converge()
}

// soon returns a time by which the daemon has usually read the next commit.
func soon() time.Time { return time.Now().Add(2500 * time.Millisecond).Truncate(time.Second) }

func occasion(kind string, members []*member, from, until time.Time, more string) string {
	return fmt.Sprintf("apiVersion: scalesync.io/v1\nkind: %s\nmetadata: {name: %s}\nspec: {ids: [\"%s\"], from: %s, until: %s, %s}\n",
		kind, strings.ToLower(kind), strings.Join(idsOf(members), `", "`), from.Format(time.RFC3339), until.Format(time.RFC3339), more)
}

func (s *soaker) stageWindow(members []*member, from, until time.Time) {
	s.stage("calendar/window.yaml", occasion("CapacityWindow", members, from, until, fmt.Sprint("max: ", inWindow)))
}

// commitUnsigned waits for such a commit to be refused. The next must declare the overlay anew.
func (s *soaker) commitUnsigned() {
	s.configureGit("commit.gpgSign", "false")
	s.Commit(s.overlaid.file, s.overlaid.declare(s.overlaid.Name, neverDue))
	s.configureGit("commit.gpgSign", "true")
	s.Eventually("every target to refuse the unsigned commit", func() bool {
		return !slices.ContainsFunc(s.Status().Targets, func(t syncer.TargetStatus) bool { return t.Rejected == nil })
	})
}

// startCommands runs those that only read. Each must name all that is held.
func (s *soaker) startCommands(held []*member) (await func()) {
	codes := map[string]int{"get": 0, "status --all": 1, "diff": 1, "audit report --since 5m -o html": 0}
	waits := map[string]func() e2e.Result{}
	for command := range codes {
		_, waits[command] = s.Background(strings.Fields(command)...)
	}
	return func() {
		for command, wait := range waits {
			result := wait()
			if result.Code != codes[command] {
				s.T.Fatalf("scalesync %s exited %d, want %d:\n%s", command, result.Code, codes[command], result.All())
			}
			for _, m := range held {
				// get lists autoscalers, and neither policies nor containers.
				if command != "get" || m.setLoad != nil {
					s.Contains(result.Stdout, m.Name)
				}
			}
		}
	}
}

// awaitActors waits until each platform's own log has named someone behind a drift.
func (s *soaker) awaitActors() {
	for _, evidence := range []string{"k8saudit:", "cloudtrail:", "cloudaudit:", "activitylog:"} {
		s.AwaitRecord(audit.Drift, func(r audit.Record) bool { return r.Actor != nil && strings.HasPrefix(r.Actor.Evidence, evidence) })
	}
}

// requireEveryFeatureActed looks for what no wait of a round has shown already.
func (s *soaker) requireEveryFeatureActed(intents []*intent, counters sample) {
	seen, applied := map[string]bool{}, map[string]float64{}
	for _, in := range intents {
		if in.applied > 0 {
			seen[fmt.Sprint(in.ID.Target(), ": a write caused by ", in.Cause)] = true
			seen[fmt.Sprint(in.ID.Target(), ": a write to ", in.Action)] = true
			applied[in.ID.Target()]++
		}
	}
	for _, r := range s.Records(audit.Hold, audit.Pause, audit.Resume, audit.Rejected) {
		seen[strings.TrimSpace(fmt.Sprint(r.ID.Target(), ": ", r.Event, " ", r.Reason))] = true
	}
	for _, event := range webhookEvents {
		for _, post := range s.told(event) {
			target, _, _ := strings.Cut(post.ID, "/")
			seen[target+": a post of "+event] = true
		}
	}

	wanted := []string{
		"a write caused by git", "a write caused by drift", "a write caused by window", "a write to create", "a write to delete",
		"hold " + paused, "hold " + capacity, "hold " + frozen, "hold " + rule, "pause", "resume early", "rejected",
	}
	for _, event := range webhookEvents {
		wanted = append(wanted, "a post of "+event)
	}
	for _, target := range s.targets() {
		for _, what := range wanted {
			if !seen[target+": "+what] {
				s.T.Errorf("%s never had: %s", target, what)
			}
		}
		series := fmt.Sprintf(`scalesync_writes_total{outcome="applied",target=%q}`, target)
		if counters[series] != applied[target] {
			s.T.Errorf("%s is %.0f, and the server applied %.0f", series, counters[series], applied[target])
		}
	}
	if !seen["prod: hold grace"] {
		s.T.Error("prod never had: hold grace")
	}
}
