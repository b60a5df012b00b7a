package main

import (
	"fmt"
	"net"
	"net/http"
	"time"
)

// healthCommand is for images that have no HTTP client. The metrics port needs
// no certificate and no login, whatever the Flight port demands.
type healthCommand struct {
	MetricsListen string `required:"" placeholder:"HOST:PORT" help:"The server's --metrics-listen."`
}

func (c *healthCommand) Run() error {
	host, port, err := net.SplitHostPort(c.MetricsListen)
	if err != nil {
		return fmt.Errorf("--metrics-listen: %w", err)
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	client := http.Client{Timeout: 4 * time.Second, Transport: &http.Transport{}} // no proxy
	answer, err := client.Get("http://" + net.JoinHostPort(host, port) + "/healthz")
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	if answer.StatusCode != http.StatusOK {
		return fmt.Errorf("the server is not healthy: %s", answer.Status)
	}
	_, err = fmt.Println("ok")
	return err
}
