package git

import (
	"maps"
	"testing"
)

func TestEditsAreThoseOfFilesWithTheWord(t *testing.T) {
	o := newOrigin(t)
	const odd = "a \"b\"\n/é.yaml"
	from := o.commit("Add", "gone.yaml", "kind: Scaler\n", "both.yaml", "stays\nold\n", "other.yaml", "kind: Scaler\nmax: 1\n")
	o.git("rm", "-q", "gone.yaml")
	to := o.commit("Edit", odd, "diff --git a b\n++ x\n@@ Scaler", "both.yaml", "stays\nScaler\n", "notes.md", "Scaler\n",
		"other.yaml", "kind: Scaler\nmax: 2\n", "z.yaml", "Scaler\r\n")
	r := o.open("")
	wantFetch(t, r, to)
	added, removed, err := r.Edits(t.Context(), from, to, "Scaler")
	check(t, err)
	if want := map[string]string{odd: "diff --git a b\n++ x\n@@ Scaler\n", "both.yaml": "Scaler\n", "gone.yaml": "", "z.yaml": "Scaler\r\n"}; !maps.Equal(added, want) {
		t.Errorf("added %q, want %q", added, want)
	}
	if want := map[string]string{odd: "", "both.yaml": "old\n", "gone.yaml": "kind: Scaler\n", "z.yaml": ""}; !maps.Equal(removed, want) {
		t.Errorf("removed %q, want %q", removed, want)
	}
}
