package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// The limits are low, so that sorts spill. The headroom is the server's own, for
// connections, batches on their way and garbage.
const (
	memoryLimit = 256 << 20
	cacheSize   = 64 << 20
	headroom    = 256 << 20
)

type server struct {
	command                   *exec.Cmd
	dir, address, metricsPage string
}

func startServer(binary string) (_ *server, err error) {
	s := &server{}
	if s.dir, err = os.MkdirTemp("", "javelin-soak-"); err != nil {
		return nil, err
	}
	logFile, err := os.Create(s.path("log"))
	if err = errors.Join(err, os.Mkdir(s.path("root"), 0o700), os.Mkdir(s.path("spill"), 0o700)); err != nil {
		return nil, err
	}
	defer logFile.Close()
	s.command = exec.Command(binary, "serve", s.path("root"), "--listen=127.0.0.1:0", "--metrics-listen=127.0.0.1:0",
		"--slow-query=0", fmt.Sprint("--memory-limit=", memoryLimit), fmt.Sprint("--cache-size=", cacheSize))
	s.command.Env, s.command.Stderr = append(os.Environ(), "TMPDIR="+s.path("spill")), logFile
	out, err := s.command.StdoutPipe()
	if err == nil {
		err = s.command.Start()
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(s.dir))
	}
	line, _ := bufio.NewReader(out).ReadString('\n')
	s.address = strings.TrimSpace(strings.TrimPrefix(line, "listening on grpc://"))
	s.metricsPage = regexp.MustCompile(`http://127\S+/metrics`).FindString(s.log())
	if s.address == "" || s.metricsPage == "" {
		return nil, errors.Join(errors.New("the server did not start"), s.stop())
	}
	return s, nil
}

func (s *server) path(name string) string { return filepath.Join(s.dir, name) }

func (s *server) log() string {
	text, err := os.ReadFile(s.path("log"))
	if err != nil {
		return "level=ERROR " + err.Error()
	}
	return string(text)
}

// stop fails if the server crashed or logged an error.
func (s *server) stop() error {
	err := errors.Join(s.command.Process.Signal(syscall.SIGTERM), s.command.Wait())
	if log := s.log(); err != nil || strings.Contains(log, "level=ERROR") {
		err = errors.Join(err, fmt.Errorf("the server's log:\n%s", log))
	}
	return errors.Join(err, os.RemoveAll(s.dir))
}

// usage is what a server must give back once its clients have gone.
type usage struct{ goroutines, files, spills, reserved int64 }

func (u usage) max(v usage) usage {
	return usage{max(u.goroutines, v.goroutines), max(u.files, v.files), max(u.spills, v.spills), max(u.reserved, v.reserved)}
}

func (u usage) String() string {
	return fmt.Sprintf("%d goroutines, %d open files, %d spill files, %d bytes reserved", u.goroutines, u.files, u.spills, u.reserved)
}

func (s *server) usage() (u usage, _ error) {
	response, err := (&http.Client{Timeout: patience}).Get(s.metricsPage)
	if err != nil {
		return u, err
	}
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	if err != nil {
		return u, err
	}
	if u.goroutines, err = figure(page, "go_goroutines"); err != nil {
		return u, err
	}
	if u.reserved, err = figure(page, "javelin_memory_used_bytes"); err != nil {
		return u, err
	}
	descriptors := fmt.Sprintf("/proc/%d/fd/", s.command.Process.Pid)
	open, err := os.ReadDir(descriptors)
	if err != nil {
		return u, err
	}
	for _, entry := range open { // a spill file has no name while it is open
		if target, _ := os.Readlink(descriptors + entry.Name()); strings.HasPrefix(target, s.path("spill")) {
			u.spills++
		}
	}
	named, err := os.ReadDir(s.path("spill"))
	u.files, u.spills = int64(len(open)), u.spills+int64(len(named))
	return u, err
}

// settle waits for usage to fall to the baseline.
func (s *server) settle(baseline usage) (usage, error) {
	for end := time.Now().Add(settleTime); ; time.Sleep(250 * time.Millisecond) {
		now, err := s.usage()
		if err != nil || now.max(baseline) == baseline {
			return now, err
		}
		if time.Now().After(end) {
			return now, errors.New("the server did not return to its baseline")
		}
	}
}

func (s *server) peakResident() (int64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.command.Process.Pid))
	if err != nil {
		return 0, err
	}
	kibibytes, err := figure(status, "VmHWM:")
	return kibibytes << 10, err
}

// figure reads the number from the line that starts with name.
func figure(text []byte, name string) (int64, error) {
	for line := range strings.Lines(string(text)) {
		if words := strings.Fields(line); len(words) > 1 && words[0] == name {
			value, err := strconv.ParseFloat(words[1], 64)
			return int64(value), err
		}
	}
	return 0, fmt.Errorf("%s is not reported", name)
}
