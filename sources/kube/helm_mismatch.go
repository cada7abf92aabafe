package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/scalesync/scalesync/internal/policy"
)

// mismatches describes each field that a manifest writes otherwise than the server stores it,
// of those for which matters is true. The server looks for an apply's conflicts before it
// normalises, so to it 1024Mi is a change of 1Gi, and the number 1 of the text "1".
func (s *snapshot) mismatches(manifest policy.Spec, matters func(policy.Path) bool) (lines []string) {
	kind := s.resource.kind
	chart, live := s.resource.specAsWritten(manifest), s.resource.specAsWritten(policy.SpecOf(s.whole.Object))
	var lists, explained []policy.Path
	for _, leaf := range kind.Leaves(chart) {
		if kind.Restarts && !isQuantityPath(leaf.Path) || !matters(leaf.Path) {
			continue
		}
		// An autoscaler's lists are owned whole.
		if i := slices.IndexFunc(leaf.Path, func(step policy.Step) bool { return step.Keyed }); i >= 0 && !kind.Restarts && !slices.ContainsFunc(lists, leaf.Path[:i].Equal) {
			lists = append(lists, leaf.Path[:i])
		}
		leaf.From = kind.Get(live, leaf.Path)
		if leaf.From != nil && !policy.Identical(leaf.From, kind.Get(chart, leaf.Path)) {
			leaf = leaf.Mask()
			lines = append(lines, fmt.Sprintf("%s is %s in the chart and %s live", leaf.Path, showAsWritten(leaf.To), showAsWritten(leaf.From)))
			explained = append(explained, leaf.Path)
		}
	}
	for _, list := range lists {
		if !slices.ContainsFunc(explained, list.Contains) && !policy.Identical(kind.Get(chart, list), kind.Get(live, list)) {
			lines = append(lines, fmt.Sprintf("%s has other items, or another order, in the chart than live", list))
		}
	}
	return lines
}

// showAsWritten tells a text from a number.
func showAsWritten(value any) string {
	if text, isText := value.(string); isText && !policy.IsDigest(text) {
		return fmt.Sprintf("%q", text)
	}
	return policy.Show(value)
}

// specAsWritten is specOf with no value normalised.
func (r *apiResource) specAsWritten(tree policy.Spec) policy.Spec {
	// The server stores a custom autoscaler as it is sent, and specOf hides its secrets.
	if r.trimCustom != nil && !r.kind.Restarts {
		return r.specOf(tree)
	}
	spec := policy.Dig[policy.Spec](tree, "spec")
	if r.kind.Restarts {
		var containers []any
		for _, item := range containersIn(policy.Dig[policy.Spec](spec, "template", "spec")) {
			containers = append(containers, containerSpecOf(item))
		}
		spec = policy.Spec{"containers": containers}
	}
	return policy.Dig[policy.Spec](withoutNulls(spec))
}

// conflictWarnings foretells the conflicts that Helm meets, with no change to its chart, once
// an object's fields are shared. Any second owner causes them, so no way of sharing avoids them.
func (s *snapshot) conflictWarnings(declared *policy.Declaration, revisions []revision, unread error) []string {
	const advice = "Write them in the chart exactly as they are live, or let the next upgrade be the one that takes them out. " +
		"--force-conflicts ends the sharing: after it, run handover again before they leave the chart"
	_, fields := s.share(declared)
	isShared := func(path policy.Path) bool {
		return slices.ContainsFunc(fields, func(field policy.Field) bool {
			return slices.Equal(s.body.ownershipPaths(field.Path)[0], s.body.ownershipPaths(path)[0])
		})
	}
	for _, revision := range revisions {
		manifest, err := revision.find(declared.Ref)
		if err != nil {
			unread = err
		}
		if lines := s.mismatches(manifest, isShared); lines != nil && revision.isServerSide() {
			return []string{fmt.Sprintf("an upgrade with the values of %s, or a rollback to it, fails on a conflict, as the server compares values as they are written: %s. %s",
				revision, strings.Join(lines, "; "), advice)}
		}
	}
	if unread != nil {
		return []string{fmt.Sprintf("the chart's values were not compared with the live ones: %v. Upgrades and rollbacks fail on a conflict "+
			`over shared fields that differ, if only in spelling, as 1024Mi does from 1Gi, and 1 from "1". %s`, unread, advice)}
	}
	return nil
}

// moveToServerSide says how to move a workload's release to server-side apply. That upgrade fails
// on a conflict in any of the release's objects, so all of the kinds that we write are compared.
func (c *client) moveToServerSide(ctx context.Context, workload *snapshot) string {
	const move = "move the release to server-side apply, with Helm 4: helm upgrade --server-side=true"
	switch lines, err := c.releaseMismatches(ctx, workload.object); {
	case err != nil:
		return fmt.Sprintf("First give the chart the live values wherever they differ (they were not compared: %v). Then %s", err, move)
	case lines != nil:
		return fmt.Sprintf("First give the chart the live values (%s). Then %s", strings.Join(lines, "; "), move)
	}
	return "First, with the same chart and values, " + move
}

// releaseMismatches covers the fields that have another owner than Helm, in a client-side revision.
func (c *client) releaseMismatches(ctx context.Context, o *object) (lines []string, err error) {
	revisions, err := c.currentRevisions(ctx, o)
	i := slices.IndexFunc(revisions, func(r revision) bool { return !r.isServerSide() })
	if i < 0 {
		return nil, err
	}
	manifests, err := revisions[i].manifests()
	for _, manifest := range manifests {
		s, err := c.snapshot(ctx, manifest.ref)
		if errors.Is(err, policy.ErrNoTarget) {
			continue
		} else if err != nil {
			return nil, err
		}
		others := s.owners.where(func(owner fieldOwner) bool { return !owner.isHelm() })
		for _, line := range s.mismatches(manifest.tree, func(path policy.Path) bool { return others.own(s.body.ownershipPaths(path)...) }) {
			lines = append(lines, fmt.Sprintf("in %s, %s", s.resource.title(manifest.ref), line))
		}
	}
	return lines, err
}
