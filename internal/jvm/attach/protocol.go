package attach

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/heaptap/heaptap/internal/limits"
)

const (
	protocolVersion = "1"
	maxArgument     = 1024 // HotSpot hangs up on a longer one
	maxResponse     = 256 << 20
)

// response is HotSpot's answer to one operation.
type response struct {
	code int
	text string
}

// call runs one operation on the JVM's attach listener.
func (j *JVM) call(ctx context.Context, operation string, arguments [3]string) (response, error) {
	request := protocolVersion + "\x00" + operation + "\x00"
	for _, argument := range arguments {
		if len(argument) > maxArgument || strings.ContainsRune(argument, 0) {
			return response{}, fmt.Errorf("HotSpot takes at most %d bytes an argument, and no NUL: %.40q", maxArgument, argument)
		}
		request += argument + "\x00"
	}
	conn, err := j.connect(ctx)
	if err != nil {
		return response{}, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })()

	var raw []byte
	if _, err = io.WriteString(conn, request); err == nil {
		raw, err = io.ReadAll(io.LimitReader(conn, maxResponse+1))
	}
	first, text, _ := strings.Cut(string(raw), "\n")
	code, codeErr := strconv.Atoi(first)
	switch {
	case err != nil && ctx.Err() != nil:
		return response{}, j.unanswered(ctx)
	case len(raw) > maxResponse:
		return response{}, fmt.Errorf("JVM %d answered with more than %d bytes", j.PID, maxResponse)
	case err != nil || codeErr != nil:
		return response{}, errors.Join(fmt.Errorf("JVM %d hung up without an answer; it may have exited", j.PID), err)
	}
	return response{code, text}, nil
}

// Jcmd runs a diagnostic command, such as "GC.class_histogram -all", and returns its output.
func (j *JVM) Jcmd(ctx context.Context, command string) (string, error) {
	answer, err := j.call(ctx, "jcmd", [3]string{command})
	if err != nil {
		return "", err
	}
	if answer.code != 0 {
		return "", fmt.Errorf("JVM %d refused %q: %s", j.PID, command, oneLine(answer.text))
	}
	return answer.text, nil
}

// LoadError is a JVM's refusal to load an agent, or the agent's refusal to start.
type LoadError struct {
	PID    int
	Reason string // in the JVM's words
}

func (e *LoadError) Error() string {
	return fmt.Sprintf("JVM %d did not load the agent: %s", e.PID, e.Reason)
}

// Load calls Agent_OnAttach in a library, named as the JVM sees it.
func (j *JVM) Load(ctx context.Context, library, options string) error {
	const isPath = "true" // false would add "lib" and ".so"
	for {
		answer, err := j.call(ctx, "load", [3]string{library, isPath, options})
		if err != nil {
			return err
		}
		reason := loadFailure(answer, library)
		if reason == "" {
			return nil
		}
		if elapsed, _ := limits.Age(j.proc); elapsed > startupTime || !strings.Contains(reason, "live phase") {
			return &LoadError{j.PID, reason}
		}
		sleepBriefly()
	}
}

// loadFailure reads the three dialects. JDK 8 prints Agent_OnAttach's result bare, and nothing if
// dlopen fails. JDK 9 adds "return code: ". From JDK 21 the code is 0 whatever the text says.
func loadFailure(answer response, library string) string {
	text := oneLine(answer.text)
	result, err := strconv.Atoi(strings.TrimPrefix(text, "return code: "))
	switch {
	case err == nil && result == 0 && answer.code == 0:
		return ""
	case err == nil:
		return fmt.Sprintf("Agent_OnAttach returned %d; the JVM's standard error says why", result)
	case text == "":
		return fmt.Sprintf("%s could not be opened as an agent (error %d; this JDK gives no reason)", library, answer.code)
	}
	return text
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
