package files

import (
	"cmp"
	"context"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// ForEach calls do for 0 to n-1 in parallel, in runs of the given length, until
// one call fails.
func ForEach(ctx context.Context, n, run int, do func(i int) error) error {
	group, running := errgroup.WithContext(ctx)
	var next atomic.Int64
	for range min(runtime.GOMAXPROCS(0), (n+run-1)/run) {
		group.Go(func() error {
			for running.Err() == nil {
				end := int(next.Add(int64(run)))
				if end-run >= n {
					break
				}
				for i := end - run; i < min(end, n); i++ {
					if err := do(i); err != nil {
						return err
					}
				}
			}
			return nil
		})
	}
	return cmp.Or(group.Wait(), ctx.Err())
}
