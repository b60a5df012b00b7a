package flight

import (
	"container/list"
	"sync"
	"time"
)

// recent is a map for state that clients may never close. It drops entries
// that lie idle, and the least recently used ones when it is over its capacity.
type recent[K comparable, V any] struct {
	capacity int
	idle     time.Duration

	mu      sync.Mutex
	entries map[K]*list.Element
	order   list.List // of *recentEntry, newest first
	weight  int
}

type recentEntry[K comparable, V any] struct {
	key    K
	value  V
	weight int
	used   time.Time
}

func newRecent[K comparable, V any](capacity int, idle time.Duration) *recent[K, V] {
	return &recent[K, V]{capacity: capacity, idle: idle, entries: map[K]*list.Element{}}
}

func (r *recent[K, V]) get(key K) (value V, ok bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.trim()
	element, ok := r.entries[key]
	if !ok {
		return value, false
	}
	r.order.MoveToFront(element)
	entry := element.Value.(*recentEntry[K, V])
	entry.used = time.Now()
	return entry.value, true
}

func (r *recent[K, V]) put(key K, value V, weight int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.drop(key)
	r.entries[key] = r.order.PushFront(&recentEntry[K, V]{key, value, weight, time.Now()})
	r.weight += weight
	r.trim()
}

func (r *recent[K, V]) remove(key K) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.drop(key)
}

func (r *recent[K, V]) drop(key K) {
	if element, ok := r.entries[key]; ok {
		r.weight -= r.order.Remove(element).(*recentEntry[K, V]).weight
		delete(r.entries, key)
	}
}

func (r *recent[K, V]) trim() {
	for r.order.Len() > 0 {
		oldest := r.order.Back().Value.(*recentEntry[K, V])
		if r.weight <= r.capacity && time.Since(oldest.used) < r.idle {
			return
		}
		r.drop(oldest.key)
	}
}
