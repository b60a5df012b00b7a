package file_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/javelin/javelin/lanceio/cache"
	"github.com/javelin/javelin/lanceio/errs"
	"github.com/javelin/javelin/lanceio/file"
	"github.com/javelin/javelin/lanceio/store"
)

const damagedName = "data/damaged.lance"

func openBytes(ctx context.Context, content []byte, size int) (*file.Reader, error) {
	st := store.NewMemory()
	if err := st.PutIfAbsent(ctx, damagedName, content); err != nil {
		return nil, err
	}
	return file.Open(ctx, st, damagedName, int64(size), cache.New(64<<20))
}

func TestCutOffFileIsNamed(t *testing.T) {
	content := must(os.ReadFile(filepath.Join(envelopes(t), "tiny-2.2.lance")))
	for _, keep := range []int{0, 3, 40, len(content) / 2, len(content) - 1} {
		for _, size := range []int{0, len(content)} {
			_, err := openBytes(t.Context(), content[:keep], size)
			if !errs.Is(err, errs.Corrupt) || !strings.Contains(err.Error(), damagedName) {
				t.Errorf("the first %d bytes, with size %d: %v", keep, size, err)
			}
		}
	}
}
