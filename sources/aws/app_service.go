package aws

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/applicationautoscaling/types"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/sources/internal/poll"
)

// application is one namespace of Application Auto Scaling as a poll.Selective. A family
// is a scalable target with its policies and scheduled actions.
type application struct {
	*session
	namespace types.ServiceNamespace
	// costs are by kind.
	costs map[string]*costs
}

func applicationServices(s *session) (services []service) {
	for _, namespace := range types.ServiceNamespace("").Values() {
		services = append(services, application{s, namespace, map[string]*costs{appPolicyKindName: {}, appScheduleKindName: {}}})
	}
	return services
}

func (s application) Name() string { return fmt.Sprintf("Application Auto Scaling (%s)", s.namespace) }

func (application) Kinds() []*policy.Kind {
	return []*policy.Kind{appTargetKind, appPolicyKind, appScheduleKind}
}

func (s application) Holds(ref policy.Ref) bool { return ref.Scope == string(s.namespace) }

// Related adds the kinds that the guards need: targets always, and for targets whatever
// moves their bounds or would go with them.
func (application) Related(kinds []string) []string {
	return familyKinds(kinds, appTargetKindName, appPolicyKindName, appScheduleKindName)
}

// List asks for no children in a namespace that has no targets, as most have none.
func (s application) List(ctx context.Context, kinds []string) (poll.Listing, error) {
	return s.list(ctx, func(c *client, found poll.Listing) error {
		for _, kind := range kinds {
			if err := c.describeApp(ctx, &pager{pace: s.applicationPace}, appQuery{kind: kind, namespace: s.namespace}, found); err != nil || len(found) == 0 {
				return err
			}
		}
		return nil
	})
}

func (s application) ListOnly(ctx context.Context, kinds []string, targets []policy.Ref) (poll.Listing, error) {
	return s.list(ctx, func(c *client, found poll.Listing) error {
		for some := range slices.Chunk(resourceIDsOf(targets), appPageSize) {
			if err := c.describeApp(ctx, &pager{pace: s.applicationPace}, appQuery{kind: appTargetKindName, namespace: s.namespace, resourceIDs: some}, found); err != nil {
				return err
			}
		}
		registered := resourceIDsOf(slices.Collect(maps.Keys(found)))
		for _, kind := range kinds[1:] { // Related puts the targets first
			if err := s.describeChildren(ctx, s.costs[kind], appQuery{kind: kind, namespace: s.namespace, resourceIDs: registered}, found); err != nil {
				return err
			}
		}
		return nil
	})
}

// resourceIDsOf returns each once, as a resource may have several dimensions.
func resourceIDsOf(refs []policy.Ref) (ids []string) {
	for _, ref := range refs {
		ids = append(ids, targetOf(ref).resourceID)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

func (s application) Read(ctx context.Context, ref policy.Ref, _ poll.Listing) (*poll.Item, error) {
	return s.client.Load().readApp(ctx, ref)
}

// appRecord is the Native of a live resource, which may not exist.
type appRecord struct {
	// targetARN is "" for a target that is not registered, or is too old to have one.
	targetARN string
}

func (application) Live(ref policy.Ref, family poll.Listing) (live policy.Live, err error) {
	live.Ref = ref
	isTarget, target := ref.Kind == appTargetKindName, family[appParentOf(ref)]
	if isTarget {
		live.Uncounted, live.Unit = true, targetOf(ref).unit()
	}
	if target == nil {
		if !isTarget {
			live.Obstacle = fmt.Sprintf("its scalable target, %s, is not registered; declare a ScalableTarget for it, and sync that too", appParentOf(ref))
		}
		return live, nil
	}
	arn := target.Native.(*record).arn
	live.Native, live.Partial = appRecord{arn}, arn != ""
	item := family[ref]
	if item == nil {
		return live, nil
	}
	own := item.Native.(*record)
	switch live.Spec, live.UID = item.Spec, own.uid; {
	case isTarget:
		// Deregistering would take them all with it.
		live.Dependents = slices.DeleteFunc(slices.SortedFunc(maps.Keys(family), policy.Ref.Compare), func(other policy.Ref) bool { return other == ref })
		live.Symptoms = appTargetSymptoms(item.Spec)
		live.ScheduledBounds, err = scheduledBounds(family)
	case ref.Kind == appPolicyKindName && typeOf(item.Spec) == stepScaling:
		dependOnAlarms(&live, own.alarms)
	case ref.Kind == appPolicyKindName && typeOf(item.Spec) == targetTracking && len(own.alarms) == 0:
		live.Warnings = []string{"AWS has made no alarms for this policy, so it never fires; delete it, to have it created again"}
		live.Symptoms = []policy.Symptom{policy.NoAlarm.Because("AWS has made no alarms for it, so it never fires.")}
	}
	return live, err
}

// Inspect implements policy.Inspector. A pause is in the target's tags, which no listing has.
func (s application) Inspect(ctx context.Context, live policy.Live, _ *policy.Declaration) (facts policy.Facts, err error) {
	facts = live.Facts
	facts.Partial = false
	facts.Pause, err = s.client.Load().targetPause(ctx, live.Native.(appRecord).targetARN)
	return facts, err
}
