//go:build unix

package product_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/internal/testbed"
)

// htmlInjection is a name that would render, or execute, if it were parsed as HTML.
const htmlInjection = `<img src=x onerror=document.title=1><b>bold</b>`

type browser struct {
	t   *testing.T
	ctx context.Context
}

// openBrowser fails the test on any exception, and on anything that the page's
// security policy has to block.
func openBrowser(t *testing.T) browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(testbed.FindProgram(t, "chromium")),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.WSURLReadTimeout(testbed.WaitTimeout))
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), 5*testbed.WaitTimeout)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	require.NoError(t, chromedp.Listen(ctx, func(event any) {
		switch event := event.(type) {
		case *runtime.EventExceptionThrown:
			t.Errorf("exception: %s", event.ExceptionDetails.Exception.Description)
		case *log.EventEntryAdded:
			assert.NotEqual(t, "security", string(event.Entry.Source), event.Entry.Text)
		}
	}))
	return browser{t, ctx}
}

func (b browser) runActions(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	require.NoError(b.t, chromedp.Do(b.ctx, steps...))
}

func (b browser) waitForCondition(expression string) {
	b.t.Helper()
	if !assert.Eventually(b.t, func() bool {
		ok, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("Boolean("+expression+")"))
		return ok
	}, testbed.WaitTimeout, 20*time.Millisecond, expression) {
		text, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string]("document.body.innerText"))
		b.t.Fatal("the page reads: ", text)
	}
}

// waitForText waits for the texts, then checks that none became an element and that
// the page fits its window.
func (b browser) waitForText(texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		b.waitForCondition(fmt.Sprintf("document.querySelector('main').innerText.includes(%q)", text))
	}
	b.waitForCondition("!document.querySelector('main img') && document.documentElement.scrollWidth <= innerWidth")
}

// pressButton activates a button or link with the keyboard.
func (b browser) pressButton(text string) {
	b.t.Helper()
	b.waitForCondition(fmt.Sprintf("(e => (e?.focus(), e && e === document.activeElement))([...document.querySelectorAll('button, a')].find(e => e.textContent === %q))", text))
	b.runActions(chromedp.KeyEvent(kb.Enter))
}

func (b browser) typeIntoField(name, keys string) {
	b.t.Helper()
	b.waitForCondition(fmt.Sprintf("(e => (e?.focus(), e?.select(), e && e === document.activeElement))(document.querySelector('[name=%s]'))", name))
	b.runActions(chromedp.KeyEvent(keys))
}

func TestConsole(t *testing.T) {
	const token = "a-token-for-the-console-test"
	n, b := startNode(t, "--token", token), openBrowser(t)
	n.requireStatus(http.StatusOK, token, "PUT /policies/login", `{"limits":[{"limit":2,"window":"1h"}]}`)
	sendLimitRequest := func() int {
		status, _ := n.sendRequest(token, "POST /limit", `{"policy":"login","key":"`+htmlInjection+`"}`)
		return status
	}
	require.Equal(t, []int{200, 200, 429}, []int{sendLimitRequest(), sendLimitRequest(), sendLimitRequest()})
	n.requireStatus(http.StatusCreated, token, "PUT /leaderboards/arena", `{"periods":["all","year"]}`)
	for i := range 20 {
		n.requireStatus(http.StatusOK, token, "POST /leaderboards/arena/scores", fmt.Sprintf(`{"player":"player-%d","score":%d}`, i, i))
	}
	n.requireStatus(http.StatusOK, token, "POST /redis", `["HSET","`+htmlInjection+`","field","`+htmlInjection+`"]`)

	// A phone's viewport is the stricter layout test.
	b.runActions(chromedp.EmulateViewport(375, 740), chromedp.Navigate(n.URL+"/ui/"))
	b.waitForCondition("document.querySelector('dialog').open")
	b.typeIntoField("token", token+kb.Enter)

	b.waitForText("2 allowed, 1 denied", htmlInjection)
	b.pressButton(htmlInjection)
	b.waitForText("would be denied")
	b.pressButton("Reset usage")
	b.waitForText("would pass")
	b.pressButton("Apply")
	b.waitForText("Override: blocked.")
	assert.Equal(t, http.StatusTooManyRequests, sendLimitRequest())
	b.pressButton("Remove override")
	b.waitForText("would pass")
	assert.Equal(t, http.StatusOK, sendLimitRequest())

	b.pressButton("Boards")
	b.waitForText("20 players", "player-19", "live")
	n.requireStatus(http.StatusOK, token, "POST /leaderboards/arena/scores", `{"player":"`+htmlInjection+`","score":9007199254740993}`)
	b.waitForText("21 players", htmlInjection, "9007199254740993")
	b.typeIntoField("player", "player-0"+kb.Enter)
	b.waitForCondition("document.querySelector('tr[aria-current]')?.innerText.includes('player-0')")
	b.waitForCondition("!document.querySelector('[name=period]').focus()")
	b.runActions(chromedp.KeyEvent(kb.ArrowDown))
	b.waitForText("arena · 2")
	b.typeIntoField("player", "nobody"+kb.Enter)
	b.waitForCondition("document.querySelector('[role=alert]').innerText.includes('nobody')")

	b.pressButton("Keys")
	b.waitForText("listpack")
	b.pressButton(htmlInjection)
	b.waitForText("length 1", "no expiry")

	b.pressButton("Lua")
	b.pressButton("Run")
	b.waitForText("[\n  1,\n  60\n]")
	b.typeIntoField("script", "local t\rreturn t.missing")
	b.pressButton("Run")
	b.waitForText("2: return t.missing")
	b.waitForCondition("document.querySelector('.failing').innerText === '2'")

	b.pressButton("API")
	b.waitForText("/leaderboards/{board}/scores", "Run a Lua script atomically")

	b.pressButton("Theme")
	b.waitForCondition("getComputedStyle(document.documentElement).colorScheme === 'dark'")
}
