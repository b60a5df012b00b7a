// Package cloud is a store.Store on S3, or on any server that speaks its protocol.
package cloud

import (
	"cmp"
	"context"
	"net/http"
	"os"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"

	"github.com/javelin/javelin/lanceio/cloud/internal/blocks"
	"github.com/javelin/javelin/lanceio/errs"
	"github.com/javelin/javelin/lanceio/store"
)

const (
	scheme               = "s3://"
	defaultCacheDirBytes = 10 << 30
)

// Options add to the standard AWS settings. A zero field takes its default.
type Options struct {
	// CacheDir, if set, is a folder that keeps the ranges read, across restarts.
	CacheDir string
	// CacheDirSize bounds that folder, in bytes.
	CacheDirSize int64
}

// Store holds the objects under one prefix of a bucket.
type Store struct {
	client *s3.Client
	bucket string
	// prefix is empty or ends in a slash.
	prefix    string
	endpoint  string
	attempts  int
	inFlight  chan struct{}
	disk      *blocks.Cache // nil without a CacheDir
	condition conditionCheck
}

// IsURL tells a URL, which is for Open, from a local path.
func IsURL(root string) bool {
	name, _, found := strings.Cut(root, "://")
	return found && !strings.ContainsAny(name, `/\`)
}

// Split returns the bucket of a URL such as s3://bucket/prefix as a URL, and the rest.
func Split(url string) (bucketURL, prefix string, err error) {
	rest, ok := strings.CutPrefix(url, scheme)
	if !ok {
		name, _, _ := strings.Cut(url, "://")
		return "", "", errs.New(errs.Unsupported, "%s:// is not supported; give a folder or an s3:// URL", name)
	}
	// A URL with keys in it must not be quoted.
	bucket, prefix, _ := strings.Cut(rest, "/")
	if bucket == "" || strings.ContainsAny(bucket, "@:") || strings.Contains(rest, "?") {
		return "", "", errs.New(errs.Invalid, "write the root as s3://bucket/prefix; keys and the endpoint come from AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_ENDPOINT_URL")
	}
	if prefix = strings.TrimRight(prefix, "/"); prefix != "" && store.CheckPath(prefix) != nil {
		return "", "", errs.New(errs.Invalid, `%s has an empty, "." or ".." part`, url)
	}
	return scheme + bucket, prefix, nil
}

// Open returns the store at a URL such as s3://bucket/prefix. It makes no request.
func Open(ctx context.Context, url string, options Options) (*Store, error) {
	bucketURL, prefix, err := Split(url)
	if err != nil {
		return nil, err
	}
	transport := awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) {
		t.MaxIdleConns, t.MaxIdleConnsPerHost = maxInFlight, maxInFlight
	})
	settings, err := config.LoadDefaultConfig(ctx, config.WithHTTPClient(transport), config.WithLogger(logging.Nop{}))
	if err != nil {
		return nil, errs.New(errs.Invalid, "cannot load the AWS settings: %w", err)
	}
	s := &Store{
		bucket:   strings.TrimPrefix(bucketURL, scheme),
		prefix:   asPrefix(prefix),
		attempts: cmp.Or(max(settings.RetryMaxAttempts, 0), defaultAttempts),
		inFlight: make(chan struct{}, maxInFlight),
	}
	s.condition.turn = make(chan struct{}, 1)
	s.client = s3.NewFromConfig(settings, configure)
	s.endpoint = aws.ToString(s.client.Options().BaseEndpoint)
	if options.CacheDir != "" {
		if s.disk, err = blocks.Open(options.CacheDir, cmp.Or(options.CacheDirSize, defaultCacheDirBytes)); err != nil {
			return nil, errs.New(errs.Invalid, "cannot keep a cache in %s: %w", options.CacheDir, err)
		}
	}
	return s, nil
}

// configure also honours the variables that Lance's own S3 client reads.
func configure(o *s3.Options) {
	isSet := func(variable string) bool {
		set, _ := strconv.ParseBool(os.Getenv(variable))
		return set
	}
	o.Region = cmp.Or(o.Region, "us-east-1")
	if endpoint := os.Getenv("AWS_ENDPOINT"); o.BaseEndpoint == nil && endpoint != "" {
		o.BaseEndpoint = &endpoint
	}
	o.UsePathStyle = o.BaseEndpoint != nil && !isSet("AWS_VIRTUAL_HOSTED_STYLE_REQUEST")
	// The SDK would not repeat a request whose body is cut off, so request does it all.
	o.Retryer, o.RetryMaxAttempts = aws.NopRetryer{}, 0
	// Many servers lack the newer checksums; uploads carry an MD5 instead.
	o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
	o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	if isSet("AWS_SKIP_SIGNATURE") {
		o.Credentials = aws.AnonymousCredentials{}
	} else if provider := o.Credentials; provider != nil {
		// The status with which a provider fails must not be taken for the bucket's.
		o.Credentials = aws.CredentialsProviderFunc(func(ctx context.Context) (aws.Credentials, error) {
			keys, err := provider.Retrieve(ctx)
			if err != nil {
				err = errs.New(errs.Denied, "found no AWS credentials (%v); set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE", rootCause(err))
			}
			return keys, err
		})
	}
}

// Locations implements store.Store.
func (s *Store) Locations() []string { return []string{s.url()} }

func (s *Store) url() string { return strings.TrimSuffix(scheme+s.bucket+"/"+s.prefix, "/") }

func (s *Store) key(path string) *string { return aws.String(s.prefix + path) }

func asPrefix(dir string) string {
	if dir == "" {
		return ""
	}
	return dir + "/"
}

// tagOf drops the quotes, which some servers send in headers but not in listings.
func tagOf(etag *string) string { return strings.Trim(aws.ToString(etag), `"`) }
