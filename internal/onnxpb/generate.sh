#!/bin/sh
# Regenerates onnx.pb.go from the schema in the onnx Python package.
set -eu
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
schema=$("${WTAONNX_PYTHON:-python3}" -c 'import onnx; print(onnx.__path__[0])')/onnx-ml.proto

# onnx-go registers its messages as "onnx", and a second owner of a name panics
# at start-up. The package name is not part of the wire format.
sed 's/^package onnx;/package wtaonnx.onnxpb;\noption go_package = ".;onnxpb";/' "$schema" >"$work/wtaonnx-onnx.proto"
go build -o "$work" github.com/gogo/protobuf/protoc-gen-gogofast
PATH=$work:$PATH protoc -I "$work" --gogofast_out="$work" wtaonnx-onnx.proto
{
	echo '// Derived from onnx-ml.proto, copyright ONNX Project Contributors.'
	echo '// SPDX-License-Identifier: Apache-2.0'
	echo
	cat "$work/wtaonnx-onnx.pb.go"
} | gofmt >onnx.pb.go
