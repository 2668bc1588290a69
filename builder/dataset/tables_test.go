package dataset

import (
	"fmt"
	"testing"
)

func TestTablesAsPeopleSaveThem(t *testing.T) {
	var cases []dataCase
	for name, text := range map[string]string{
		"clean": "file,label\nimg/a.png,cat\nimg/é b.png,dog\n",
		"all at once": "\ufeffMy labels, 2024\r\n\r\nFILE;Label\r\n;\r\nimg\\a.png;cat\r\n\r\nimg\\é " +
			"b.png;dog\r\n",
		"tabs and CR":       "file\tlabel\rimg/a.png\tcat\rimg/é b.png\tdog",
		"Windows-1252":      "file,label\nimg/a.png,cat\nimg/\xe9 b.png,dog\n",
		"decomposed":        "file,label\n./img/a.png,cat\nimg/e\u0301 b.png,dog\n",
		"no headings":       "a.png,cat\né b.png,dog\n",
		"other headings":    "Bild,Tier\na.png,cat\né b.png,dog\n",
		"no extensions":     "id,class\na,cat\né b,dog\n",
		"labels first":      "label, file\n cat , \"A.PNG\"\ndog, é b.png\n",
		"absolute paths":    "path,label\nC:\\Users\\me\\x\\a.png,cat\n/home/me/é b.png,dog\n",
		"row numbers":       ",name,animal\n0,a.png,cat\n1,é b.png,dog\n",
		"more columns":      "file,width,Class Name,remark\na.png,4,cat,\"two\nlines\"\né b.png,4,dog,\n",
		"missing values":    "file,label\na.png,cat\né b.png,dog\nc.png,NaN\n",
		"a repeated row":    "file,label\na.png,cat\nfile,label\na.png,cat\né b.png,dog\nc.png,\n",
		"Excel's separator": "sep=;\nfile;label\na.png;cat\né b.png;dog\n",
	} {
		cases = append(cases,
			dataCase{name: name, files: with(tree("img/a.png", "img/é b.png", "img/c.png"), "labels.csv", text),
				want: "[cat dog] train: 1=cat 2=dog unlabeled: 3", notes: has("2 of 3 files have labels")})
	}
	runCases(t, cases)
}

func TestTables(t *testing.T) {
	flat := func(text string) map[string][]byte { return flat("l.csv", text) }
	var scans []string
	for i := range 20 {
		scans = append(scans, fmt.Sprintf("p%02d/scan/1.png", i))
	}
	from := has("have labels")
	runCases(t, []dataCase{
		{name: "a table to fill in", want: "[] unlabeled: 2 1", notes: from,
			files: with(tree("may/1.png", "june/2.png", "l.sheet.png"), "l.csv", "number,file,label\n1,june/2.png,\n")},
		{name: "picks, partly filled in", want: "[1 2] train: 1=2 3=1 unlabeled: 2 4", notes: from,
			files: with(tree("1.png", "2.png", "3.png", "4.png", "l.sheet.png"), "l.csv",
				"number,file,label\n1,3.png,1\n2,1.png,2\n3,2.png,\n"), path: "l.csv"},
		{name: "picks beside class folders", want: "[cat dog] train: 1=cat 2=dog 3=dog unlabeled: 4 5", notes: from,
			files: with(tree("cat/a.png", "dog/b.png", "unlabeled/c.png", "unlabeled/d.png", "unlabeled/e.png"),
				"l.csv", "number,file,label\n1,unlabeled/c.png,dog\n2,unlabeled/d.png,\n"), path: "l.csv"},
		{name: "picks within class folders", want: "[cat] train: 1=cat unlabeled: 2", notes: from,
			files: with(tree("cat/a.png", "dog/b.png"), "l.csv", "number,file,label\n1,cat/a.png,cat\n")},
		{name: "protected cells", files: with(tree("-a.png", "b.png"), "l.csv", "file,label\n'-a.png,'=x\nb.png,'y\n"),
			want: "['y =x] train: 1==x 2='y", notes: from},
		{name: "named directly", files: with(tree("a.png", "b.png"), "l.txt", "a.png 1\nb.png 0\n", "other.csv",
			"a.png,9"), path: "l.txt", want: "[0 1] train: 1=1 2=0", notes: from},
		{name: "numbers for names and labels", files: with(tree("001.png", "002.png", "003.png"), "l.csv",
			"label,id\n2.0,1\n1.0,2\n2.0,3\n"), want: "[1 2] train: 1=2 2=1 3=2", notes: from},
		{name: "labels as many as names", files: with(tree("1.png", "2.png"), "l.csv", "label,id\n2,1\n1,2\n"),
			want: "[1 2] train: 1=2 2=1", notes: from},
		{name: "split column", files: flat("file,kind,split\na.png,x,train\nb.png,y,Training\nc.png,x,test\n"),
			want: "[x y] train: 1=x 2=y test: 3=x", notes: from},
		{name: "unknown split", files: flat("file,label,split\na.png,x,train\nb.png,y,train\nc.png,x,holdout\n"),
			fails: has("line 4", "holdout")},
		{name: "a table for each split", want: "[x y] train: 1=x 2=y test: 3=y", notes: from,
			files: with(tree("train/1.png", "train/2.png", "test/1.png"),
				"train.csv", "1.png,x\n2.png,y\n", "test.csv", "1.png,y\n", "sample_submission.csv", "1.png,z\n")},
		{name: "test names without labels", want: "[x y] train: 1=x 2=y", notes: has("1 sample without labels"),
			files: with(tree("a.png", "b.png", "c.png"), "train.csv", "a.png,x\nb.png,y\n", "test.csv",
				"file\nc.png\n")},
		{name: "deep repeated names", files: with(tree(scans...), "l.csv", "p17/scan/1.png,x\np03/scan/1.png,y\n"),
			notes: from,
			want:  "[x y] train: 4=y 18=x unlabeled: 1 2 3 5 6 7 8 9 10 11 12 13 14 15 16 17 19 20"},
		{name: "missing files", files: flat("file,label\ngone.png,z\na.png,x\nb.png,y\n"),
			want: "[x y] train: 1=x 2=y unlabeled: 3", notes: has("gone.png (line 2)")},
		{name: "metadata among class folders", files: with(tree("cat/a.png", "dog/b.png"), "m.csv",
			"file,width\na.png,4\n"), want: "[cat dog] train: 1=cat 2=dog", notes: has("took no labels")},
		{name: "lists of splits", files: with(tree("cat/a.png", "dog/b.png", "dog/c.png"), "test.csv", "dog/c.png\n"),
			want: "[cat dog] train: 1=cat 2=dog test: 3=dog", notes: has("took splits")},
		{name: "chosen column", files: flat("file,p,q\na.png,1,x\nb.png,2,y\n"), opts: Options{LabelColumn: "Q"},
			want: "[x y] train: 1=x 2=y unlabeled: 3", notes: from},
		{name: "unclear column", files: flat("file,p,q\na.png,1,x\n"), fails: has("l.csv", `"p" "q"`)},
		{name: "spellings", files: with(tree("a.png", "b.png", "c.png", "d.png"), "l.csv",
			"a,cat\x00\nb,cat\nc,CAT.\nd,ｃａｔ\n"), want: "[cat] train: 1=cat 2=cat 3=cat 4=cat",
			notes: has(`"CAT." as "cat"`)},
		{name: "letters", files: flat("a.png,Q\nb.png,q\nc.png,q\n"), want: "[Q q] train: 1=Q 2=q 3=q",
			notes: has("different classes")},
		{name: "two labels", files: flat("a.png,x\nb.png,y\na.png,y\n"), fails: has("line 3", "line 1", "a.png")},
		{name: "ambiguous name", files: with(tree("p/a.png", "q/a.png"), "l.csv", "file,label\na.png,x\n"),
			fails: has("line 2", "p/a.png", "q/a.png")},
		{name: "open quotation", files: flat("file,label\na.png,\"x\nb.png,y\n"), fails: has("line 2", "quotation")},
		{name: "unquoted separator", files: flat("file,label\na.png,x,y\n"), fails: has("line 2", "3 cells")},
	})
}
