// Soak loads a server with many clients at once, checks every row that they get,
// and then checks that the server gave back what it took. It needs Linux's /proc.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const (
	// A step that takes patience has hung.
	patience   = 3 * time.Minute
	settleTime = 30 * time.Second
)

func main() {
	binary := flag.String("binary", "bin/javelin", "the server to start")
	duration := flag.Duration("duration", 10*time.Minute, "how long the clients run")
	clients := flag.Int("clients", 64, "clients, each with its own connection")
	ceiling := flag.Int64("ceiling", memoryLimit+cacheSize+headroom, "the most resident bytes that the server may reach, besides its code")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, *binary, *duration, *clients, *ceiling)
	stop()
	if err != nil {
		log.Fatal("FAIL: ", err)
	}
	fmt.Println("PASS")
}

func run(ctx context.Context, binary string, duration time.Duration, clients int, ceiling int64) (err error) {
	code, err := os.Stat(binary)
	if err != nil {
		return err
	}
	ceiling += code.Size()
	s, err := startServer(binary)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.stop()) }()
	baseline, err := s.usage()
	if err != nil {
		return err
	}
	if err := load(ctx, s.address); err != nil {
		return fmt.Errorf("loading the table: %w", err)
	}
	counts := &tally{done: map[string]int{}, refused: map[string]int{}}
	end := time.Now().Add(duration)
	group, running := errgroup.WithContext(ctx)
	for number := range clients {
		group.Go(func() error { return runClient(running, s.address, number, end, counts) })
	}
	var peak usage
	group.Go(func() error {
		for ; time.Now().Before(end) && running.Err() == nil; time.Sleep(250 * time.Millisecond) {
			now, err := s.usage()
			if err != nil {
				return err
			}
			peak = peak.max(now)
		}
		return nil
	})
	if err := group.Wait(); err != nil {
		return err
	}
	after, err := s.settle(baseline)
	resident, residentErr := s.peakResident()
	failures := []error{err, residentErr, counts.report()}
	fmt.Printf("before: %v\npeak:   %v\nafter:  %v\n", baseline, peak, after)
	fmt.Printf("peak resident memory: %d MiB of %d allowed\n", resident>>20, ceiling>>20)
	if resident > ceiling || peak.reserved > memoryLimit {
		failures = append(failures, errors.New("the server took more memory than its limits allow"))
	}
	return errors.Join(failures...)
}

func runClient(ctx context.Context, address string, number int, end time.Time, counts *tally) error {
	c, err := connect(address, number)
	if err != nil {
		return err
	}
	defer c.flight.Close()
	for time.Now().Before(end) {
		next := c.pick()
		within, cancel := context.WithTimeout(ctx, patience)
		err := next.run(c, within)
		cancel()
		// A full server and a lost race are refusals, which must change nothing.
		code := status.Code(err)
		if err != nil && code != codes.ResourceExhausted && code != codes.Aborted {
			return fmt.Errorf("client %d, %s: %w", number, next.name, err)
		}
		counts.add(next.name, err)
	}
	return nil
}

type tally struct {
	sync.Mutex
	done, refused map[string]int
}

func (t *tally) add(step string, refusal error) {
	t.Lock()
	defer t.Unlock()
	if refusal == nil {
		t.done[step]++
	} else if t.refused[step]++; t.refused[step] == 1 {
		log.Printf("first refusal of %s: %v", step, refusal)
	}
}

func (t *tally) report() (err error) {
	for _, s := range steps {
		fmt.Printf("%-8s %8d done %8d refused\n", s.name, t.done[s.name], t.refused[s.name])
		if t.done[s.name] == 0 {
			err = errors.Join(err, fmt.Errorf("no %s was completed", s.name))
		}
	}
	return err
}
