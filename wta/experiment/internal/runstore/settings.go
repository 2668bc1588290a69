package runstore

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/wtaonnx/wtaonnx/wta/internal/usage"
)

// chosenIn returns the settings that are stored and not zero, by name.
func chosenIn(s any) (chosen map[string]any) {
	text, _ := json.Marshal(s) // check has refused the numbers that JSON cannot hold
	decoder := json.NewDecoder(strings.NewReader(string(text)))
	decoder.UseNumber()
	_ = decoder.Decode(&chosen)
	return chosen
}

// DescribesRun reports whether settings say enough to start a run that is not there.
func DescribesRun(s any) bool {
	chosen := chosenIn(s)
	delete(chosen, "threads")
	return len(chosen) > 0
}

// RefuseChanges returns an error if a setting differs from that with which dir started.
func RefuseChanges(settings, earlier any, explicit []string, dir string) error {
	now, then := chosenIn(settings), chosenIn(earlier)
	for _, name := range explicit {
		if now[name] == nil && then[name] != nil {
			now[name] = map[bool]any{true: false, false: 0}[then[name] == true]
		}
	}
	if from, ok := now["from"].(string); ok {
		now["from"] = Absolute(from)
	}
	for _, name := range slices.Sorted(maps.Keys(now)) {
		// Files may have moved: the fingerprint vouches for their contents.
		moved := name == "data" || name == "unlabeled"
		if moved || name == "threads" || reflect.DeepEqual(now[name], then[name]) {
			continue
		}
		was := "without it"
		if then[name] != nil {
			was = fmt.Sprint("with ", then[name])
		}
		return usage.Errorf("resuming cannot set %s to %v, as %s started %s: leave it out, or start a new run",
			strings.NewReplacer("_", "-", "budgets", "labels", "rules", "rule").Replace(name), now[name], dir, was)
	}
	return nil
}

// Absolute makes the path of a file good from any folder. A data set's name
// stays as it is.
func Absolute(path string) string {
	_, err := os.Stat(path)
	if full, absErr := filepath.Abs(path); absErr == nil && (err == nil || strings.ContainsAny(path, `./\`)) {
		return full
	}
	return path
}
