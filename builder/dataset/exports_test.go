package dataset

import (
	"fmt"
	"strings"
	"testing"

	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/fixture"
)

func TestLabelsAsToolsExportThem(t *testing.T) {
	type row struct {
		File  string   `parquet:"file_name"`
		Label []string `parquet:"label,list"`
	}
	var cases []dataCase
	for name, text := range map[string]string{
		"one-hot.csv":  "filename, big cat, dog\na.png, 1, 0\nb c.png, 0, 1\nd.png, 0, 0\n",
		"decimals.csv": "id;Unlabeled;big cat;dog;size\na;0,0;1,0;0,0;4\nb c;0,0;0,0;1,0;4\nd;1,0;0,0;0,0;5\n",
		"floats.csv":   "file,big cat,dog\na.png,1.000e+00,NaN\nb c.png,0.000e+00,1.00\n",
		"crosses.csv":  "Photo,big cat,dog\na.png,x,\nb c.png,,X\n",
		"metadata.jsonl": `{"file_name": "a.png", "label": "big cat"}` + "\r\n\r\n" +
			`{"label": ["dog"], "file_name": "b c.png"}`,
		"annotations.json": `{"a.png": "big cat", "b c.png": "dog"}`,
		"labels.json":      `{"big cat": ["img/a.png"], "dog": ["img/b c.png"]}`,
		"labels.txt":       "# my labels\nimg/a.png big cat\nimg/b c.png  dog \nimg/d.png\n",
		"packed.csv.gz":    string(fixture.Gzip([]byte("a.png,big cat\nb c.png,dog\n"))),
		"book.XLSX": fixture.Workbook("notes", "by,me",
			"data", "\n,Pets\n,file,label\n,a.png,big cat\n,b c.png,dog"),
		"metadata.parquet": fixture.Parquet("", row{"a.png", has("big cat")}, row{"d.png", nil},
			row{"b c.png", has("dog")}),
		"label-studio.csv": "annotator,choice,id,image\n1,big cat,1,/data/local-files/?d=img%5Ca.png\n" +
			`1,"{""choices"": [""dog""]}",2,/data/upload/1/a95b97b4-b_c.png`,
		"label-studio.json": `[{"id": 1, "data": {"image": "https://host/a.png?key=1"}, "annotations": [` +
			`{"id": 4, "result": [{"value": {"choices": ["big cat"]}}]}]}, {"data": {"image": "b c.png"}, ` +
			`"annotations": [{"result": [{"value": {"choices": ["dog"]}}]}, ` +
			`{"result": [{"value": {"choices": ["dog"]}}]}]}]`,
		"own-field.csv": "annotation_id,annotator,created_at,id,image,lead_time,pet\n" +
			"7,1,2024-01-01,1,/data/upload/1/a95b97b4-a.png,2.5,big cat\n8,1,2024-01-02,2,b c.png,1,dog\n",
		"totals.csv":      "file,big cat,dog\na.png,1,0\nb c.png,0,1\n,2,2\nTotal,2,2\n",
		"hint.csv":        "sep=,\r\ntrain,a.png,big cat\r\ntrain,b c.png,dog\r\n",
		"formula.csv":     "file,label\na.png,big cat\nb c.png,dog\nd.png,#REF!\n",
		"split-first.csv": "TRAIN,gs://bucket/a.png,big cat\nUNASSIGNED,gs://bucket/b c.png,dog\n",
	} {
		cases = append(cases, dataCase{name: name,
			files: with(tree("img/a.png", "img/b c.png", "img/d.png"), name, text),
			want:  "[big cat dog] train: 1=big cat 2=dog unlabeled: 3", notes: has("2 of 3 files have labels")})
	}
	runCases(t, cases)
}

// flat returns the images a, b and c with more files, given as names and contents in turn.
func flat(more ...string) fixture.Files { return with(tree("a.png", "b.png", "c.png"), more...) }

func TestListsAndSheets(t *testing.T) {
	const divided = "[x y] train: 1=x 2=y test: 3=x"
	from := has("have labels")
	pets := func(more ...string) fixture.Files { return with(tree("x/1.png", "y/2.png", "x/3.png"), more...) }
	runCases(t, []dataCase{
		{name: "a list for each split", files: flat("train.txt", "a.png x\nb.png y\n", "test.txt", "c.png x"),
			want: divided, notes: from},
		{name: "a sheet for each split", want: divided, notes: from,
			files: flat("l.xlsx", fixture.Workbook("Train", "a.png,x\nb.png,y", "Test", "c.png,x"))},
		{name: "splits first", files: flat("l.csv", "TRAIN,a.png,x\nTRAIN,b.png,y\nTEST,c.png,x\n"), want: divided,
			notes: from},
		{name: "lists of names", files: pets("meta/testing_list.txt", "x/3\n"), want: "[x y] train: 1=x 2=y test: 3=x",
			notes: has("only lists")},
		{name: "other texts", want: "[x y] train: 1=x 3=x 2=y", notes: has("sums.txt"),
			files: pets("sums.txt", "9f x/1.png\n3a y/2.png\n", "log.txt", "step 1\nof many\nto come\n",
				"x/1.txt", "2 3", "x/3.txt", "1 2", "y/2.json", `{"1": 3}`, "broken.json", "{")},
		{name: "predictions", files: pets("p.csv", "file,class,probability,error\nx/1.png,y,0.6,\n"),
			want: "[x y] train: 1=x 3=x 2=y", notes: has("predictions")},
		{name: "numbered folders", want: "[x y] train: 1=x 2=x 3=x 4=y 5=y 6=y", notes: from,
			files: with(tree("x/a.png", "x/b.png", "x/c.png", "y/d.png", "y/e.png", "y/f.png"), "train.txt",
				"a 1\nb 1\nc 1\nd 0\ne 0\nf 0\n")},
		{name: "a column by number", files: flat("list.txt", "a 7 1\nb 8 1\n"), opts: Options{LabelColumn: "2"},
			want: "[7 8] train: 1=7 2=8 unlabeled: 3", notes: from},
		{name: "numbered rows", files: pets("images.txt", "1 x/1.png\n2 y/2.png\n3 x/3.png\n"),
			want: "[x y] train: 1=x 3=x 2=y", notes: has("only lists")},
		{name: "MXNet's list", files: flat("train.lst", "0\t1.000000\ta.png\n1\t0.000000\tb.png\n2\t1.000000\tc.png\n"),
			want: "[0 1] train: 1=1 2=0 3=1", notes: from},
		{name: "numbers from Python", files: flat("l.csv", "a.png,1.000000000000000000e+01\nb.png,[3]\nc.png,1E5\n"),
			want: "[3 10 1E5] train: 1=10 2=3 3=1E5", notes: from},
		{name: "few images of many", want: "[x y] train: 1=x 2=y unlabeled: 3", notes: from,
			files: flat("l.csv", "file,label\n"+strings.Repeat("d.png,x\n", 9000)+"a.png,x\nb.png,y\n")},
		{name: "classes like headings", files: flat("l.csv", "file,train,y,z\na,1,0,0\nb,0,1,0\nc,0,0,1\n"),
			want: "[train y z] train: 1=train 2=y 3=z", notes: from},
		{name: "broken JSON", files: flat("m.jsonl", "{\"file\": \"a.png\"}\n{file}\n"),
			fails: has("m.jsonl", "line 2")},
		{name: "old workbook", files: flat("l.xls", "\xd0\xcf\x11\xe0"), path: "l.xls", fails: has("l.xls", ".xlsx")},
		{name: "GBK", files: flat("l.csv", "a.png,\xc3\xa8\nb.png,\xb9\xb7\n"),
			fails: has("l.csv", "encoding", "UTF-8")},
		{name: "Windows-1252", files: flat("l.csv", "a.png,ma\xe7\xe3\nb.png,5 \xb5m\xb2\n"),
			want: "[5 µm² maçã] train: 1=maçã 2=5 µm² unlabeled: 3", notes: from},
	})
}

func TestSeveralLabelsAreRefused(t *testing.T) {
	var cases []dataCase
	for name, text := range map[string]string{
		"marks.csv":      "file,p,q\na.png,1,1\nb.png,0,1\n",
		"semicolons.csv": "file,label\na.png,x;y\nb.png,y\n",
		"spaces.csv":     "file,labels\na.png,x y\nb.png,y\nc.png,x\n",
		"python.csv":     "file,label\na.png,\"['x', 'y']\"\n",
		"numbers.csv":    "file,label\na.png,\"[0, 1]\"\n",
		"columns.csv":    "TRAIN,a.png,x,y\nTEST,b.png,y\n",
		"rows.csv":       "a.png,x\na.png,y\n",
		"list.jsonl":     `{"file": "a.png", "label": [0, 1]}`,
	} {
		cases = append(cases, dataCase{name: name, files: flat(name, text), fails: has("several labels")})
	}
	runCases(t, cases)
}

func TestNumberedClassesTakeTheirNames(t *testing.T) {
	const named = "[dog cat] train: 1=cat 2=dog unlabeled: 3"
	from := has("have labels")
	runCases(t, []dataCase{
		{name: "from 0", files: flat("l.csv", "a,1\nb,0\n", "classes.txt", "dog\r\ncat\r\n"), want: named, notes: from},
		{name: "from 1", files: flat("l.csv", "a,2\nb,1\n", "labels.txt", "dog\ncat"), want: named, notes: from},
		{name: "numbered", files: flat("l.csv", "a,2\nb,1\n", "classes.csv", "id,name\n2,cat\n1,dog\n3,emu\n"),
			want: named, notes: from},
		{name: "folders", files: with(tree("1/1.png", "0/0.png", "c.png"), "classes.txt", "0 dog\n1 cat\n"),
			want: "[dog cat] train: 2=dog 1=cat unlabeled: 3"},
		{name: "too few", files: flat("l.csv", "a,2\nb,0\n", "classes.txt", "dog\ncat\n"),
			want: "[0 2] train: 1=2 2=0 unlabeled: 3", notes: has("does not fit")},
	})
}

func TestClassesInFileNames(t *testing.T) {
	named := func(one, other string, more ...string) fixture.Files {
		var names []string
		for i := range 6 {
			names = append(names, fmt.Sprintf([]string{one, other}[i/3], i)+".png")
		}
		return tree(append(names, more...)...)
	}
	const pets, none = "[cat dog] train: 1=cat 2=cat 3=cat 4=dog 5=dog 6=dog", "[] unlabeled: 1 2 3 4 5 6"
	said := has("files' names")
	runCases(t, []dataCase{
		{name: "dots", files: named("train/cat.%d", "train/dog.%d", "test1/1.png"), want: pets, notes: said},
		{name: "as Windows numbers", files: named("pets/cat (%d)", "pets/dog%d"), want: pets, notes: said},
		{name: "last", files: named("img_%d_cat", "img_%d_dog"), want: pets, notes: said},
		{name: "a field", files: named("cat_jo_%d", "dog_al_%d"), opts: Options{LabelColumn: "1"}, want: pets,
			notes: said},
		{name: "cameras", files: named("DSC_%d", "IMG_%d"), want: none},
		{name: "splits", files: named("test_%d", "train_%d"), want: none},
		{name: "ignored", files: named("cat.%d", "dog.%d"), opts: Options{IgnoreNames: true}, want: none},
		{name: "a model's", files: tree("dog.1.png"), opts: Options{Classes: has("cat", "dog")},
			want: "[cat dog] train: 1=dog", notes: said},
	})
}

func TestMasksAreNoSamples(t *testing.T) {
	const pets = "[cat dog] train: 1=cat 2=dog"
	runCases(t, []dataCase{
		{name: "folders", files: tree("cat/images/1.jpg", "dog/1.png", "cat/masks/1.png", "dog/masks/1_mask.png"),
			want: pets, notes: has("2 masks")},
		{name: "above", files: tree("images/cat/1.png", "images/dog/1.png", "ground_truth/cat/1.png"), want: pets,
			notes: has("1 mask")},
		{name: "names", files: tree("cat/a (1).png", "dog/b.png", "cat/a (1)_mask.png", "cat/a (1)_mask_1.png"),
			want: pets, notes: has("2 masks")},
		{name: "faces", files: tree("face/1.png", "mask/1.png", "no_mask/1.png"),
			want: "[face mask no_mask] train: 1=face 2=mask 3=no_mask"},
	})
}

func TestImagesWithinParquet(t *testing.T) {
	type image struct {
		Bytes []byte `parquet:"bytes,optional"`
		Path  string `parquet:"path,optional"`
	}
	type row struct {
		Image image `parquet:"image"`
		Label int   `parquet:"label"`
	}
	shard := func(levelsAndLabels ...int) string {
		var rows []row
		for i := 0; i < len(levelsAndLabels); i += 2 {
			rows = append(rows, row{image{fixture.Grey(4, 4, byte(levelsAndLabels[i])), "1.png"}, levelsAndLabels[i+1]})
		}
		return fixture.Parquet(`{"info": {"features": {"label": {"names": ["dog", "cat"]}}}}`, rows...)
	}
	shards := with(tree(), "data/train-0.parquet", shard(1, 1, 2, 0, 3, -1), "data/test/0.parquet", shard(4, 0))
	runCases(t, []dataCase{
		{name: "folder", files: shards, want: "[cat dog] train: 1=cat 2=dog test: 4=dog unlabeled: 3",
			notes: has("3 of 4")},
		{name: "file", files: shards, path: "data/train-0.parquet", want: "[cat dog] train: 1=cat 2=dog unlabeled: 3",
			notes: has("2 of 3")},
		{name: "cut short", files: with(tree(), "t.parquet", shard(1, 1)[:200]),
			fails: has("t.parquet", "cannot be read")},
	})
}

func TestTablesOfPixels(t *testing.T) {
	// rows fills a pattern in with each level's 16 pixels and a label, 0 or 1.
	rows := func(pattern, separator string, levels ...int) (text string) {
		for _, level := range levels {
			pixels := fmt.Sprint(level, strings.Repeat(separator+"9", 14), separator, level)
			text += strings.NewReplacer("P", pixels, "L", fmt.Sprint(level%2)).Replace(pattern) + "\n"
		}
		return text
	}
	headings := strings.Repeat(",pixel1", 16)
	const four = "[0 1] train: 1=1 2=0 3=1 4=0"
	said := has("image of 4×4")
	runCases(t, []dataCase{
		{name: "Kaggle", want: four, notes: has("without labels"), files: with(tree(),
			"train.csv", "label"+headings+"\n"+rows("L,P", ",", 1, 2, 3, 4),
			"test.csv", "id"+headings+"\n"+rows("L,P", ",", 5, 6))},
		{name: "label first", files: with(tree("figure.png"), "t.csv", rows("L;P", ";", 1, 2, 3, 4)), path: "t.csv",
			want: four, notes: said},
		{name: "label last", files: with(tree(), "t.csv", rows("P,L", ",", 1, 2, 3, 4)), want: four, notes: said},
		{name: "in one cell", want: "[0 1] train: 1=1 2=0 test: 3=1", notes: said, files: with(tree(), "t.csv",
			"emotion,pixels,Usage\n"+rows("L,P,Training", " ", 1, 2)+rows("L,P,PublicTest", " ", 3))},
		{name: "either end", files: with(tree(), "t.csv", rows("L,P", ",", 1, 2, 1, 2)), fails: has("1 or 17")},
		{name: "the end asked for", files: with(tree(), "t.csv", rows("P,L", ",", 1, 2)),
			opts: Options{LabelColumn: "17"}, want: "[0 1] train: 1=1 2=0", notes: said},
		{name: "a gap", files: with(tree(), "t.csv", rows("L,P", ",", 1)+"0,1,2\n"), fails: has("t.csv", "line 2")},
	})
}

func TestZipWithOldNames(t *testing.T) {
	zipped := func(names ...string) fixture.Files { return fixture.Files{"p.zip": tree(names...).Zip()} }
	const want = "[Müll Äpfel] train: 1=Müll 2=Äpfel"
	runCases(t, []dataCase{
		{name: "code page 437", files: zipped("M\x81ll/1.png", "\x8epfel/2.png"), want: want},
		{name: "Latin-1", files: zipped("M\xfcll/1.png", "\xc4pfel/2.png"), want: want},
		{name: "GBK", files: zipped("a/1.png", "\xba\xfc\xc0\xea/2.png"), want: "[a ºüÀê] train: 1=a 2=ºüÀê",
			notes: has("old encoding")},
	})
}
