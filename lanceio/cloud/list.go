package cloud

import (
	"context"
	"errors"
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/javelin/javelin/lanceio/errs"
	"github.com/javelin/javelin/lanceio/store"
)

const (
	// Finding the latest version takes only the first key of a listing.
	firstPageKeys = 8
	pageKeys      = 1000
)

func (s *Store) pages(ctx context.Context, prefix string, delimiter *string, firstKeys int32) iter.Seq2[*s3.ListObjectsV2Output, error] {
	return func(yield func(*s3.ListObjectsV2Output, error) bool) {
		if dir, _ := path.Split(prefix); dir != "" {
			if err := store.CheckPath(dir[:len(dir)-1]); err != nil {
				yield(nil, err)
				return
			}
		}
		input := s3.ListObjectsV2Input{Bucket: &s.bucket, Prefix: s.key(prefix), Delimiter: delimiter, MaxKeys: &firstKeys}
		for {
			var page *s3.ListObjectsV2Output
			err := s.request(ctx, prefix, func(ctx context.Context, _ func(int64)) (err error) {
				if page, err = s.client.ListObjectsV2(ctx, &input); err == nil && page.IsTruncated == nil {
					return brokenAnswer{errors.New("the answer is no listing")}
				}
				return err
			})
			if !yield(page, err) || err != nil || !*page.IsTruncated {
				return
			}
			if next := aws.ToString(page.NextContinuationToken); next == "" || next == aws.ToString(input.ContinuationToken) {
				yield(nil, errs.New(errs.Unsupported, "%s does not say where its listing of %q goes on", s.url(), prefix))
				return
			}
			input.ContinuationToken, input.MaxKeys = page.NextContinuationToken, aws.Int32(pageKeys)
		}
	}
}

// List implements store.Store. It leaves out keys that are no valid path, such as markers of folders.
func (s *Store) List(ctx context.Context, prefix string) iter.Seq2[store.Info, error] {
	return func(yield func(store.Info, error) bool) {
		for page, err := range s.pages(ctx, prefix, nil, firstPageKeys) {
			if err != nil {
				yield(store.Info{}, err)
				return
			}
			for _, o := range page.Contents {
				path, inside := strings.CutPrefix(aws.ToString(o.Key), s.prefix)
				info := store.Info{Path: path, Size: aws.ToInt64(o.Size), ModTime: aws.ToTime(o.LastModified), ETag: tagOf(o.ETag)}
				if inside && strings.HasPrefix(path, prefix) && store.CheckPath(path) == nil && !yield(info, nil) {
					return
				}
			}
		}
	}
}

// ListDir implements store.Store.
func (s *Store) ListDir(ctx context.Context, dir string) (entries []store.Entry, _ error) {
	add := func(key *string, isDir bool) {
		name, inside := strings.CutPrefix(aws.ToString(key), s.prefix+asPrefix(dir))
		if isDir {
			name = strings.TrimSuffix(name, "/")
		}
		if inside && store.CheckPath(name) == nil {
			entries = append(entries, store.Entry{Name: name, IsDir: isDir})
		}
	}
	for page, err := range s.pages(ctx, asPrefix(dir), aws.String("/"), pageKeys) {
		if err != nil {
			return nil, err
		}
		for _, folder := range page.CommonPrefixes {
			add(folder.Prefix, true)
		}
		for _, o := range page.Contents {
			add(o.Key, false)
		}
	}
	slices.SortStableFunc(entries, func(a, b store.Entry) int { return strings.Compare(a.Name, b.Name) })
	return slices.Compact(entries), nil
}

// Ping checks that the bucket exists and may be listed.
func (s *Store) Ping(ctx context.Context) error {
	for _, err := range s.pages(ctx, "", aws.String("/"), 1) {
		return err
	}
	return nil
}
