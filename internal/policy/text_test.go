package policy_test

import (
	"testing"

	"github.com/scalesync/scalesync/internal/policy"
)

func TestPlainSpellsOutControls(t *testing.T) {
	if got, want := policy.Plain("größe\x1b[2J\n\u202e"), `größe\x1b[2J\n\u202e`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestMarkdownShowsTextAsItIs(t *testing.T) {
	for text, want := range map[string]string{
		"a|b\nc":               `a\|b\\nc`,
		"<b>*x*</b> `y` &lt;":  "\\<b\\>\\*x\\*\\</b\\> \\`y\\` \\&lt;",
		"![i](https://e.test)": `\!\[i\](https:&#8203;//e.test)`,
		"@team #1 www.e.test":  `@&#8203;team \#&#8203;1 www&#8203;.e.test`,
	} {
		if got := policy.Markdown(text); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestShellWord(t *testing.T) {
	for text, want := range map[string]string{"aws/asg/web": "aws/asg/web", "aws/asg/a b": "'aws/asg/a b'", "it's": `'it'\''s'`, "a$(b)c": "'a$(b)c'", "": "''"} {
		if got := policy.ShellWord(text); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
