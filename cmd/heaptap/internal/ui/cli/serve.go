package cli

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"runtime/debug"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/heaptap/heaptap/cmd/heaptap/internal/ui/serve"
)

const (
	loopback       = "127.0.0.1"
	serveGCPercent = 25
)

func newServeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve FILE|DIR",
		Short: "Serve Prometheus metrics, pprof profiles and live reports",
		Long: `Follow one JVM's file, or every JVM that writes to a folder, and log each new leak suspect.

  /                    the JVMs and their verdicts, kept current
  /metrics             Prometheus metrics of all of them
  /report              the live report
  /debug/pprof/heap    the newest snapshot, by class and holder
  /debug/pprof/allocs  its allocation sites

With several JVMs, add ?jvm=FILE to the last three. There is no authentication.`,
		Example: `  heaptap serve app.htap
  heaptap serve /var/lib/heaptap --listen :9779`,
		Args: cobra.ExactArgs(1),
	}
	var options serve.Options
	address := cmd.Flags().String("listen", loopback+":9779", "listen on `ADDR`: HOST:PORT, PORT for loopback, or :PORT for every interface")
	cmd.Flags().IntVar(&options.Top, "top", 20, "give series to the `N` largest classes, sites, thread names and monitors of each JVM")
	cmd.Flags().DurationVar(&options.KeepExited, "keep-exited", time.Hour, "serve a folder's JVM for this long after it has exited")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if options.Top < 0 || options.KeepExited < 0 {
			return usageErrorf("--top and --keep-exited cannot be negative")
		}
		if _, err := strconv.ParseUint(*address, 10, 16); err == nil {
			*address = net.JoinHostPort(loopback, *address)
		}
		if _, _, err := net.SplitHostPort(*address); err != nil {
			return usageErrorf("--listen takes HOST:PORT, PORT or :PORT, not %q", *address)
		}
		options.Log = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
		options.Analyst = newAnalyst(cmd)
		fleet, err := serve.Open(args[0], options)
		if err != nil {
			return err
		}
		listener, err := net.Listen("tcp", *address)
		if err != nil {
			return fmt.Errorf("%w; choose another address with --listen", err)
		}
		options.Log.Info("serving", "path", args[0], "url", "http://"+listener.Addr().String()+"/")
		// Most of the heap is names that stay, so Go's default of doubling it between collections is waste.
		defer debug.SetGCPercent(debug.SetGCPercent(serveGCPercent))
		return serveUntilStopped(cmd.Context(), fleet, listener)
	}
	return cmd
}

func serveUntilStopped(ctx context.Context, fleet *serve.Fleet, listener net.Listener) error {
	var tasks sync.WaitGroup
	defer tasks.Wait()
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()

	server := &http.Server{Handler: fleet.Handler(), ReadHeaderTimeout: 10 * time.Second, WriteTimeout: 5 * time.Minute, IdleTimeout: 5 * time.Minute}
	failed := make(chan error, 1)
	tasks.Go(func() { fleet.Run(ctx) })
	tasks.Go(func() { failed <- server.Serve(listener) })
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		return server.Close()
	}
}
