package dataset

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/fixture"
)

func TestFolders(t *testing.T) {
	const pets = "[cat dog] train: 1=cat 2=dog"
	runCases(t, []dataCase{
		{name: "classes", files: tree("cat/a.png", "dog/day1/b.png"), want: pets},
		{name: "wrapped", files: tree("my/images/cat/a.png", "my/images/dog/b.png"), want: pets},
		{name: "clutter", want: pets, files: with(tree("cat/a.png", "dog/b.png", ".ipynb_checkpoints/c.png",
			"__MACOSX/cat/a.png", "cat/.ipynb_checkpoints/a.png"),
			".DS_Store", "x", "cat/._a.jpg", "x", "dog/Thumbs.db", "x", "README", "x", "cat/README.md", "x",
			"docs/notes.txt", "x")},
		{name: "odd names", files: tree("cat/IMG.JPG", "dog/mon été 2.jpg"), want: pets},
		{name: "accents spelt two ways", files: tree("train/caf\u00e9/a.png", "train/tea/b.png",
			"test/cafe\u0301/c.png"), want: "[café tea] train: 1=café 2=tea test: 3=café"},
		{name: "other formats", files: with(tree("cat/a.png", "dog/b.png"), "cat/c.heic", "x"), want: pets,
			notes: has("c.heic")},
		{name: "numeric order", files: tree("1/a.png", "10/b.png", "2/c.png"), want: "[1 2 10] train: 1=1 2=10 3=2"},
		{name: "natural order", files: tree("B/a.png", "a10/b.png", "a2/c.png"),
			want: "[a2 a10 B] train: 1=B 2=a10 3=a2"},
		{name: "flat", files: tree("a.png", "b.png"), want: "[] unlabeled: 1 2"},
		{name: "loose images", files: tree("cat/a.png", "dog/b.png", "c.png", "unlabeled/x/d.png"),
			want: pets + " unlabeled: 3 4"},
		{name: "splits", files: tree("Training/cat/a.png", "Training/dog/b.png", "valid/cat/c.png", "test/dog/d.png",
			"unlabelled/e.png"),
			want: pets + " val: 3=cat test: 4=dog unlabeled: 5"},
		{name: "doubled splits", files: tree("seg_train/seg_train/cat/a.png", "seg_train/seg_train/dog/b.png",
			"seg_test/seg_test/dog/c.png"), want: pets + " test: 3=dog"},
		{name: "only a training split", files: tree("train/cat/a.png", "train/dog/b.png"), want: pets},
		{name: "only a test split", files: tree("test/cat/a.png", "test/dog/b.png"),
			want: "[cat dog] test: 1=cat 2=dog"},
		{name: "a class of trains", files: tree("car/a.png", "test_tube/b.png", "train/c.png"),
			want: "[car test_tube train] train: 1=car 2=test_tube 3=train"},
		{name: "trains in splits", files: tree("train/car/a.png", "train/train/b.png", "test/train/c.png"),
			want: "[car train] train: 1=car 2=train test: 3=train"},
		{name: "test in another order", files: tree("train/cat/a.png", "train/dog/b.png", "test/Dog/c.png",
			"test/cat/d.png"), want: pets + " test: 3=dog 4=cat"},
		{name: "unknown test class", files: tree("train/cat/a.png", "train/dog/b.png", "test/emu/c.png"),
			fails: has(`"emu"`, "cat, dog")},
		{name: "test images never join the pool", files: tree("train/cat/a.png", "train/dog/b.png", "test/images/c.png",
			"holdout/cat/d.png"),
			want: pets, notes: has("holdout", "1 sample without labels")},
		{name: "a model's classes", files: tree("cat/a.png"), opts: Options{Classes: []string{"dog", "cat"}},
			want: "[dog cat] train: 1=cat"},
		{name: "unknown to the model", files: tree("cat/a.png", "emu/b.png"),
			opts: Options{Classes: []string{"dog", "cat"}}, fails: has("model", `"emu"`)},
		{name: "pool only", files: tree("train/cat/a.png", "train/dog/b.png", "test/emu/c.png"),
			opts: Options{PoolOnly: true}, want: "[] unlabeled: 1 2"},
		{name: "empty", files: with(tree(), "README", "x"), fails: has("no images")},
		{name: "missing", path: "nowhere", fails: has("nowhere", "does not exist")},
	})
}

func TestArchives(t *testing.T) {
	pets := tree("pets/train/cat/a.png", "pets/train/dog/b.png", "pets/test/dog/c.png", "__MACOSX/pets/._a.png")
	const want = "[cat dog] train: 1=cat 2=dog test: 3=dog"
	first, second := with(tree("a.png", "b.left.png"), "a.cls", "10\n", "b.cls", "2", "a.json", "{}"),
		with(tree("a.png", "b.png"), "a.cls", "2")
	shards := fixture.Files{"s-08.tar": first.Tar(), "s-09.tar": second.Tar()}
	const sharded = "[2 10] train: 1=10 2=2 1=2 unlabeled: 2"
	runCases(t, []dataCase{
		{name: "zip", files: fixture.Files{"p.zip": pets.Zip()}, path: "p.zip", want: want},
		{name: "tar", files: fixture.Files{"p.tar": pets.Tar()}, path: "p.tar", want: want},
		{name: "tgz", files: fixture.Files{"p.tgz": fixture.Gzip(pets.Tar())}, path: "p.tgz", want: want},
		{name: "unpacked by the browser", files: fixture.Files{"p.tar.gz": pets.Tar()}, path: "p.tar.gz", want: want},
		{name: "cut short", files: fixture.Files{"p.tar": pets.Tar()[:1560]}, path: "p.tar",
			fails: has("p.tar", "EOF")},
		{name: "compressed and cut short", files: fixture.Files{"p.tgz": fixture.Gzip(pets.Tar())[:150]}, path: "p.tgz",
			fails: has("p.tgz", "EOF")},
		{name: "a zip for each split", files: fixture.Files{"train.zip": tree("train/cat/a.png",
			"train/dog/b.png").Zip(), "test.zip": tree("dog/c.png").Zip()},
			want: "[cat dog] train: 1=cat 2=dog test: 1=dog"},
		{name: "a zip for each class", files: fixture.Files{"cat.zip": tree("cat/a.png").Zip(),
			"dog.zip": tree("dog/a.png").Zip()}, want: "[cat dog] train: 1=cat 1=dog"},
		{name: "shards", files: shards, want: sharded},
		{name: "a range of shards", files: shards, path: "s-{08..09}.tar", want: sharded},
		{name: "wildcard", files: shards, path: "s-*.tar", want: sharded},
		{name: "a missing shard", files: shards, path: "s-{08..10}.tar", fails: has("s-10.tar")},
		{name: "shards of splits", files: fixture.Files{"x-train-0.tar": first.Tar(), "x-val-0.tar": first.Tar()},
			want: "[2 10] train: 1=10 2=2 val: 1=10 2=2"},
	})
}

func TestSymbolicLinks(t *testing.T) {
	outside, dir := tree("a.png", "dogs/b.png").Write(t), tree("cat/z.png").Write(t)
	for link, target := range map[string]string{"cat/a.png": outside + "/a.png", "dog": outside + "/dogs",
		"cat/loop": dir, "cat/gone.png": outside + "/gone"} {
		if err := os.Symlink(target, filepath.Join(dir, link)); err != nil {
			t.Skip(err)
		}
	}
	data := mustOpen(t, dir, Options{})
	if got, want := summary(t, data), "[cat dog] train: 1=cat 1=cat 2=dog"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	wantParts(t, data.Notes[0], "gone.png")
}

func TestPoolHasNoLabelsAndNoHeldOutSamples(t *testing.T) {
	data := mustOpen(t, tree("train/cat/a.png", "train/dog/b.png", "val/cat/c.png", "test/dog/d.png",
		"unlabeled/e.png").Write(t), Options{})
	if got, want := summary(t, &Data{Unlabeled: data.Pool()}), "[cat dog] unlabeled: 1 2 5"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestOneClassCannotBeTrainedOn(t *testing.T) {
	wantError(t, mustOpen(t, tree("cat/a.png", "cat/b.png").Write(t), Options{}).Train.CheckClasses(), "only one class",
		"cat")
	wantError(t, mustOpen(t, tree("a.png").Write(t), Options{}).Train.CheckClasses(), "no labelled")
}

func TestCancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	_, err := Open(ctx, tree("a.png").Write(t), Options{Progress: func(string, int, int) { cancel() }})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
