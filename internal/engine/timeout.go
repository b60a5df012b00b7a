package engine

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// timeoutError is a deadline that the server set, not the client.
type timeoutError time.Duration

func (e timeoutError) Error() string {
	return fmt.Sprintf("the query took longer than the limit of %v; narrow it or raise --query-timeout", time.Duration(e))
}

func (timeoutError) Unwrap() error { return context.DeadlineExceeded }

// explainTimeout replaces a bare deadline error by the reason for the deadline.
func explainTimeout(ctx context.Context, err error) error {
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
