package write

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"testing"

	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/store"
)

// reads answers the nth read with version n, or fails.
type reads struct {
	count int
	err   error
}

func (r *reads) Reread(context.Context, kube.Key) (Reply, error) {
	r.count++
	return Reply{Item: &store.Item{Identity: kube.Identity{Version: strconv.Itoa(r.count)}}}, r.err
}

func TestRetryOnConflict(t *testing.T) {
	errConflict, errRead := errors.New("conflict"), errors.New("read")
	for name, c := range map[string]struct {
		conflicts, attempts, reads int
		readErr, want              error
	}{
		"no conflict costs no read":         {attempts: 1},
		"each conflict costs one":           {conflicts: 2, attempts: 3, reads: 2},
		"a lasting conflict ends in a read": {conflicts: 99, attempts: MaxAttempts, reads: MaxAttempts, want: errConflict},
		"a read that fails ends it":         {conflicts: 99, attempts: 1, reads: 1, readErr: errRead, want: errRead},
	} {
		t.Run(name, func(t *testing.T) {
			server := &reads{err: c.readErr}
			first := &store.Item{Identity: kube.Identity{Version: "0"}}
			var tried, want []string
			err := RetryOnConflict(t.Context(), server, kube.Key{}, first, func(on Basis) (bool, error) {
				if retry := len(tried) > 0; on.Fresh != retry || errors.Is(on.Refusal, errConflict) != retry {
					t.Errorf("attempt %d starts from %+v", len(tried)+1, on)
				}
				tried = append(tried, on.Item.Version)
				if len(tried) <= c.conflicts {
					return true, errConflict
				}
				return false, nil
			})
			for version := range c.attempts {
				want = append(want, strconv.Itoa(version))
			}
			if !errors.Is(err, c.want) || !slices.Equal(tried, want) || server.count != c.reads {
				t.Errorf("got %v after versions %v and %d reads, want %v, %v, %d", err, tried, server.count, c.want, want, c.reads)
			}
		})
	}
}
