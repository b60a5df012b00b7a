package cloud

import (
	"context"
	"errors"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/javelin/javelin/lanceio/errs"
)

const (
	maxInFlight     = 256
	defaultAttempts = 10
	firstBackoff    = 25 * time.Millisecond
	maxBackoff      = 2 * time.Second
	// An attempt is given up after patience, and a second more for each slowestRate bytes.
	patience    = 20 * time.Second
	slowestRate = 256 << 10
)

// errOutOfRange is S3's answer to a range that starts after the end of an object.
var errOutOfRange = errors.New("the range lies outside the object")

// brokenAnswer marks an answer that was cut off, which is worth asking for again.
type brokenAnswer struct{ error }

func (e brokenAnswer) Unwrap() error { return e.error }

// An attempt sends one request and reads its answer. It tells expect how many bytes are to travel.
type attempt func(ctx context.Context, expect func(bytes int64)) error

// request repeats an attempt, with back-off, while it fails in a way that may pass.
func (s *Store) request(ctx context.Context, path string, try attempt) error {
	for n := 1; ; n++ {
		passing, err := s.once(ctx, path, try)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case !passing:
			return err
		case n >= s.attempts:
			return errs.New(errs.Unavailable, "%s does not answer for %q after %d attempts (%v); check the store and AWS_ENDPOINT_URL, and try again", s.url(), path, n, err)
		}
		wait := min(firstBackoff<<min(n-1, 16), maxBackoff)
		select {
		case <-time.After(wait/2 + rand.N(wait/2)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (s *Store) once(ctx context.Context, path string, try attempt) (passing bool, _ error) {
	select {
	case s.inFlight <- struct{}{}:
		defer func() { <-s.inFlight }()
	case <-ctx.Done():
		return false, ctx.Err()
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	watchdog := time.AfterFunc(patience, cancel)
	defer watchdog.Stop()
	err := try(ctx, func(bytes int64) { watchdog.Reset(patience + time.Duration(bytes/slowestRate)*time.Second) })
	if err == nil {
		return false, nil
	} else if ctx.Err() != nil {
		return true, errors.New("it took too long")
	}
	return s.classify(path, err)
}

// classify quotes a server's error code but never its message, which may echo the request's headers.
func (s *Store) classify(path string, err error) (passing bool, _ error) {
	if ours, ok := errors.AsType[*errs.Error](err); ok {
		return false, ours
	}
	_, broken := errors.AsType[brokenAnswer](err)
	_, unsent := errors.AsType[*smithyhttp.RequestSendError](err)
	if broken || unsent {
		return true, rootCause(err)
	}
	answer, answered := errors.AsType[*smithyhttp.ResponseError](err)
	if !answered {
		cause := rootCause(err).Error()
		if s.endpoint != "" { // it may hold a password
			cause = strings.ReplaceAll(cause, s.endpoint, "AWS_ENDPOINT_URL")
		}
		return false, errs.New(errs.Invalid, "cannot make a request to %s (%s); check the bucket's name, AWS_REGION and AWS_ENDPOINT_URL", s.url(), cause)
	}
	status := answer.HTTPStatusCode()
	code := http.StatusText(status)
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		code = refusal.ErrorCode()
	} else if status < 300 {
		return true, rootCause(err)
	}
	switch {
	case code == "NoSuchBucket":
		return false, errs.New(errs.Unavailable, "there is no bucket %q; create it, or check AWS_ENDPOINT_URL", s.bucket)
	case status == http.StatusNotFound:
		return false, errs.New(errs.NotFound, "%s: %w", path, fs.ErrNotExist)
	case status == http.StatusPreconditionFailed:
		return false, errs.New(errs.Exists, "%s: %w", path, fs.ErrExist)
	case status == http.StatusRequestedRangeNotSatisfiable:
		return false, errOutOfRange
	case status == http.StatusMovedPermanently, code == "AuthorizationHeaderMalformed":
		return false, errs.New(errs.Unavailable, "bucket %q is in another region; set AWS_REGION=%s", s.bucket, answer.Response.Header.Get("X-Amz-Bucket-Region"))
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return false, errs.New(errs.Denied, "%s denies access to %q (%s); check the AWS credentials and their rights", s.url(), path, code)
	case status == http.StatusNotImplemented:
		return false, errs.New(errs.Unsupported, "%s does not implement a request for %q", s.url(), path)
	case status < 300, status >= 500, status == http.StatusTooManyRequests, status == http.StatusRequestTimeout,
		status == http.StatusConflict, code == "RequestTimeout", code == "BadDigest":
		return true, errors.New(code)
	}
	return false, errs.New(errs.Unavailable, "%s refuses a request for %q (%s)", s.url(), path, code)
}

func rootCause(err error) error {
	for inner := err; inner != nil; inner = errors.Unwrap(inner) {
		err = inner
	}
	return err
}
