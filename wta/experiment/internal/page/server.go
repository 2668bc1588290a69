// Package page serves a desk to a browser on the same machine.
package page

import (
	"context"
	"crypto/rand"
	"embed"
	"encoding/json"
	"fmt"
	"mime"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/wtaonnx/wtaonnx/wta/experiment/internal/desk"
	"github.com/wtaonnx/wtaonnx/wta/recipe"
)

//go:embed assets
var assets embed.FS

// Facts are what the page says of the job as a whole.
type Facts struct {
	Data  string `json:"data"`
	Table string `json:"table"`
	// Command trains on the table.
	Command string `json:"command"`
}

// state is what the page asks for again and again. It has a View once it is ready.
type state struct {
	Facts
	Progress recipe.Progress `json:"progress"`
	Failure  string          `json:"failure"`
	View     *desk.View      `json:"view"`
}

// Server shows progress until it is given a desk.
type Server struct {
	// URL holds the token, without which nothing is served.
	URL string

	server *http.Server
	finish func()

	mutex sync.Mutex
	state state
	desk  *desk.Desk
	asked time.Time
}

// Listen starts to serve on a port of the loopback address, or on any for 0. It calls finish when the user is done.
func Listen(ctx context.Context, port int, facts Facts, finish func()) (*Server, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", fmt.Sprint("127.0.0.1:", port))
	if err != nil {
		return nil, err
	}
	_ = mime.AddExtensionType(".js", "text/javascript") // some Windows registries say otherwise
	token, routes := rand.Text(), http.NewServeMux()
	s := &Server{URL: fmt.Sprintf("http://%s/%s/", listener.Addr(), token), finish: finish, state: state{Facts: facts},
		server: &http.Server{Handler: guarded(token, routes), ReadHeaderTimeout: time.Minute}}
	routes.HandleFunc("GET /{$}", serveAsset)
	routes.HandleFunc("GET /assets/{name}", serveAsset)
	routes.HandleFunc("GET /state", s.serveState)
	routes.Handle("POST /actions/{verb}", s.withDesk(s.act))
	routes.Handle("GET /labels/{list}", s.withDesk(serveLabels))
	routes.Handle("GET /pictures/{size}/{sample}", s.withDesk(servePicture))
	routes.Handle("GET /sounds/{sample}", s.withDesk(serveSound))
	go func() { _ = s.server.Serve(listener) }() // it ends with Close
	return s, nil
}

// Progress says how far the work before [Server.Ready] has come.
func (s *Server) Progress(p recipe.Progress) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.state.Progress = p
}

// Ready lets the labelling begin.
func (s *Server) Ready(d *desk.Desk) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.desk = d
}

// Fail says why it will not, and gives an open page a moment to hear it.
func (s *Server) Fail(err error) {
	s.mutex.Lock()
	s.state.Failure = err.Error()
	heard := s.asked.Add(time.Second)
	s.mutex.Unlock()
	time.Sleep(time.Until(heard))
}

// Close lets the requests under way end, and takes no more.
func (s *Server) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if s.server.Shutdown(ctx) != nil {
		s.server.Close()
	}
}

func (s *Server) serveState(w http.ResponseWriter, _ *http.Request) {
	s.mutex.Lock()
	now, d := s.state, s.desk
	s.asked = time.Now()
	s.mutex.Unlock()
	if d != nil {
		now.View = new(d.View())
	}
	writeJSON(w, now)
}

// withDesk makes a handler of work that needs the desk. Its error is for the user to read.
func (s *Server) withDesk(work func(http.ResponseWriter, *http.Request, *desk.Desk) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mutex.Lock()
		d := s.desk
		s.mutex.Unlock()
		if d == nil {
			http.Error(w, "the samples are still being learned", http.StatusServiceUnavailable)
		} else if err := work(w, r, d); err != nil {
			http.Error(w, err.Error(), http.StatusUnprocessableEntity)
		}
	})
}

func writeJSON(w http.ResponseWriter, value any) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(value) // the page asks again
}
