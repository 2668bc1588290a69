package dataset

import (
	"crypto/md5"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/fixture"
	"github.com/wtaonnx/wtaonnx/internal/testenv"
)

func TestDownload(t *testing.T) {
	const name = "train-images-idx3-ubyte.gz"
	content := fixture.Gzip(fixture.IDX([]byte{7, 0, 0, 0}, 1, 2, 2))
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch requests.Add(1) {
		case 1:
			http.NotFound(w, r)
		case 2:
			_, _ = w.Write([]byte("<html>Sign in to use this network</html>"))
		case 3, 4, 5:
			w.Header().Set("Content-Length", fmt.Sprint(len(content)))
			_, _ = w.Write(content[:9])
		case 6: // stalls before the header, and the next one after it
			<-r.Context().Done()
		case 7:
			_, _ = w.Write(content[:9])
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		default:
			w.Header().Set("Content-Encoding", "gzip")
			_, _ = w.Write(content)
		}
	}))
	defer server.Close()
	published["tiny"] = publication{server.URL + "/", map[string]string{name: fmt.Sprintf("%x", md5.Sum(content))}}
	defer delete(published, "tiny")

	defer func(usual time.Duration) { stallLimit = usual }(stallLimit)
	stallLimit = time.Second
	opts := Options{CacheDir: t.TempDir()}
	dir := filepath.Join(opts.CacheDir, "downloads", "tiny")
	for _, cause := range []string{"404", "checksum", "unexpected EOF"} {
		_, err := Open(t.Context(), "tiny", opts)
		wantError(t, err, cause, server.URL)
		if left, _ := filepath.Glob(filepath.Join(dir, "*")); left != nil {
			t.Errorf("a failed download left %v", left)
		}
	}
	open := func(wantRequests int32) {
		if got := summary(t, mustOpen(t, "tiny", opts)); got != "[] unlabeled: 7" || requests.Load() != wantRequests {
			t.Errorf("got %s after %d requests, want %d", got, requests.Load(), wantRequests)
		}
	}
	open(8)
	open(8)
	fixture.Files{name: content[1:]}.WriteIn(t, dir)
	open(9)
}

func TestPublishedSumsFitMNIST(t *testing.T) {
	for name, sum := range published["mnist"].sums {
		if !hasSum(testenv.Shared(t, "data", "mnist", name), sum) {
			t.Errorf("%s does not have the sum %s", name, sum)
		}
	}
}
