package export

import (
	"fmt"
	"slices"

	"github.com/wtaonnx/wtaonnx/internal/onnxpb"
)

// sortNodes returns the nodes so that each follows those that it reads. Nodes
// that are in order already keep their order.
func sortNodes(nodes []*onnxpb.NodeProto) ([]*onnxpb.NodeProto, error) {
	type visit struct {
		node          *onnxpb.NodeProto
		unread        []string
		started, done bool
	}
	visits := make([]visit, len(nodes))
	producers := map[string]*visit{}
	for i, n := range nodes {
		visits[i] = visit{node: n, unread: valuesRead(n)}
		if len(producers)+len(n.Output) > 4*maxNodes {
			return nil, fmt.Errorf("the graph computes more than %d values", 4*maxNodes)
		}
		for _, name := range n.Output {
			if producers[name] != nil && name != "" {
				return nil, fmt.Errorf("%s computes %q, which is already computed", describe(n), name)
			}
			producers[name] = &visits[i]
		}
	}
	delete(producers, "")

	// The stack is explicit because a chain can be as long as the file.
	sorted := make([]*onnxpb.NodeProto, 0, len(nodes))
	for i := range visits {
		for stack := []*visit{&visits[i]}; len(stack) > 0 && !visits[i].done; {
			v := stack[len(stack)-1]
			v.started = true
			if len(v.unread) == 0 {
				v.done, stack, sorted = true, stack[:len(stack)-1], append(sorted, v.node)
				continue
			}
			p := producers[v.unread[0]]
			v.unread = v.unread[1:]
			switch {
			case p == nil || p.done:
			case p.started:
				return nil, fmt.Errorf("the graph has a cycle: %s depends on its own result", describe(p.node))
			default:
				stack = append(stack, p)
			}
		}
	}
	return sorted, nil
}

// valuesRead returns a node's inputs, and the values of the enclosing graph
// that its subgraphs use.
func valuesRead(n *onnxpb.NodeProto) []string {
	graphs := subgraphs(n)
	if len(graphs) == 0 {
		return n.Input
	}
	var used []string
	local := map[string]bool{}
	eachGraph(graphs, func(g *onnxpb.GraphProto) {
		for _, in := range g.Input {
			local[in.GetName()] = true
		}
		for _, t := range g.Initializer {
			local[t.GetName()] = true
		}
		for _, inner := range g.Node {
			used = append(used, inner.Input...)
			for _, name := range inner.Output {
				local[name] = true
			}
		}
		for _, out := range g.Output {
			used = append(used, out.GetName())
		}
	})
	return slices.Concat(n.Input, slices.DeleteFunc(used, func(name string) bool { return local[name] }))
}

func subgraphs(n *onnxpb.NodeProto) []*onnxpb.GraphProto {
	var graphs []*onnxpb.GraphProto
	for _, a := range n.Attribute {
		if a.G != nil {
			graphs = append(graphs, a.G)
		}
		graphs = append(graphs, a.Graphs...)
	}
	return graphs
}

// eachGraph visits the graphs that are not nil, and all the graphs inside them.
func eachGraph(graphs []*onnxpb.GraphProto, visit func(*onnxpb.GraphProto)) {
	for _, g := range graphs {
		if g == nil {
			continue
		}
		visit(g)
		for _, n := range g.Node {
			eachGraph(subgraphs(n), visit)
		}
	}
}
