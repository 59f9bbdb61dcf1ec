package report

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"chronicle/internal/query"
	"chronicle/internal/report/match"
)

// goodLead is how many bytes of literal text let RE2 skip ahead at full speed.
const goodLead = 3

// sifted is test, which looks for t in text, behind a sieve if t needs one.
func sifted(text string, t match.Text, test string) string {
	if t.Regex || t.Selector == "tool" {
		return test
	}
	if quick := sieve(text, t.Value); quick != "" {
		return "CASE WHEN " + quick + " THEN " + test + " END"
	}
	return test
}

// sieve is a quick test that text passes if it holds value in any case, or "" if
// there is none quicker than the pattern itself.
//
// RE2 skips ahead only by the literal that a pattern begins with, and a letter
// with a case outside ASCII ends that: ш and é, but also k and s, for the Kelvin
// sign and the long s. Without the sieve, "segfault" takes twice as long as "fault".
func sieve(text, value string) string {
	lead := literalLead(value)
	if lead >= goodLead {
		return ""
	}
	best := 0
	for i, r := range value {
		if cases := casesOf(r); len(cases) > 1 && slices.Min(cases) >= utf8.RuneSelf {
			tests := make([]string, len(cases))
			for n, letter := range cases {
				tests[n] = "contains(" + text + ", " + query.Quote(string(letter)) + ")"
			}
			return strings.Join(tests, " OR ")
		}
		if n := literalLead(value[i:]); n > max(lead, 1) {
			best, lead = i, n
		}
	}
	if best == 0 {
		return ""
	}
	return regexpTest(text, match.Text{Value: value[best:]}.Pattern())
}

// literalLead counts the bytes, up to goodLead, before the first letter with a case outside ASCII.
func literalLead(value string) int {
	for i, r := range value {
		if cases := casesOf(r); i >= goodLead || len(cases) > 1 && slices.Max(cases) >= utf8.RuneSelf {
			return min(i, goodLead)
		}
	}
	return min(len(value), goodLead)
}

// casesOf lists r and its other cases.
func casesOf(r rune) []rune {
	cases := []rune{r}
	for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
		cases = append(cases, other)
	}
	return cases
}
