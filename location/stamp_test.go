package location

import (
	"testing"
	"time"
)

func TestRacy(t *testing.T) {
	second := time.Unix(1_800_000_000, 0)
	fine := second.Add(123456789)
	for name, c := range map[string]struct {
		mtime, ctime, now time.Time
		want              bool
	}{
		"within the tick":              {fine, fine, fine.Add(9 * time.Millisecond), true},
		"after the tick":               {fine, fine, fine.Add(50 * time.Millisecond), false},
		"mtime put back":               {second.Add(-time.Hour), fine, fine.Add(time.Millisecond), true},
		"unpacked with a round mtime":  {second, fine, fine.Add(50 * time.Millisecond), false},
		"mtime far in the future":      {fine.Add(time.Hour), fine, fine.Add(time.Second), false},
		"a file server's clock ahead":  {fine, fine, fine.Add(-time.Minute), true},
		"whole seconds":                {second, second, second.Add(1900 * time.Millisecond), true},
		"whole seconds, later":         {second, second, second.Add(3 * time.Second), false},
		"ctime is the creation's time": {second, second.Add(-time.Hour), second.Add(time.Second), true},
	} {
		if got := (stamp{mtime: c.mtime.UnixNano(), ctime: c.ctime.UnixNano()}).racy(c.now); got != c.want {
			t.Errorf("%s: racy is %v", name, got)
		}
	}
}
