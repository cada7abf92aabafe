package policy_test

import (
	"testing"

	"github.com/scalesync/scalesync/internal/policy"
)

func TestEditedLeavesTheValuesOfItsEditsAlone(t *testing.T) {
	declared := policy.Spec{"target": policy.Spec{"value": 1.0}}
	tree := policy.Edited([]any{}, policy.Edit{Op: policy.Add, At: []string{"0"}, Value: declared})
	tree = policy.Edited(tree, policy.Edit{Op: policy.Replace, At: []string{"0", "target", "value"}, Value: 2.0})
	if got, want := toJSON(tree), `[{"target":{"value":2}}]`; got != want {
		t.Errorf("the tree is %s, want %s", got, want)
	}
	if got, want := toJSON(declared), `{"target":{"value":1}}`; got != want {
		t.Errorf("the first edit's value is now %s, want %s", got, want)
	}
}
