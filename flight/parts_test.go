package flight

import (
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestPatternsAgreeWithRegularExpressions(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		meanings := map[string]string{"a": "a", "é": "é", ".": `\.`, "%": ".*", "_": ".", `\_`: "_", `\%`: "%", `\\`: `\\`}
		var pattern, expression string
		for _, token := range rapid.SliceOfN(rapid.SampledFrom([]string{"a", "é", ".", "%", "%", "_", `\_`, `\%`, `\\`}), 0, 5).Draw(t, "pattern") {
			pattern, expression = pattern+token, expression+meanings[token]
		}
		name := rapid.StringOfN(rapid.RuneFrom([]rune(`aé._%\`)), 0, 5, -1).Draw(t, "name")
		if want := pattern == name || regexp.MustCompile("^"+expression+"$").MatchString(name); matches(&pattern, name) != want {
			t.Fatalf("%q against %q should be %v", pattern, name, want)
		}
	})
}

func TestRecentDropsTheIdleAndTheLeastUsed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRecent[string, int](10, time.Minute)
		has := func(key string) bool {
			_, ok := r.get(key)
			return ok
		}
		r.put("a", 1, 4)
		r.put("b", 2, 4)
		has("a")
		r.put("c", 3, 4)
		if has("b") || !has("a") || !has("c") {
			t.Error("b should have made room")
		}
		time.Sleep(40 * time.Second)
		has("a")
		time.Sleep(40 * time.Second)
		if has("c") || !has("a") {
			t.Error("c alone should have expired")
		}
	})
}

func TestALongMessageKeepsBothEnds(t *testing.T) {
	got := shorten("column x" + strings.Repeat("é", 5000) + " is unknown")
	if len(got) > maxMessageBytes || !utf8.ValidString(got) || !strings.HasPrefix(got, "column x") || !strings.HasSuffix(got, " is unknown") {
		t.Errorf("got %q", got)
	}
}
