package main

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"

	"github.com/wtaonnx/wtaonnx/builder/dataset"
)

// peer is a Python process that answers each line of JSON with another.
type peer struct {
	cmd *exec.Cmd
	// bfloat16 is set if PyTorch has instructions for it here.
	bfloat16 bool
	in       io.WriteCloser
	answers  *json.Decoder
	dir      string
}

func script(name string) string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), name)
}

// pythonCommand starts a script with an allocator that keeps freed memory, in huge pages. Otherwise
// PyTorch spends up to half its time on page faults.
func pythonCommand(name string) []string {
	return []string{"env", "MALLOC_TRIM_THRESHOLD_=8000000000", "MALLOC_MMAP_MAX_=0",
		"GLIBC_TUNABLES=glibc.malloc.hugetlb=1", "MALLOC_TOP_PAD_=16000000",
		fmt.Sprint("OMP_NUM_THREADS=", *threads), *python, "-B", script(name), strconv.FormatBool(*cpuTime)}
}

func startPeer(dir string) (*peer, error) {
	args := append(pythonCommand("peer.py"), dir)
	p := &peer{cmd: exec.Command(args[0], args[1:]...), dir: dir}
	p.cmd.Stderr = os.Stderr
	out, err := p.cmd.StdoutPipe()
	if err == nil {
		p.in, err = p.cmd.StdinPipe()
	}
	if err != nil {
		return nil, err
	}
	p.answers = json.NewDecoder(out)
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	return p, p.answers.Decode(&p.bfloat16)
}

func (p *peer) stop() {
	_ = p.in.Close() // ends its loop
	_ = p.cmd.Wait()
}

func (p *peer) ask(request map[string]any, answer any) error {
	if err := json.NewEncoder(p.in).Encode(request); err != nil {
		return err
	}
	if err := p.answers.Decode(answer); err != nil {
		return fmt.Errorf("the peer stopped: %w", err)
	}
	return nil
}

// prepare sets up a kind of work on the same samples that we use, and returns
// its forms. The peer leaves the network in the file that model names.
func (p *peer) prepare(work, network string, samples *dataset.Set, batch int) (map[string]contender, error) {
	values, labels := make([]float32, samples.Len()*samples.SampleSize()), make([]int, samples.Len())
	for i := range labels {
		labels[i] = samples.Label(i)
		if err := samples.Read(i, values[i*samples.SampleSize():]); err != nil {
			return nil, err
		}
	}
	encoded, err := binary.Append(nil, binary.LittleEndian, values)
	if err == nil {
		err = os.WriteFile(filepath.Join(p.dir, "samples"), encoded, 0o600)
	}
	var forms []string
	if err == nil {
		err = p.ask(map[string]any{"work": work, "network": network, "shape": samples.Shape, "labels": labels,
			"batch": batch, "compile": *compile}, &forms)
	}
	contenders := map[string]contender{}
	for _, form := range forms {
		contenders[form] = func() (m measure, err error) {
			err = p.ask(map[string]any{"work": work, "form": form, "seconds": turn.Seconds()}, &m)
			return m, err
		}
	}
	return contenders, err
}

func (p *peer) model() string { return filepath.Join(p.dir, "model.onnx") }
