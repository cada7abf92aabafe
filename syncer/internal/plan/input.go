package plan

import (
	"reflect"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
)

// Input is all that a plan for one resource rests on. Make never changes it.
type Input struct {
	ID       policy.ID
	Kind     *policy.Kind
	Settings Settings
	Mode     Mode
	Now      time.Time

	Revision Revision
	// Declared is nil for an orphan: a resource that Git no longer declares.
	Declared *Declared
	// State is nil if nothing is remembered of the resource.
	State *State
	// Place is the ID of the cluster or account.
	Place string
	// Live has its ReadAt on the clock of Now. It says nothing if ReadErr is set.
	Live    policy.Live
	ReadErr error

	// Rules are those that select it.
	Rules []policy.Rule
	// ParentCounts, for a schedule under rules, are those of what it bounds.
	ParentCounts []Counts
	// Calendar has the windows and freezes that select it, and Stored what the first of
	// those freezes has kept, if anything.
	Calendar policy.Calendar
	Stored   *StoredWindows
	// ScheduledBounds are what declared schedules do to its bounds.
	ScheduledBounds []policy.ScheduledBound
	// Rivals are the others that have, or come first for, the key that NewKey returns.
	Rivals []Rival
	// Missing are the declared resources that it comes after, and that do not exist.
	// MissingHeld is set if one of them is held, and says which.
	Missing     []policy.ID
	MissingHeld string
	// DeclaredTwice is set if Git declares the same object by its alias too.
	DeclaredTwice bool
	// Needed is set if Git declares something that comes after it.
	Needed bool
	Orphan Orphan

	// These are answers that take an API call. They are nil until the platform has
	// been asked.
	Inspection *Inspection
	Count      *Count
	DryRun     *DryRun
	Operation  *Operation

	// withoutConfirmations has a plan ignore them, which shows the holds that they pass.
	withoutConfirmations bool
	// waiting are held fields whose bounds get, meanwhile, the values that nothing holds.
	waiting []Field
	// heldCommit is set where Declared is what a held change or deletion would replace, and only
	// windows may write.
	heldCommit Hold
}

// Settings are those of the target that bear on a plan.
type Settings struct {
	Grace, Settle time.Duration
	Prune         bool
	PruneLimit    int
}

// Mode says for whom a plan is made.
type Mode struct {
	// Daemon is set for the daemon's own reconciles, and not for a person's sync.
	Daemon bool
	// Write is set where the plan will be carried out.
	Write, Force bool
	// Caller is the person who ran the sync.
	Caller string
}

// Revision is the one that the declaration comes from.
type Revision struct {
	ID string
	// Local is set on files that did not come from Git, and so are unreviewed.
	Local bool
	// Declarations counts those of the whole target.
	Declarations int
}

// Declared is a declaration with what Git says of it. It is stored.
type Declared struct {
	*policy.Declaration
	// Commits changed it since it was last in sync, and Changed is when the latest
	// of them was accepted. That is zero for the first version that was seen.
	Commits []policy.Commit `json:"commits,omitempty"`
	Changed time.Time       `json:"changed,omitzero"`
	// ConfirmedAt is when its confirmations last changed, and zero in the same case.
	ConfirmedAt time.Time `json:"confirmed_at,omitzero"`
	// Predecessor is set if Git declared what it scales before, under any name.
	Predecessor *Predecessor `json:"predecessor,omitempty"`
}

// MaxCommits is the most commits that a declaration or a record names.
const MaxCommits = 20

// SameAs reports whether two declarations, which may be nil, ask for the same.
func (d *Declared) SameAs(other *Declared) bool {
	if d == nil || other == nil {
		return d == other
	}
	return d.Declaration.SameAs(other.Declaration)
}

// MeansSame is like SameAs, but takes no respelling for a change.
func (d *Declared) MeansSame(kind *policy.Kind, other *Declared) bool {
	return d.SameAs(other) || d != nil && other != nil && d.Ref == other.Ref &&
		reflect.DeepEqual(d.Ignore, other.Ignore) && len(kind.Diff(d.Spec, other.Spec)) == 0
}

// Rival is another resource that wants the same exclusive key.
type Rival struct {
	ID policy.ID
	// Live is set if it has the key now, and not only in Git.
	Live bool
	// Pruning is set if it is an orphan that nothing keeps from being deleted, and
	// HeldFor is the reason of the hold where something does.
	Pruning bool
	HeldFor string
	// TakenOver is set if the write would make it its own, and HeldFor says why not yet.
	TakenOver bool
	// Generator is set if it is left over from that resource, and will go by itself.
	Generator policy.ID
}

// Removal is how a declaration left Git. It is stored, and is zero for one that left
// under a release which kept none.
type Removal struct {
	// File last declared it, and Commits took it out.
	File    string          `json:"file,omitempty"`
	Commits []policy.Commit `json:"commits,omitempty"`
	// ResourceFile held it, where File is a kustomization.
	ResourceFile string `json:"resource_file,omitempty"`
	// Keep says why it must never be pruned. Doubt says why it may not have been
	// removed at all, as of the latest revision.
	Keep  string `json:"keep,omitempty"`
	Doubt string `json:"doubt,omitempty"`
	// Warning goes with its deletion in a dry run.
	Warning string `json:"-"`
	// Last is its declaration, where it has a calendar: windows go on while its deletion is held.
	Last *policy.Declaration `json:"last,omitempty"`
	// Predecessor is for the next declaration of its name, or of its exclusive Key.
	Predecessor *Predecessor `json:"predecessor,omitempty"`
	Key         string       `json:"key,omitempty"`
}

// Orphan is what bears on the deletion of a resource that left Git.
type Orphan struct {
	Removal Removal
	// Targets are the other targets of its platform, to which it may have moved.
	Targets []OtherTarget
	// DeclaredAs is set if Git declares the same object by its alias.
	DeclaredAs policy.ID
	// Leaving holds the dependents that are about to stop depending on it, each with
	// what must happen to it.
	Leaving map[policy.Ref]string
	// Replacement is set while one that Kind.MayReplace accepts has yet to be created, and
	// ReplacementBlocked says why that cannot be done.
	Replacement        policy.ID
	ReplacementBlocked string
	// OverLimit is set if more than PruneLimit deletions are pending.
	OverLimit bool
	// Successor, of SuccessorKind, is declared with its exclusive key: a rename.
	Successor     *Declared
	SuccessorKind *policy.Kind
	// SuccessorExists is set if that is live already.
	SuccessorExists bool
	// SuccessorBlocked says why that could not be written once the orphan is gone.
	SuccessorBlocked string
}

// OtherTarget is how another target stands toward an orphan's ref.
type OtherTarget struct {
	Name string
	// Invalid is set if its latest files could not be used.
	Invalid  bool
	Declares bool
	// If it declares the ref and Read is set, UID is that of its object, or "".
	Read bool
	UID  string
}

// Inspection is the platform's answer to Result.Inspect. With no error, the facts of
// Live are complete.
type Inspection struct{ Err error }

// Count is the platform's answer to Result.CountOf. On error, it is unknown.
type Count struct {
	Running int
	// NoTarget is set where what would be scaled does not exist.
	NoTarget bool
	Err      error
}

// DryRun is the platform's answer to Result.DryRunOf. With no error, it would accept.
type DryRun struct{ Err error }

// Operation is the platform's answer about Intent.Operation. On error, it is unknown.
type Operation struct {
	policy.Operation
	Err error
}

// NewKey returns the exclusive key that a write would give the resource, or "" if
// that is the one that it has.
func (in *Input) NewKey() string {
	if in.Declared == nil || in.Kind.ExclusiveKey == nil {
		return ""
	}
	if in.Live.Spec == nil {
		return in.Kind.ExclusiveKeyOf(in.Declared.Spec)
	}
	have, want, err := in.Kind.Sides(in.Declared.Declaration, in.Live, in.Now)
	if key := in.Kind.ExclusiveKeyOf(want); err == nil && key != in.Kind.ExclusiveKeyOf(have) {
		return key
	}
	return ""
}
