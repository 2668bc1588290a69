package dataset

import (
	"cmp"
	"context"
	"crypto/md5"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/wtaonnx/wtaonnx/internal/atomicfile"
)

// publication is where a public data set lies, with the MD5 sum of each file,
// which is the checksum that is published for it.
type publication struct {
	url  string
	sums map[string]string
}

var published = map[string]publication{
	"mnist": {"https://ossci-datasets.s3.amazonaws.com/mnist/", map[string]string{
		"train-images-idx3-ubyte.gz": "f68b3c2dcbeaaa9fbdd348bbdeb94873",
		"train-labels-idx1-ubyte.gz": "d53e105ee54ea40749a09fcbcd1e9432",
		"t10k-images-idx3-ubyte.gz":  "9fb629c4189551a2d022fa330f9573f3",
		"t10k-labels-idx1-ubyte.gz":  "ec29112dd5afa0611ce80d1b7f02629c",
	}},
	"fashion-mnist": {"http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/", map[string]string{
		"train-images-idx3-ubyte.gz": "8d4fb7e6c68d591d4c3dfef9ec88bf0d",
		"train-labels-idx1-ubyte.gz": "25c81989df183df01b3e8a0aad5dffbe",
		"t10k-images-idx3-ubyte.gz":  "bef4ecab320f06d8554ea6380940ec79",
		"t10k-labels-idx1-ubyte.gz":  "bb300cfdad3c16e7a12a480ee83cd310",
	}},
	"cifar10": {"https://www.cs.toronto.edu/~kriz/", map[string]string{
		"cifar-10-binary.tar.gz": "c32a1d4ab5d03f1284b67883e8d87530",
	}},
}

// maxDownload is several times the largest published file.
const maxDownload = 1 << 30

func publishedNames() string { return strings.Join(slices.Sorted(maps.Keys(published)), ", ") }

// download fetches the files that the cache lacks, and returns the paths of all.
// A file gets its name only once its checksum is right.
func (l *loader) download(name string, source publication) (paths []string, err error) {
	dir, err := l.opts.cacheFolder("downloads", name)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	for _, file := range slices.Sorted(maps.Keys(source.sums)) {
		path := filepath.Join(dir, file)
		paths = append(paths, path)
		if hasSum(path, source.sums[file]) {
			continue
		}
		if err := l.fetch(source.url+file, path, source.sums[file]); err != nil {
			return nil, fmt.Errorf("downloading %s: %w; you can also put the file in %s yourself", source.url+file, err,
				dir)
		}
		l.note("downloaded %s to %s", source.url+file, dir)
	}
	return paths, nil
}

func hasSum(path, sum string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	_, err = io.Copy(io.Discard, &verifier{Reader: file, digest: md5.New(), want: sum, progress: func(int) {}})
	return err == nil
}

// verifier fails at the end of a stream whose checksum is wrong.
type verifier struct {
	io.Reader
	digest   hash.Hash
	want     string
	progress func(done int)
	done     int
	err      error
}

func (v *verifier) Read(p []byte) (int, error) {
	n, err := v.Reader.Read(p)
	v.digest.Write(p[:n])
	v.done += n
	v.progress(v.done)
	if !errors.Is(err, io.EOF) {
		v.err = err
	} else if got := hex.EncodeToString(v.digest.Sum(nil)); got != v.want {
		v.err = fmt.Errorf("the checksum is %s, but %s is published", got, v.want)
	}
	return n, cmp.Or(v.err, err)
}

// stallLimit is how long a download may go without a byte.
var stallLimit = 30 * time.Second

var errStalled = errors.New("the server stopped sending")

// fetch tries again where the connection stalls or breaks.
func (l *loader) fetch(url, path, sum string) (err error) {
	const tries = 3
	for range tries {
		err = l.fetchOnce(url, path, sum)
		if _, network := errors.AsType[*net.OpError](err); !network && !errors.Is(err, errStalled) &&
			!errors.Is(err, io.ErrUnexpectedEOF) {
			break
		}
	}
	return err
}

func (l *loader) fetchOnce(url, path, sum string) error {
	ctx, cancel := context.WithCancelCause(l.ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(stallLimit, func() { cancel(errStalled) })
	defer watchdog.Stop()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	// Otherwise a server that marks a .gz file as encoded has it unpacked in transit.
	request.Header.Set("Accept-Encoding", "identity")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	body := &verifier{Reader: io.LimitReader(response.Body, maxDownload), digest: md5.New(), want: sum}
	body.progress = func(done int) {
		watchdog.Reset(stallLimit)
		l.opts.Progress("download", done, max(int(response.ContentLength), done))
	}
	if err := atomicfile.Copy(path, body); err != nil {
		return cmp.Or(body.err, err)
	}
	return nil
}
