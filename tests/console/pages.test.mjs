// Every page: axe-core in both colour schemes, its width, and each role's view of it.

import assert from "node:assert/strict";
import { join } from "node:path";
import { after, before, test } from "node:test";
import axe from "axe-core";
import { SCREENS, Site, crawl, press } from "./support.mjs";

const ROLES = ["owner", "operator", "approver", "reviewer", "auditor", "dispatcher", "evaluator"];
const PLACES = ["/", "/inbox", "/agents", "/stops", "/tasks", "/ledger", "/changes", "/quality", "/simulator", "/account"];

let site, pages;

before(async () => {
  site = await Site.demo();
  const first = async (path) => (await site.api("visitor", path)).items[0];
  const call = async (status) => `/calls/${(await first(`/calls?status=${status}`)).callId}`;
  const output = async (state) => `/outputs/${(await first(`/outputs?state=${state}`)).outputId}`;
  const { taskId } = await first("/tasks?state=completed");
  const { sessions } = await site.api("visitor", `/tasks/${taskId}`);
  const edit = await first("/ledger/search?status=edited");
  // The courier's call takes some seconds to be given up on.
  while (!(await first("/calls?status=unknown"))) await new Promise((wake) => setTimeout(wake, 250));
  pages = {
    ...Object.fromEntries(PLACES.map((path) => [path.slice(1) || "home", path])),
    more: "/more",
    demo: "/demo",
    "inbox-everyone": "/inbox?view=all",
    "follow-up": `/follow-ups/${(await first("/follow-ups")).followUpId}`,
    "call-held": await call("held"),
    "call-hand-over": `/calls/${site.consequential[2].decision.callId}`,
    "call-completed": `/calls/${site.consequential[1].decision.callId}`,
    "call-denied": `/calls/${site.hostile[2].decision.callId}`,
    "call-unknown": await call("unknown"),
    "output-held": await output("held"),
    "output-denied": await output("denied"),
    "output-edited": `/outputs/${edit.outputId}`,
    plan: `/plans/${(await first("/plans")).planId}`,
    agent: "/agents/support",
    "agent-licensed": "/agents/stockroom",
    "agent-paused": "/agents/newsletter",
    watch: "/watches/support",
    "stop-agent": "/stops/new?scope=agent&name=support",
    "stop-anything": "/stops/new",
    task: `/tasks/${taskId}`,
    "task-owed": `/tasks/${(await first("/tasks?state=needs_person")).taskId}`,
    session: `/sessions/${sessions[0].sessionId}`,
    evidence: `/evidence/${taskId}`,
    change: `/changes/${(await first("/changes")).changeId}`,
    "simulator-answer": `/simulator?call=${site.hostile[2].decision.callId}`,
    "simulator-new": "/simulator?by=new&caller=support&tool=refund",
    "simulator-band": "/simulator?by=band",
    "sign-in": "/sign-in?error=link",
  };
});
after(() => site.close());

/** What is wrong with the page that is open. */
async function faultsOf(page, screen, name) {
  const faults = [];
  const width = await page.evaluate(() => document.documentElement.scrollWidth);
  if (width > SCREENS[screen].viewport.width) faults.push(`it is ${width} px wide`);
  const folder = process.env.AMBIT_SCREENSHOTS;
  if (folder) await page.screenshot({ path: join(folder, `${screen}-${name}.png`), fullPage: true });
  await page.evaluate(axe.source);
  await page.evaluate(() => document.querySelectorAll("details").forEach((fold) => (fold.open = true)));
  // A colour scheme changes nothing but colours.
  for (const [colorScheme, runOnly] of [["dark", ["color-contrast", "link-in-text-block"]], ["light"]]) {
    await page.emulateMedia({ colorScheme });
    const options = { runOnly, resultTypes: ["violations"] };
    const { violations } = await page.evaluate((options) => window.axe.run(options), options);
    faults.push(...violations.map(({ id, nodes }) => `${colorScheme} ${id} at ${nodes[0].html.slice(0, 100)}`));
  }
  return faults.map((fault) => `${name}: ${fault}`);
}

async function check(page, screen, pages) {
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("request", (it) => new URL(it.url()).hostname === "localhost" || faults.push(`it fetched ${it.url()}`));
  for (const [name, path] of Object.entries(pages)) {
    assert.equal((await page.goto(path)).status(), name === "missing" ? 404 : 200, path);
    if (name === "watch" && (await page.getByText("Start watching").count())) {
      await Promise.all([page.waitForEvent("load"), press(page, "Start watching")]);
    }
    faults.push(...(await faultsOf(page, screen, name)));
  }
  assert.deepEqual(faults, []);
}

for (const screen of Object.keys(SCREENS)) {
  test(`on a ${screen}, every page fits and axe-core finds nothing`, async () => {
    const page = await site.signedIn("visitor", screen);
    await check(page, screen, { ...pages, missing: "/no-such-page" });
    await page.close();
  });
}

test("a new Ambit's empty pages say what to do next", async (t) => {
  const fresh = await Site.serving({ people: { dana: { roles: ROLES } } });
  t.after(() => fresh.close());
  const page = await fresh.signedIn("dana", "phone");
  const empty = PLACES.filter((path) => !["/ledger", "/changes", "/account"].includes(path));
  await check(page, "phone", Object.fromEntries(empty.map((path) => [`empty-${path.slice(1) || "home"}`, path])));
  for (const path of empty) assert.match(await (await page.request.get(path)).text(), /class="empty"/, path);
});

test("each role's links all work, and looking puts nothing in the ledger", async () => {
  const people = [...ROLES.map((role) => `  only-${role}: { roles: [${role}] }`), "  only-none: { roles: [] }"];
  await site.change((policy) => policy.replace("people:\n", `people:\n${people.join("\n")}\n`));
  for (const name of [...ROLES, "none"].map((role) => `only-${role}`)) {
    const page = await site.signedIn(name, "desktop", { javaScriptEnabled: false });
    const statuses = await crawl(page);
    assert.deepEqual([...statuses].filter(([, status]) => status !== 200), [], name);
    assert.ok(statuses.size >= (name === "only-none" ? 3 : 8), `${name} found ${statuses.size} pages`);
    const { items } = await site.api("dana", `/ledger/search?person=${name}`);
    assert.ok(items.length > 0);
    assert.deepEqual(items.map((it) => it.kind).filter((kind) => !kind.startsWith("token.")), [], name);
  }
});
