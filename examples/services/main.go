// This command starts three services, and Riffle in front of them. Run it from the repository's root:
//
//	go run ./examples/services
package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
)

const (
	here   = "./examples/services"
	schema = here + "/schema.graphqls"
)

func main() {
	address := flag.String("listen", "127.0.0.1:8080", "the address that Riffle serves on")
	flag.Parse()
	log.SetFlags(0)
	if err := run(*address); err != nil {
		log.Fatal(err)
	}
}

func run(address string) error {
	if _, err := os.Stat(schema); err != nil {
		return errors.New("run this from the repository's root: go run " + here)
	}
	if _, err := exec.LookPath("node"); err != nil {
		return errors.New("the disputes service needs Node.js 18 or later; install it, so that node is on PATH")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	bin, err := os.MkdirTemp("", "riffle-services-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(bin)
	fmt.Println("Building Riffle and the two Go services…")
	if err := command(ctx, "go", "build", "-o", bin, ".", here+"/orders", here+"/refunds").Run(); err != nil {
		return fmt.Errorf("go build: %w", err)
	}

	args := []string{"--schema", schema}
	for _, service := range [][]string{
		{"orders", filepath.Join(bin, "orders")},
		{"refunds", filepath.Join(bin, "refunds")},
		{"disputes", "node", here + "/disputes/server.mjs"},
	} {
		name, cmd := service[0], command(ctx, service[1], service[2:]...)
		url, err := start(cmd)
		if err != nil {
			return fmt.Errorf("the %s service did not start: %w", name, err)
		}
		defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }() // it may have been stopped by hand
		fmt.Printf("%s is process %d, at %s\n", name, cmd.Process.Pid, url)
		args = append(args, "--source", name+"="+url)
	}
	fmt.Printf("To probe the services:\n  go run . check %s\n", strings.Join(args, " "))

	riffle := command(ctx, filepath.Join(bin, "riffle"), append([]string{"serve", "--listen", address}, args...)...)
	if err := riffle.Run(); ctx.Err() == nil {
		return err
	}
	return nil
}

func command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stderr = os.Stderr
	return cmd
}

// start returns the URL that a service prints once it listens.
func start(service *exec.Cmd) (string, error) {
	out, err := service.StdoutPipe()
	if err != nil {
		return "", err
	}
	if err := service.Start(); err != nil {
		return "", err
	}
	line, err := bufio.NewReader(out).ReadString('\n')
	return strings.TrimSpace(line), err
}
