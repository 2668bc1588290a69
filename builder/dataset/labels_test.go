package dataset

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/fixture"
)

func TestLabelsLandOnTheRightImages(t *testing.T) {
	three := func(table string) fixture.Files { return with(tree("1.png", "2.png", "3.png"), "labels.csv", table) }
	six := func(labels ...string) fixture.Files {
		files, table := fixture.Files{}, "file,label\n"
		for i, label := range labels {
			files[fmt.Sprint(i+1, ".png")], table = fixture.Grey(4, 4, byte(i+1)),
				table+fmt.Sprint(i+1, ".png,", label, "\n")
		}
		return with(files, "labels.csv", table)
	}
	said := has("have labels")
	runCases(t, []dataCase{
		{name: "row numbers before names", files: three("id,image_id,label\n1,3,a\n2,1,b\n3,2,b\n"),
			want: "[a b] train: 1=b 2=b 3=a", notes: said},
		{name: "two columns of names", files: three("id,key,label\n1,3,a\n2,1,b\n3,2,b\n"),
			fails: has(`"id"`, `"key"`)},
		{name: "is_valid", files: three("name,label,is_valid\n1,a,False\n2,b,False\n3,b,True\n"),
			want: "[a b] train: 1=a 2=b val: 3=b", notes: said},
		{name: "is_train", files: three("name,kind,is_train\n1,a,1\n2,b,1\n3,b,0\n"),
			want: "[a b] train: 1=a 2=b test: 3=b", notes: said},
		{name: "splits under any heading", files: three("name,label,phase\n1,a,train\n2,b,Train\n3,b,test\n"),
			want: "[a b] train: 1=a 2=b test: 3=b", notes: said},
		{name: "a scale from -1", files: six("-1", "0", "1"), want: "[-1 0 1] train: 1=-1 2=0 3=1", notes: said},
		{name: "-1 in doubt", files: six("-1", "-1", "-1", "-1", "0", "1"), fails: has("-1 could be a class")},
		{name: "a slip", files: six("scratches", "scratches", "scratches", "scratcges", "dent"),
			fails: has(`"scratcges"`, `"scratches"`)},
		{name: "codes", files: six("type_a", "type_a", "type_a", "type_b"),
			want: "[type_a type_b] train: 1=type_a 2=type_a 3=type_a 4=type_b", notes: said},
		{name: "no_label", files: tree("a/1.png", "b/2.png", "no_label/3.png"),
			want: "[a b] train: 1=a 2=b unlabeled: 3"},
		{name: "splits in classes", files: tree("a/test/1.png", "a/train/2.png", "b/3.png"),
			want: "[a b] train: 2=a 3=b test: 1=a"},
		{name: "a run's figures", files: with(tree("a/1.png", "b/2.png", "runs/one/filters.png"), "runs/one/run.json",
			"", "runs/one/.lock", ""), want: "[a b] train: 1=a 2=b"},
	})
	if runtime.GOOS == "linux" { // other systems refuse such names
		runCases(t, []dataCase{{name: "Latin-1", files: tree("\xc4l/1.png", "\xd6l/2.png"),
			want: "[Äl Öl] train: 1=Äl 2=Öl"}})
	}
}

func TestShardsKeepTheirSplitsAndSamples(t *testing.T) {
	shard := func(names ...string) []byte { return with(tree(names...), "k.cls", "a").Tar() }
	shards := fixture.Files{"d/train/0.tar": shard("k.seg.png", "k.png"), "d/test/0.tar": shard("k.png")}
	runCases(t, []dataCase{
		{name: "wildcards", files: shards, path: "d/*/*.tar", want: "[a] train: 2=a test: 1=a",
			notes: has("k.seg.png")},
		{name: "braces", files: shards, path: "d/{train,test}/{0..0}.tar", want: "[a] train: 2=a test: 1=a",
			notes: has("k.seg.png")},
		{name: "two views", files: fixture.Files{"0.tar": shard("k.left.png", "k.right.png")},
			fails: has("k.left.png", "k.right.png")},
	})
}
