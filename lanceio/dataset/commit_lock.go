package dataset

import (
	"context"
	"fmt"
	"sync"
)

// turns queues the commits of this process to each table, which saves them from
// losing races to each other. Nothing relies on it to be right.
var turns = struct {
	sync.Mutex
	byTable map[string]*turn
}{byTable: map[string]*turn{}}

type turn struct {
	held  chan struct{}
	users int
}

func (t *Table) takeTurn(ctx context.Context) (release func(), _ error) {
	key := fmt.Sprintf("%p %s", t.store, t.path)
	turns.Lock()
	queue := turns.byTable[key]
	if queue == nil {
		queue = &turn{held: make(chan struct{}, 1)}
		turns.byTable[key] = queue
	}
	queue.users++
	turns.Unlock()
	leave := func() {
		turns.Lock()
		defer turns.Unlock()
		if queue.users--; queue.users == 0 {
			delete(turns.byTable, key)
		}
	}
	select {
	case queue.held <- struct{}{}:
		return func() { <-queue.held; leave() }, nil
	case <-ctx.Done():
		leave()
		return nil, ctx.Err()
	}
}
