package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/wtaonnx/wtaonnx/internal/testenv"
)

func TestAModelOfSoundTakesOtherRatesAndFormats(t *testing.T) {
	dir, sox := t.TempDir(), testenv.Require(t, "WTAONNX_SOX")
	for class, hertz := range map[string]int{"low": 300, "high": 2000} {
		must(0, os.MkdirAll(filepath.Join(dir, "tones", class), 0o755))
		for i := range 6 {
			succeed(t, dir, fmt.Sprintf("%s -n -r 8000 tones/%s/%d.wav synth 0.2 sine %d", sox, class, i, hertz+20*i))
		}
		succeed(t, dir, fmt.Sprintf("%s -n -r 44100 -c 2 %s.flac synth 0.2 sine %d vol 0.1", sox, class, hertz+50))
	}
	succeed(t, dir, "wtaonnx train --data tones --steps 0 --pretrain-steps 1")
	succeed(t, dir, "wtaonnx export model.onnx")
	for line, want := range map[string]string{
		"wtaonnx inspect model.onnx":                    `1×2000; a sound at 8000 Hz`,
		"wtaonnx predict model.onnx low.flac high.flac": `(?s)low\.flac\s+low\b.*high\.flac\s+high\b`,
	} {
		if out := succeed(t, dir, line); !regexp.MustCompile(want).Match(out) {
			t.Errorf("%s:\n%s", line, out)
		}
	}
}
