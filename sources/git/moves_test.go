package git

import (
	"maps"
	"testing"
)

func TestAFileThatIsRewrittenAsItMovesIsFollowed(t *testing.T) {
	o := newOrigin(t)
	const kept = "one line that stays as it is\n"
	from := o.commit("Add", "a/hpa.yaml", "a", "b/hpa.yaml", "b", "off.yaml", "c", "gone.yaml", "d", "old.yaml", kept+"and another line, which is longer, and goes away\n")
	o.git("rm", "-q", "-r", ".")
	to := o.commit("Move", "a/chart/hpa.yaml", "{{ 1 }}", "b/chart/hpa.yaml", "{{ 2 }}", ".off.yaml.bak", "{{ 3 }}", "other.yaml", "{{ 4 }}",
		"new.yaml", kept+"{{ and a template that has taken the place of it }}\n")
	r := o.open("")
	wantFetch(t, r, to)
	got, err := r.Moves(t.Context(), from, to)
	check(t, err)
	want := map[string]string{"a/hpa.yaml": "a/chart/hpa.yaml", "b/hpa.yaml": "b/chart/hpa.yaml", "off.yaml": ".off.yaml.bak", "old.yaml": "new.yaml"}
	if !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
