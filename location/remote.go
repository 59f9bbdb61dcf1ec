package location

import "fmt"

func parseRemote(scheme, _ string, _ Options) (*Location, error) {
	return nil, fmt.Errorf("%w: unknown scheme %q", ErrInvalid, scheme)
}
