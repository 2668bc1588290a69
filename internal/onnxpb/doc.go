// Package onnxpb holds ONNX's protocol buffer messages, a decoder that is safe
// on damaged files, and access to a tensor's values wherever they are stored.
//
// onnx.pb.go is generated from onnx-ml.proto of ONNX 1.21.0 (copyright ONNX
// Project Contributors, under the Apache License 2.0 in LICENSE.onnx). Its
// messages keep the fields that they do not know. To regenerate it, install
// protoc, point WTAONNX_PYTHON at a Python that has the onnx package, and run
//
//	go generate ./internal/onnxpb
package onnxpb

//go:generate sh generate.sh
