package cache

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/javelin/javelin/lanceio/errs"
)

func loads(value int, size int64) func(context.Context) (int, int64, error) {
	return func(context.Context) (int, int64, error) { return value, size, nil }
}

func TestCallersShareOneLoad(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, release := New(1<<20), make(chan struct{})
		var calls atomic.Int32
		var callers sync.WaitGroup
		for range 8 {
			callers.Go(func() {
				got, err := Get(t.Context(), c, Key{Kind: "k"}, func(context.Context) (int, int64, error) {
					calls.Add(1)
					<-release
					return 7, 8, nil
				})
				if got != 7 || err != nil {
					t.Errorf("got %d, %v", got, err)
				}
			})
		}
		synctest.Wait()
		close(release)
		callers.Wait()
		if calls.Load() != 1 {
			t.Errorf("loaded %d times", calls.Load())
		}
	})
}

func TestCancellingOneCallerSparesTheOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, key := New(1<<20), Key{Kind: "k"}
		results := make(chan error)
		start := func(load func(context.Context) (int, int64, error)) context.CancelFunc {
			ctx, cancel := context.WithCancel(t.Context())
			go func() {
				_, err := Get(ctx, c, key, load)
				results <- err
			}()
			synctest.Wait()
			return cancel
		}
		cancelLoader := start(func(ctx context.Context) (int, int64, error) {
			<-ctx.Done()
			return 0, 0, ctx.Err()
		})
		cancelWaiter := start(loads(1, 8))
		start(loads(2, 8))
		cancelWaiter()
		if err := <-results; !errors.Is(err, context.Canceled) {
			t.Errorf("the cancelled waiter got %v", err)
		}
		cancelLoader()
		if a, b := <-results, <-results; (a == nil) == (b == nil) {
			t.Errorf("the loader and the last waiter got %v and %v", a, b)
		}
		if got, _ := Peek[int](c, key); got != 2 {
			t.Errorf("cached %d", got)
		}
	})
}

func TestFailuresAreNotKept(t *testing.T) {
	c, key := New(1<<20), Key{Kind: "k"}
	_, err := Get(t.Context(), c, key, func(context.Context) (int, int64, error) { panic("boom") })
	if !errs.Is(err, errs.Internal) {
		t.Errorf("a panic gave %v", err)
	}
	if got, err := Get(t.Context(), c, key, loads(3, 8)); got != 3 || err != nil {
		t.Errorf("got %d, %v", got, err)
	}
}

func TestBytesStayWithinCapacity(t *testing.T) {
	const capacity = 100 << 10
	c := New(capacity)
	for i := range 1000 {
		size := int64(1 << 10)
		if i%100 == 0 {
			size = 1 << 40
		}
		if got, _ := Get(t.Context(), c, Key{N: int64(i)}, loads(i, size)); got != i {
			t.Fatalf("key %d gave %d", i, got)
		}
	}
	if stats := c.Stats(); stats.Bytes > capacity || stats.Bytes < capacity/2 || stats.Misses != 1000 {
		t.Errorf("%+v", stats)
	}
}

func TestNilCacheAlwaysLoads(t *testing.T) {
	for want := range 2 {
		if got, _ := Get(t.Context(), nil, Key{}, loads(want, 8)); got != want {
			t.Errorf("got %d, want %d", got, want)
		}
	}
}
