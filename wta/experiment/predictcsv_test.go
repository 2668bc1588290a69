package experiment

import (
	"strings"
	"testing"
)

func TestWriteCSV(t *testing.T) {
	predictions := []Prediction{
		{File: "bad.png", Error: "cut short"},
		{File: "@a.png", Class: "c", Unknown: true,
			Probabilities: map[string]float32{"=a": 0.25, "b": 0.125, "c": 0.625}},
	}
	for top, want := range map[int]string{
		0: "file,class,probability,p(=a),p(b),p(c),unknown,error\nbad.png,,,,,,,cut short\n" +
			"'@a.png,c,0.625000,0.250000,0.125000,0.625000,true,\n",
		1: "file,class,probability,unknown,error\nbad.png,,,,cut short\n'@a.png,c,0.625000,true,\n",
		9: "file,class,probability,class2,probability2,class3,probability3,unknown,error\n" +
			"bad.png,,,,,,,,cut short\n" +
			"'@a.png,c,0.625000,'=a,0.250000,b,0.125000,true,\n",
	} {
		var got strings.Builder
		if err := WriteCSV(&got, predictions, top); err != nil || got.String() != want {
			t.Errorf("top %d: %v\n%swant\n%s", top, err, &got, want)
		}
	}
}
