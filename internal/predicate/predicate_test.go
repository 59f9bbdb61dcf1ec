package predicate

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"chronicle/internal/trajectory"
)

func text(s string) trajectory.Cell { return trajectory.Cell{Text: s, Valid: true} }

func TestLike(t *testing.T) {
	for _, c := range []struct {
		pattern, text string
		want          bool
	}{
		{"a%", "a/b\nc", true},
		{"a_", "aé", true},
		{"a.c", "abc", false},
		{`100\%`, "100%", true},
		{`100\%`, "1000", false},
		{EscapeLike(`a_\`) + "%", `a_\x`, true},
	} {
		if got := Like(c.pattern, '\\', false).MatchText(c.text); got != c.want {
			t.Errorf("%q LIKE %q = %v", c.text, c.pattern, got)
		}
	}
}

func TestRangesExcludeWhatTheyCannotHold(t *testing.T) {
	r := Range{Min: text("c"), Max: text("f")}
	for name, c := range map[string]*Cond{
		"in":   In([]trajectory.Cell{text("a"), text("g")}, false),
		"like": Like("b%", NoEscape, false),
		"less": Compare(Less, text("c")),
		"or":   Or(Compare(Greater, text("f")), Compare(Equal, text("b"))),
	} {
		if c.MayMatch(r) {
			t.Errorf("%s may match %v", name, r)
		}
	}
}

// A range or a prefix must never rule out a value that the condition accepts.
func TestRangesAndPrefixesKeepEveryMatch(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	word := func(letters string) string {
		b := make([]byte, random.IntN(4))
		for i := range b {
			b[i] = letters[random.IntN(len(letters))]
		}
		return string(b)
	}
	var cond func(depth int) *Cond
	cond = func(depth int) *Cond {
		switch n := random.IntN(2 + 2*min(depth, 1)); n {
		case 0:
			return Compare(Op(random.IntN(6)), text(word("abc")))
		case 1:
			return Like(word("ab%_"), NoEscape, random.IntN(3) == 0)
		case 2:
			return And(cond(depth-1), cond(depth-1))
		default:
			return Or(cond(depth-1), cond(depth-1))
		}
	}
	for range 5000 {
		c := cond(2)
		words := []string{word("abc"), word("abc"), word("abc")}
		slices.Sort(words)
		if !c.MatchText(words[1]) {
			continue
		}
		if !c.MayMatch(Range{Min: text(words[0]), Max: text(words[2])}) {
			t.Fatalf("%+v rules out %q", c, words)
		}
		if !slices.ContainsFunc(c.Prefixes(), func(p string) bool { return strings.HasPrefix(words[1], p) }) {
			t.Fatalf("%q has none of the prefixes %q", words[1], c.Prefixes())
		}
	}
}
