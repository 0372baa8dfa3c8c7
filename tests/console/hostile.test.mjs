// Text from agents stays text, and other sites can neither post to the console nor frame it.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { after, before, test } from "node:test";
import { SCREENS, Site, press } from "./support.mjs";

const TEXT = '</textarea><img id=planted src=x>"\u202eb\u001b[2J\u200b';
const SHOWN = '</textarea><img id=planted src=x>"\\u{202e}b\\u{1b}[2J\\u{200b}';

let site, elsewhere, call, paths;

before(async () => {
  site = await Site.demo();
  call = await site.ask("refund", { order: "3000", amount: 1, note: TEXT, [TEXT]: [{ [TEXT]: TEXT }] });
  const unlisted = await site.ask(TEXT, { text: "x".repeat(5000) });
  const echoed = await site.ask("draft_reply", { ticket: TEXT, text: TEXT });
  const { outputId, taskId, sessionId, token } = await site.write(`${TEXT} {{item}}`, { uncertainty: TEXT, alternatives: [TEXT] });
  await site.api(token, `/sessions/${sessionId}/end`, { state: "declined", reason: TEXT });
  await site.api("dana", "/stops", { scopeType: "tool", scopeRef: "set_price", reason: TEXT });
  paths = [call, unlisted, echoed].map((id) => `/calls/${id}`);
  paths.push(`/outputs/${outputId}`, `/tasks/${taskId}`, `/sessions/${sessionId}`, "/tasks", "/inbox", "/stops", "/agents/support");
  paths.push(`/stops/new?scope=agent&name=${encodeURIComponent(TEXT)}`);

  const { digest } = await site.api("omar", `/calls/${call}`);
  elsewhere = createServer((_, response) => {
    response.setHeader("content-type", "text/html");
    response.end(`<iframe src="${site.url}/calls/${call}"></iframe>
      <form method=post action="${site.url}/calls/${call}">
      <input name=do value=approve><input name=digest value=${digest}><button>Send</button></form>`);
  }).listen(0, "127.0.0.1");
  await once(elsewhere, "listening");
});

after(async () => {
  await site.close();
  elsewhere.close();
});

for (const screen of Object.keys(SCREENS)) {
  test(`on a ${screen}, markup, control characters and direction overrides show as text`, async () => {
    const page = await site.signedIn("visitor", screen);
    for (const path of paths) {
      await page.goto(path);
      const text = await page.locator("main").textContent();
      assert.ok(text.includes(SHOWN), `${path} shows it`);
      assert.doesNotMatch(await page.content(), /[\u202e\u001b\u200b]/, path);
      assert.equal(await page.locator("#planted").count(), 0, path);
      const width = await page.evaluate(() => document.documentElement.scrollWidth);
      assert.ok(width <= SCREENS[screen].viewport.width, `${path} fits`);
    }
  });

  // A browser sends its cookie from another port of the same host, so that is the harder case.
  for (const host of ["127.0.0.1", "localhost"]) {
    test(`on a ${screen}, a page at ${host} can neither frame the console nor post to it`, async () => {
      const page = await site.signedIn("omar", screen);
      await page.goto(`http://${host}:${elsewhere.address().port}/`);
      assert.deepEqual(page.frames().slice(1).map((frame) => frame.url()), ["chrome-error://chromewebdata/"]);
      const [answer] = await Promise.all([page.waitForResponse((it) => it.request().method() === "POST"), press(page, "Send")]);
      assert.equal(answer.status(), 403);
      assert.equal(await site.statusOf(call), "held");
    });
  }
}

test("a post that does not say where it comes from is refused, and one from the console is not", async () => {
  const page = await site.signedIn("omar", "desktop");
  const post = (headers) => page.request.post(`/calls/${call}`, { form: { do: "reject", reason: "No." }, headers });
  assert.equal((await post({})).status(), 403);
  assert.equal(await site.statusOf(call), "held");
  await post({ origin: site.url });
  assert.equal(await site.statusOf(call), "rejected");
});

test("a script that did get into a page would not run", async () => {
  const page = await site.signedIn("omar", "desktop");
  await assert.rejects(page.addScriptTag({ content: "window.ran = true" }), /Content Security Policy/);
});
