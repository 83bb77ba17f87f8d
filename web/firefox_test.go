package web

import (
	"encoding/json"
	"fmt"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/net/websocket"

	"locklab/runner/testbed"
	"locklab/store/storetest"
)

// firefox is one tab of a real Firefox, driven over WebDriver BiDi. Its test fails on any error in the console.
type firefox struct {
	t         *testing.T
	conn      *websocket.Conn
	tab       string
	downloads string
}

// object is a JSON object of the protocol.
type object map[string]any

func startFirefox(t *testing.T) *firefox {
	profile, f := t.TempDir(), &firefox{t: t, downloads: t.TempDir()}
	// Without DNS it reaches only the test's site.
	preferences := fmt.Sprintf(`user_pref("browser.download.folderList", 2); user_pref("browser.download.dir", %q);
		user_pref("network.dns.disabled", true);`, f.downloads)
	check(t, os.WriteFile(filepath.Join(profile, "user.js"), []byte(preferences), 0o600))
	const origin = "http://127.0.0.1"
	cmd := exec.Command(testbed.Firefox(t), "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port=0", "--remote-allow-origins="+origin)
	cmd.Env = append(os.Environ(), "HOME="+profile)
	testbed.Start(t, cmd)

	var server struct {
		Port int `json:"ws_port"`
	}
	storetest.Eventually(t, "Firefox listens", func() bool {
		text, err := os.ReadFile(filepath.Join(profile, "WebDriverBiDiServer.json"))
		return err == nil && json.Unmarshal(text, &server) == nil
	})
	var err error
	f.conn, err = websocket.Dial(fmt.Sprintf("ws://127.0.0.1:%d/session", server.Port), "", origin)
	check(t, err)
	t.Cleanup(func() { _ = f.conn.Close() })
	f.call("session.new", object{"capabilities": object{}})
	f.call("session.subscribe", object{"events": []string{"log.entryAdded"}})
	f.tab = f.call("browsingContext.create", object{"type": "tab"}).Context
	return f
}

// bidiResult has the parts of the commands' results that are read here.
type bidiResult struct {
	Context          string
	Result           struct{ Value json.RawMessage }
	ExceptionDetails struct{ Text string }
}

func (f *firefox) call(method string, params object) bidiResult {
	f.t.Helper()
	check(f.t, f.conn.SetDeadline(time.Now().Add(waitLimit)))
	check(f.t, websocket.JSON.Send(f.conn, object{"id": 1, "method": method, "params": params}))
	for {
		var message struct {
			Type, Message string
			Params        struct{ Level, Text string }
			Result        bidiResult
		}
		check(f.t, websocket.JSON.Receive(f.conn, &message))
		switch failure := message.Message + message.Result.ExceptionDetails.Text; {
		case message.Params.Level == "error":
			f.t.Errorf("the console says: %s", message.Params.Text)
		case failure != "":
			f.t.Fatalf("%s %v: %s", method, params, failure)
		case message.Type == "success":
			return message.Result
		}
	}
}

// evaluate gives the value of a JavaScript expression, as JSON.
func (f *firefox) evaluate(expression string) string {
	f.t.Helper()
	params := object{"expression": expression, "target": object{"context": f.tab}, "awaitPromise": false, "userActivation": true}
	return string(f.call("script.evaluate", params).Result.Value)
}

func (f *firefox) until(condition string) {
	f.t.Helper()
	for deadline := time.Now().Add(waitLimit); f.evaluate("Boolean("+condition+")") != "true"; time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.t.Fatalf("never true: %s\nThe page reads:\n%.2000s", condition, f.evaluate(`location.href + " " + document.body.innerText`))
		}
	}
}

// savedColours clicks "Save image", and counts the colours in the lower half of the file, where the plot is.
func (f *firefox) savedColours(chart, name string) int {
	f.t.Helper()
	f.evaluate(query(chart+" .chart-save") + ".click()")
	path := filepath.Join(f.downloads, name)
	colours := map[string]bool{}
	storetest.Eventually(f.t, name+" is saved", func() bool {
		file, err := os.Open(path)
		if err != nil {
			return false
		}
		defer file.Close()
		image, err := png.Decode(file)
		if err != nil {
			return false
		}
		for y := image.Bounds().Dy() / 2; y < image.Bounds().Dy(); y += 3 {
			for x := 0; x < image.Bounds().Dx(); x += 3 {
				colours[fmt.Sprint(image.At(x, y))] = true
			}
		}
		return true
	})
	check(f.t, os.Remove(path))
	return len(colours)
}

func TestAResultInFirefox(t *testing.T) {
	t.Parallel()
	site := newSite(t)
	run := site.run(`{"title": "봄 sale", "strategies": ["none", "atomic"], "stock": 10, "requests": 40, "workers": 8, "work": "20ms", "repeats": 1, "warmup": false}`)
	offline := saved(t, site.get("/runs/"+run.ID+"/export/html"))
	f := startFirefox(t)
	for _, address := range []string{site.signInURL("/runs/" + run.ID), offline} {
		f.call("browsingContext.navigate", object{"context": f.tab, "url": address, "wait": "complete"})
		f.until(query("h1") + `.innerText === "봄 sale" && document.body.innerText.includes("violated")`)
		// Each chart is drawn once it has come into view.
		f.until(`((charts) => charts.length > 3 && charts.every((chart) => {
			if (!chart.dataset.drawn) return chart.scrollIntoView();
			return echarts.getInstanceByDom(chart.querySelector(".chart-plot")).getZr().storage.getDisplayList(true).length > 5;
		}))([...document.querySelectorAll(".chart")].filter((chart) => chart.offsetWidth))`)
		for _, width := range []int{390, 1366} {
			f.call("browsingContext.setViewport", object{"context": f.tab, "viewport": object{"width": width, "height": 768}})
			f.until(fmt.Sprintf("innerWidth === %d && document.documentElement.scrollWidth <= innerWidth", width))
		}
		if colours := f.savedColours("#latency", "locklab-service-time-by-outcome.png"); colours < 10 {
			t.Errorf("%s: the saved image has %d colours", address, colours)
		}
		site.stop()
	}
}
