package testenv

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"
)

// Tab is a page in headless Chromium, which it drives by the DevTools protocol over a pair of pipes.
type Tab struct {
	*browser
	session string
}

type browser struct {
	t        testing.TB
	commands *os.File
	replies  *bufio.Reader
	sent     int
}

// Browse starts a browser that can reach only this machine, and opens a page.
// A script that throws, or whatever the page's own policy refuses, fails the test.
func Browse(t testing.TB, url string) Tab {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), Require(t, "WTAONNX_CHROMIUM"), "--headless", "--remote-debugging-pipe",
		"--no-sandbox", "--disable-gpu", "--no-first-run", "--no-proxy-server", "--disable-background-networking",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--window-size=1280,800",
		"--user-data-dir="+t.TempDir())
	input, commands, _ := os.Pipe() // Start fails without them
	replies, output, _ := os.Pipe()
	cmd.ExtraFiles, cmd.Cancel, cmd.WaitDelay = []*os.File{input, output}, commands.Close, 20*time.Second
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	input.Close()
	output.Close()
	t.Cleanup(func() { _ = cmd.Wait() })
	return Tab{browser: &browser{t: t, commands: commands, replies: bufio.NewReader(replies)}}.Open(url)
}

type fields = map[string]any

func (tab Tab) call(method string, parameters fields) fields {
	tab.t.Helper()
	tab.sent++
	command, _ := json.Marshal(fields{"id": tab.sent, "method": method, "params": parameters, "sessionId": tab.session})
	_, _ = tab.commands.Write(append(command, 0)) // or no reply comes
	for {
		var reply struct {
			ID                    int
			Method                string
			Result, Params, Error fields
		}
		message, err := tab.replies.ReadBytes(0)
		if err != nil || json.Unmarshal(message[:len(message)-1], &reply) != nil || reply.Error != nil {
			tab.t.Fatalf("%s: %v %s", method, err, message)
		}
		if entry, _ := reply.Params["entry"].(fields); reply.Method == "Runtime.exceptionThrown" ||
			entry["source"] == "security" {
			tab.t.Errorf("in the page: %s", message)
		}
		if reply.ID == tab.sent {
			return reply.Result
		}
	}
}

// Open returns another tab of the same browser.
func (tab Tab) Open(url string) Tab {
	tab.session = ""
	target := tab.call("Target.createTarget", fields{"url": "about:blank"})["targetId"]
	attached := tab.call("Target.attachToTarget", fields{"targetId": target, "flatten": true})
	tab.session = fmt.Sprint(attached["sessionId"])
	tab.call("Runtime.enable", fields{})
	tab.call("Log.enable", fields{})
	tab.call("Emulation.setFocusEmulationEnabled", fields{"enabled": true})
	tab.Go(url)
	return tab
}

// Go loads a page.
func (tab Tab) Go(url string) { tab.call("Page.navigate", fields{"url": url}) }

// Eval returns the value of a JavaScript expression as text.
func (tab Tab) Eval(expression string) string {
	tab.t.Helper()
	result, _ := tab.call("Runtime.evaluate",
		fields{"expression": expression, "returnByValue": true, "awaitPromise": true})["result"].(fields)
	return fmt.Sprint(result["value"])
}

// Await returns once an expression is true.
func (tab Tab) Await(expression string) {
	tab.t.Helper()
	for end := time.Now().Add(2 * time.Minute); tab.Eval(expression) != "true"; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(end) {
			tab.t.Fatalf("%s stays false; the page says:\n%s", expression, tab.Eval("document.body.innerText"))
		}
	}
}

// Press presses a key that has a name, such as ArrowLeft.
func (tab Tab) Press(key string) { tab.press(key, "") }

// Type presses the key of each character. A line feed is Enter.
func (tab Tab) Type(text string) {
	for _, c := range text {
		if c == '\n' {
			tab.press("Enter", "\r")
		} else {
			tab.press(string(c), string(c))
		}
	}
}

func (tab Tab) press(key, text string) {
	tab.call("Input.dispatchKeyEvent", fields{"type": "keyDown", "key": key, "text": text})
	tab.call("Input.dispatchKeyEvent", fields{"type": "keyUp", "key": key})
}
