package match

import (
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"chronicle/internal/fault"
)

var expressions = map[string]string{
	`"exact  phrase"`:                          `"exact  phrase"`,
	`a OR b AND c`:                             `"a" OR ("b" AND "c")`,
	`(a or b) and not c`:                       `("a" OR "b") AND NOT "c"`,
	`NOT found`:                                `NOT "found"`,
	`NOT ENOENT`:                               `NOT "ENOENT"`,
	`NOT timed out`:                            `NOT "timed out"`,
	`connection refused OR timed out`:          `"connection refused" OR "timed out"`,
	`foo(bar) AND it's`:                        `"foo(bar)" AND "it's"`,
	`android OR notes`:                         `"android" OR "notes"`,
	`#Tool(Bash) AND #args( rm -rf (x) )`:      `#tool("Bash") AND #args("rm -rf (x)")`,
	`#result(No such file or directory)`:       `#result("No such file or directory")`,
	`#result(":)")`:                            `#result(":)")`,
	`#args("a": 1)`:                            `#args("\"a\": 1")`,
	`#user(C:\) and no such thing`:             `#user("C:\\") AND "no such thing"`,
	`$.a.b[2]>=1.5`:                            `#json($."a"."b"[2])>=1.5`,
	`$."a.b" != "1" OR $.ok=true`:              `#json($."a.b")!="1" OR #json($."ok")=true`,
	`#json.metrics("$.status") = timeout`:      `#json.metrics($."status")="timeout"`,
	`(#json($.x)=null)`:                        `#json($."x")=null`,
	`#json.final_metrics($.total_cost_usd)>-2`: `#json.final_metrics($."total_cost_usd")>-2`,
}

var plainTexts = []string{
	`foo(bar)`, `100%`, `it's`, `'; DROP TABLE runs; --`, `(none)`, `:)`, `f(`, `"open`, `"a": "b"`, `连接超时`, ` padded `,
	`No such file or directory`, `command not found`, `not found`, `Not Found`, `NOT NULL constraint failed: a.b`, `or`, `this and`,
	`$HOME`, `$."*"=1`, `$.ajax({})`, `$ ls`, `#include <stdio.h>`, `step #12 (again)`, `a\b`, `x = $.y`,
}

func TestExpressions(t *testing.T) {
	for input, want := range expressions {
		if e, err := Parse(input, false); err != nil || e.String() != want {
			t.Errorf("%s: got %v, %v; want %s", input, e, err, want)
		}
	}
}

func TestPlainTextStaysText(t *testing.T) {
	for _, input := range plainTexts {
		if e, err := Parse(input, false); err != nil || !reflect.DeepEqual(e, Text{Value: input}) {
			t.Errorf("%s: got %v, %v", input, e, err)
		}
	}
}

func TestRegularExpressions(t *testing.T) {
	for input, want := range map[string]Expr{
		`(foo|bar)\d+`:       Text{"", `(foo|bar)\d+`, true},
		`#result(exit \(1)`:  Text{"result", `exit \(1`, true},
		`#args("[)]") OR ^x`: Or{Text{"args", `[)]`, true}, Text{"", `^x`, true}},
	} {
		if e, err := Parse(input, true); err != nil || !reflect.DeepEqual(e, want) {
			t.Errorf("%s: got %v, %v", input, e, err)
		}
	}
	for _, input := range []string{`f(`, `#user(*)`} {
		if _, err := Parse(input, true); err == nil || !strings.Contains(err.Error(), "bad regular expression") {
			t.Errorf("%s: got %v", input, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	for input, want := range map[string]string{
		``:                                      "empty",
		`#user()`:                               "empty",
		"a\x00":                                 "NUL",
		"\xff":                                  "UTF-8",
		`#tol(bash)`:                            "#tol is none of #agent",
		`#tool(bash`:                            "is not closed",
		`#tool(bash) #args(x)`:                  "character 13: expected AND or OR",
		`错误 #tool(bash)`:                        "character 4: expected AND or OR",
		`#tool(bash) AND`:                       "expected something",
		`$.a>b`:                                 "needs a number",
		`#json.nope($.a)=1`:                     "none of the JSON columns",
		`#json(a)=1`:                            "expected a path",
		strings.Repeat("x", MaxBytes+1):         "4096 bytes",
		strings.Repeat("a OR ", MaxTerms) + "a": "64 terms",
		strings.Repeat("(", 99) + "#user(a)":    "nested",
	} {
		_, err := Parse(input, false)
		if err == nil || !strings.Contains(err.Error(), want) || fault.KindOf(err) == fault.Internal {
			t.Errorf("%.40s: got %v, want %q", input, err, want)
		}
	}
}

func TestRepeatsShareTheLimit(t *testing.T) {
	if e, err := ParseAll([]string{"a OR b", "c d"}, false); err != nil || e.String() != `("a" OR "b") AND "c d"` {
		t.Errorf("got %v, %v", e, err)
	}
	if _, err := ParseAll(slices.Repeat([]string{"a OR b"}, MaxTerms), false); fault.KindOf(err) != fault.Limit {
		t.Errorf("got %v", err)
	}
}

// FuzzParse checks that any input is refused as the user's fault, or gives an
// expression whose patterns compile and whose printed form means the same.
func FuzzParse(f *testing.F) {
	for input := range expressions {
		f.Add(input, false)
	}
	for _, input := range plainTexts {
		f.Add(input, true)
	}
	f.Fuzz(func(t *testing.T, input string, regex bool) {
		e, err := Parse(input, regex)
		if err != nil {
			if fault.KindOf(err) == fault.Internal {
				t.Fatalf("unclassified error: %v", err)
			}
			return
		}
		Walk(e, func(leaf Expr, _ bool) {
			if text, ok := leaf.(Text); ok {
				regexp.MustCompile(text.Pattern())
			}
		})
		again, err := Parse(e.String(), regex)
		if fault.KindOf(err) == fault.Limit || err != nil && strings.Contains(err.Error(), "nested") {
			return // printing adds quotes and parentheses
		}
		if err != nil || !reflect.DeepEqual(e, again) {
			t.Fatalf("%q prints as %s, which parses to %v, %v", input, e, again, err)
		}
	})
}
