package report_test

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/heaptap/heaptap/internal/testing/testenv"
)

// Without DNS or a proxy, Firefox reaches nothing but the test's own servers.
const firefoxSettings = `
user_pref("marionette.port", 0);
user_pref("network.dns.disabled", true);
user_pref("network.trr.mode", 5);
user_pref("network.proxy.type", 0);
user_pref("network.captive-portal-service.enabled", false);
user_pref("network.connectivity-service.enabled", false);
`

// firefox speaks Marionette, Firefox's own form of WebDriver: JSON messages, each after its length and a colon.
type firefox struct {
	connection net.Conn
	replies    *bufio.Reader
}

// startFirefox runs a headless Firefox, whose one tab serves each test in turn.
func startFirefox(t testing.TB) browser {
	t.Helper()
	profile := t.TempDir()
	must(t, os.WriteFile(filepath.Join(profile, "user.js"), []byte(firefoxSettings), 0o600))
	cmd := exec.Command(testenv.Tool(t, "firefox-esr"), "--headless", "--marionette", "--no-remote", "--profile", profile)
	cmd.Env = append(os.Environ(), "HOME="+profile, "MOZ_HEADLESS_WIDTH=1280", "MOZ_HEADLESS_HEIGHT=900")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	must(t, cmd.Start())
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait()
	})

	var port []byte
	testenv.Eventually(t, "Firefox to listen", func() bool {
		port, _ = os.ReadFile(filepath.Join(profile, "MarionetteActivePort"))
		return len(port) > 0
	})
	connection, err := net.Dial("tcp", net.JoinHostPort("127.0.0.1", strings.TrimSpace(string(port))))
	must(t, err)
	t.Cleanup(func() { _ = connection.Close() })
	f := &firefox{connection, bufio.NewReader(connection)}
	_, err = f.receive() // the greeting
	must(t, err)
	must(t, f.call("NewSession", nil, nil))
	return func(t testing.TB) *tab { return &tab{t, f} }
}

func (f *firefox) receive() ([]byte, error) {
	if err := f.connection.SetDeadline(time.Now().Add(testenv.Patience)); err != nil {
		return nil, err
	}
	var length int
	if _, err := fmt.Fscanf(f.replies, "%d:", &length); err != nil {
		return nil, err
	}
	message := make([]byte, length)
	_, err := io.ReadFull(f.replies, message)
	return message, err
}

type object = map[string]any

func (f *firefox) call(command string, parameters object, result any) error {
	if parameters == nil {
		parameters = object{}
	}
	const commandMessage, id = 0, 1
	message, err := json.Marshal([]any{commandMessage, id, "WebDriver:" + command, parameters})
	if err != nil {
		return err
	}
	if _, err := fmt.Fprintf(f.connection, "%d:%s", len(message), message); err != nil {
		return err
	}
	reply, err := f.receive()
	if err != nil {
		return err
	}
	var failure struct{ Message string }
	if err := json.Unmarshal(reply, &[]any{new(int), new(int), &failure, result}); err != nil || failure.Message == "" {
		return err
	}
	return errors.New(failure.Message)
}

func (f *firefox) navigate(url string) error { return f.call("Navigate", object{"url": url}, nil) }
func (f *firefox) reload() error             { return f.call("Refresh", nil, nil) }

func (f *firefox) typeKeys(keys string) error {
	const webDriverEnter = "\uE006"
	var actions []object
	for _, key := range strings.ReplaceAll(keys, enter, webDriverEnter) {
		actions = append(actions, object{"type": "keyDown", "value": string(key)}, object{"type": "keyUp", "value": string(key)})
	}
	return f.call("PerformActions", object{"actions": []object{{"type": "key", "id": "keyboard", "actions": actions}}}, nil)
}

func (f *firefox) evaluate(expression string) (json.RawMessage, error) {
	var result struct{ Value string }
	err := f.call("ExecuteScript", object{"script": "return " + asJSON(expression), "args": []any{}}, &result)
	return json.RawMessage(result.Value), err
}
