package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
)

func quietly(args ...string) error {
	if output, err := exec.Command(args[0], args[1:]...).CombinedOutput(); err != nil {
		return fmt.Errorf("%v: %w: %s", args, err, output)
	}
	return nil
}

// made returns the path of a file or folder, which create makes the first time.
func (b *bench) made(name string, create func(path string) error) (string, error) {
	path := filepath.Join(b.dir, name)
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	return path, create(path)
}

// input has inputs.py make a folder of n files.
func (b *bench) input(kind string, n int) (string, error) {
	if *tiles == "" {
		return "", errors.New("give -tiles")
	}
	return b.made(fmt.Sprint(kind, n), func(path string) error {
		return quietly(append(pythonCommand("inputs.py"), kind, *tiles, path, strconv.Itoa(n))...)
	})
}

// tiles returns a folder with n tiles to train on, and a tenth as many to test.
func (b *bench) tiles(n int) (string, error) { return b.input("tiles", n) }

// photographsForResNet also has the peer save that network.
func (b *bench) photographsForResNet(n int) (string, error) {
	if _, err := b.peer.prepare("infer", "resnet18", noise(1, 3, 224)(b), 1); err != nil {
		return "", err
	}
	return b.input("photographs", n)
}

// defaultExport returns the file that the default recipe gives for tiles. Its size does not depend on the steps.
func (b *bench) defaultExport() (string, error) {
	return b.made("default.onnx", func(path string) error {
		program, notBuilt := b.program()
		folder, err := b.tiles(1200)
		run := filepath.Join(b.dir, "run")
		if err = errors.Join(notBuilt, err); err == nil {
			err = quietly(program, "train", "--data", folder, "--labels", "100", "--steps", "100", "--run", run)
		}
		if err == nil {
			err = quietly(program, "export", path, "--run", run)
		}
		return err
	})
}
