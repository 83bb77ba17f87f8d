package web

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"locklab/runner/testbed"
)

// waitLimit bounds every wait in these tests. It is long because the machine may be busy.
const waitLimit = 60 * time.Second

// browser is one tab of a real Chromium. Its test fails on any console error,
// uncaught exception or CSP violation.
type browser struct {
	t   *testing.T
	ctx context.Context
}

// TestInTheBrowser starts Chromium once, as that takes longer than many a test.
func TestInTheBrowser(t *testing.T) {
	t.Parallel()
	chromium := startChromium(t)
	for _, test := range []struct {
		name string
		run  func(*testing.T, *browser)
	}{
		{"FromTheFormToAComparison", testFromTheFormToAComparison},
		{"TheLivePageFollowsTheRunAndBecomesItsResult", testTheLivePageFollowsTheRunAndBecomesItsResult},
		{"FromTheFormToAFilesWitness", testFromTheFormToAFilesWitness},
		{"ABadForm", testABadForm},
		{"TheFormShowsWhatOverridesAControl", testTheFormShowsWhatOverridesAControl},
		{"AMarkIsOnTheControlAtFaultUntilItIsCorrected", testAMarkIsOnTheControlAtFaultUntilItIsCorrected},
		{"SigningInAndOut", testSigningInAndOut},
		{"AFormOutlivesItsSession", testAFormOutlivesItsSession},
		{"BehindNginxWithTLS", testBehindNginxWithTLS},
		{"TwoPeopleEditOneRun", testTwoPeopleEditOneRun},
		{"DeletingFromAFilteredHistory", testDeletingFromAFilteredHistory},
		{"ADoubleClickSendsAFormOnce", testADoubleClickSendsAFormOnce},
		{"RunWorksAfterAStoppedPageLoad", testRunWorksAfterAStoppedPageLoad},
		{"AnExportOnTheFormPointsToImport", testAnExportOnTheFormPointsToImport},
		{"LargeTextFitsAPhone", testLargeTextFitsAPhone},
		{"ThePrintedAddressSignsInFromAnotherSite", testThePrintedAddressSignsInFromAnotherSite},
		{"TheAccessibilityCheckCanFail", testTheAccessibilityCheckCanFail},
		{"EveryPageIsUsable", testEveryPageIsUsable},
		{"ARealRunWithFaultsAndBystanders", testARealRunWithFaultsAndBystanders},
		{"StagesArePreviewedAndCharted", testStagesArePreviewedAndCharted},
		{"ASweep", testASweep},
		{"ATrendIsInTheReadersTimeZone", testATrendIsInTheReadersTimeZone},
		{"TheWinnerMapAndTheGauntlet", testTheWinnerMapAndTheGauntlet},
		{"AComparison", testAComparison},
		{"AnExportedPageWorksOfflineAndKeepsTextAsText", testAnExportedPageWorksOfflineAndKeepsTextAsText},
	} {
		t.Run(test.name, func(t *testing.T) {
			b, closeTab := newBrowser(chromium, t)
			defer closeTab() // before the test's site stops, which a live page would complain of
			test.run(t, b)
		})
	}
}

func startChromium(t *testing.T) context.Context {
	t.Helper()
	options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]),
		chromedp.ExecPath(testbed.Chromium(t)),
		chromedp.DisableGPU,
		// Even unseen, each window would draw its own address bar and buttons as web pages, which takes longer than many a test.
		chromedp.Flag("disable-features", "Translate,BlinkGenPropertyTrees,SpareRendererForSitePerProcess,PreloadTopChromeWebUI,"+
			"InitialWebUI,WebUIReloadButton,WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup"),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // Chromium will not sandbox root
	)
	allocator, closeBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(closeBrowser)
	ctx, closeTab := chromedp.NewContext(allocator)
	t.Cleanup(closeTab)
	if err := chromedp.Do(ctx); err != nil {
		t.Fatal(err)
	}
	return ctx
}

// newBrowser opens a tab with cookies and storage of its own.
func newBrowser(chromium context.Context, t *testing.T) (*browser, func()) {
	t.Helper()
	ctx, closeTab := chromedp.NewContext(chromium, chromedp.WithNewBrowserContext())
	messages, read := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(read)
		for message, err := range messages {
			if err != nil {
				return
			}
			if isComplaint(message) {
				t.Errorf("the browser's console says: %s (%s)", message.Text, message.URL)
			}
		}
	}()
	b := &browser{t, ctx}
	b.do(chromedp.EmulateViewport(1366, 768))
	return b, func() {
		closeTab()
		<-read
	}
}

// isComplaint lets pass only the browser's note on a page that refuses on purpose.
func isComplaint(m chromedp.ConsoleMessage) bool {
	refusal := m.Source == "network" && strings.Contains(m.Text, "status of 4") && !strings.Contains(m.URL, "/static/")
	return m.IsException() || m.Type == "error" && !refusal
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, waitLimit)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

// evaluate gives the value of a JavaScript expression, awaited if it is a promise.
func (b *browser) evaluate[T any](expression string) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, waitLimit)
	defer cancel()
	value, err := chromedp.Run(ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
	if err != nil {
		b.t.Fatalf("%.200s: %v", expression, err)
	}
	return value
}

func (b *browser) open(address string) {
	b.t.Helper()
	b.do(chromedp.Navigate(address))
}

// until waits, across page loads, for a JavaScript expression to be true.
func (b *browser) until(condition string) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, waitLimit)
	defer cancel()
	check := chromedp.Evaluate[bool](`document.readyState === "complete" && Boolean(` + condition + `)`)
	for {
		// An error is a page that went away under the question.
		if met, err := chromedp.Run(ctx, check); err == nil && met {
			return
		}
		if ctx.Err() != nil {
			b.t.Fatalf("never true: %s\nThe page reads:\n%.2000s", condition, b.text("body"))
		}
		time.Sleep(25 * time.Millisecond)
	}
}

func query(selector string) string { return "document.querySelector(" + strconv.Quote(selector) + ")" }

func (b *browser) waitFor(selector string) {
	b.t.Helper()
	b.until(query(selector))
}

func (b *browser) text(selector string) string {
	b.t.Helper()
	return b.evaluate[string](query(selector) + ".innerText")
}

func (b *browser) value(selector string) string {
	b.t.Helper()
	return b.evaluate[string](query(selector) + ".value")
}

func (b *browser) click(selector string) {
	b.t.Helper()
	b.waitFor(selector)
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

// follow clicks and waits for the page that this leads to.
func (b *browser) follow(selector string) {
	b.t.Helper()
	b.waitFor(selector)
	b.evaluate[bool]("window.left = true")
	b.click(selector)
	b.until("!window.left")
}

// fill replaces what a control holds by typing.
func (b *browser) fill(selector, text string) {
	b.t.Helper()
	b.waitFor(selector)
	b.evaluate[string](query(selector) + `.value = ""`)
	b.do(chromedp.SendKeys(chromedp.CSS(selector), text))
}

// show sets the window's width and the colour scheme, "light" or "dark".
func (b *browser) show(width int64, scheme string) {
	b.t.Helper()
	b.do(chromedp.EmulateViewport(width, 768))
	media := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}
	if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, media); err != nil {
		b.t.Fatal(err)
	}
	b.evaluate[bool]("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(() => done(true))))")
}

// checkUsable holds the open page, unfolded, against axe's serious and
// critical rules: wide and light, then on a phone and dark.
func (b *browser) checkUsable() {
	b.t.Helper()
	axe, err := os.ReadFile("testdata/vendor/axe-core/axe.min.js")
	if err != nil {
		b.t.Fatal(err)
	}
	page := b.evaluate[string](string(axe) + `;
		for (const fold of document.querySelectorAll("details")) fold.open = true;
		location.pathname`)
	for _, view := range []struct {
		width  int64
		scheme string
	}{{390, "dark"}, {1366, "light"}} {
		b.show(view.width, view.scheme)
		where := fmt.Sprintf("%s at %d px, %s", page, view.width, view.scheme)
		for _, fault := range b.evaluate[[]string](seriousFaults) {
			b.t.Errorf("%s: %s", where, fault)
		}
		if over := b.evaluate[int]("document.documentElement.scrollWidth - document.documentElement.clientWidth"); over > 0 {
			b.t.Errorf("%s: scrolls sideways by %d px", where, over)
		}
	}
}

// Highlighted source is thousands of spans in a few colours, so one listing stands for all. Axe also takes a
// millisecond over each element of the catalog, so an entry is set aside if earlier ones have every kind that it has.
// The lesser rules are not run: they take time, and what they found would be dropped.
const seriousFaults = `(async () => {
	const kind = (e) => [e.parentElement.className, e.tagName, e.className, ...e.getAttributeNames()].join();
	const seen = new Set(), aside = [];
	for (const block of document.querySelectorAll("article.entry")) {
		const known = seen.size;
		for (const e of [block, ...block.querySelectorAll(":not(pre *)")]) seen.add(kind(e));
		if (seen.size === known) aside.push([block, new Comment()]);
	}
	for (const [block, place] of aside) block.replaceWith(place);
	const found = await axe.run({exclude: [...document.querySelectorAll("pre")].slice(1)}, {
		runOnly: axe._audit.rules
			.filter((rule) => rule.enabled && ["serious", "critical"].includes(rule.impact))
			.filter((rule) => !rule.tags.some((tag) => axe._audit.tagExclude.includes(tag)))
			.map((rule) => rule.id),
		resultTypes: ["violations"], preload: false,
	});
	for (const [block, place] of aside) place.replaceWith(block);
	return found.violations.map((v) => v.id + ": " + v.nodes[0].html + " " + v.nodes[0].failureSummary);
})()`
