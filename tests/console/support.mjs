// A real `ambit` on a free loopback port, and browsers that are signed in to it.

import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { chromium } from "playwright-core";

const BINARY = process.env.AMBIT_BINARY;
// No setting of the user's own Ambit may reach this one.
const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("AMBIT_")));
const run = (program, args, more) => promisify(execFile)(program, args, { env: { ...env, ...more } });

export const SCREENS = {
  phone: { viewport: { width: 390, height: 844 }, isMobile: true, hasTouch: true },
  desktop: { viewport: { width: 1280, height: 800 } },
};

async function start(args, cwd) {
  const child = spawn(BINARY, [...args, "--json"], { cwd, env, stdio: ["ignore", "pipe", "inherit"] });
  let printed = "";
  for await (const chunk of child.stdout.iterator({ destroyOnReturn: false })) {
    printed += chunk;
    if (/(^\}|^\{.*\})\n$/m.test(printed)) return { child, ...JSON.parse(printed) };
  }
  throw new Error(`ambit ${args[0]} ended early`);
}

export class Site {
  #tokens = new Map();

  static async demo() {
    return new Site().#open(await start(["demo", "--port", "0"]));
  }

  static async serving(policy) {
    const folder = await mkdtemp(join(tmpdir(), "ambit-console-"));
    await writeFile(join(folder, "ambit.yaml"), JSON.stringify(policy));
    const data = join(folder, "data");
    const args = ["serve", "--log", "error", "--listen", "127.0.0.1:0", "--data", data];
    return new Site().#open({ ...(await start(args, folder)), data, folder });
  }

  async #open(started) {
    Object.assign(this, started);
    this.url = this.url.replace("127.0.0.1", "localhost");
    this.browser = await chromium.launch({ executablePath: process.env.CHROMIUM, args: ["--disable-gpu"] });
    return this;
  }

  async close() {
    await this.browser.close();
    this.child.kill();
    await once(this.child, "exit");
    if (this.folder) await rm(this.folder, { recursive: true });
  }

  /** Links are printed only at a terminal. */
  async link(name) {
    const command = '"$BINARY" sign-in "$NAME" --data "$DATA"';
    const { stdout } = await run("script", ["-qec", command, "/dev/null"], { BINARY, NAME: name, DATA: this.data });
    return stdout.match(/http:\S+/)[0];
  }

  /** As a name of the policy, or with a session's token. */
  async api(who, path, body) {
    if (!who.startsWith("ambit_") && !this.#tokens.has(who)) {
      this.#tokens.set(who, (await run(BINARY, ["token", who, "--data", this.data])).stdout.trim());
    }
    const response = await fetch(`${this.url.replace("localhost", "127.0.0.1")}/v1${path}`, {
      method: body ? "POST" : "GET",
      headers: { authorization: `Bearer ${this.#tokens.get(who) ?? who}` },
      body: body && JSON.stringify(body),
    });
    const answer = await response.json();
    assert.ok(response.ok, `${path}: ${answer.detail}`);
    return answer;
  }

  /** The id of a call by the demo's support agent. */
  async ask(tool, args) {
    return (await this.api("support", "/calls", { tool, arguments: args })).callId;
  }

  async statusOf(call) {
    return (await this.api("dana", `/calls/${call}`)).status;
  }

  /** A task of the demo's, with an output that waits for a reviewer. */
  async write(content, more = {}) {
    const task = { taskType: "late_order", subject: "1002", objective: more.uncertainty ?? "Say sorry." };
    const { taskId } = await this.api("helpdesk", "/tasks", task);
    const { token, sessionId } = await this.api("helpdesk", "/sessions", { taskId, agent: "writer" });
    const output = { type: "apology", content, confidence: 0.9, ...more };
    return { taskId, sessionId, token, ...(await this.api(token, "/outputs", output)) };
  }

  /** Edits the demo's policy, with a second owner if that takes one. */
  async change(edit) {
    const { source, version } = await this.api("dana", "/policy");
    source.config.text = edit(source.config.text);
    const { changed, change } = await this.api("dana", "/changes", { source, baseVersion: version });
    if (!changed) await this.api("visitor", `/changes/${change.changeId}/approve`, { digest: change.digest });
  }

  async page(screen, options = {}) {
    const context = await this.browser.newContext({ ...SCREENS[screen], baseURL: this.url, ...options });
    context.setDefaultTimeout(20_000);
    return context.newPage();
  }

  async signedIn(name, screen, options) {
    const page = await this.page(screen, options);
    await page.goto(await this.link(name));
    await press(page, `Continue as ${name}`);
    await page.getByRole("heading", { name: "Home" }).waitFor();
    return page;
  }
}

export const press = (page, name) => page.getByRole("button", { name, exact: true }).click();
export const unfold = (page, name) => page.locator("summary").getByText(name, { exact: true }).click();
export const sees = (page, text) => page.locator("main").getByText(text).first().waitFor();

/** The first page of each kind that links lead to, each fetched once. */
export async function crawl(page) {
  const found = new Map([["/", "/"]]);
  const statuses = new Map();
  for (const path of found.values()) {
    const response = await page.request.get(path);
    statuses.set(path, response.status());
    for (const [, escaped] of (await response.text()).matchAll(/<a [^>]*href="(\/[^"]*)"/g)) {
      const link = escaped.replaceAll("&#38;", "&");
      const kind = link.replace(/_[0-9a-f_]+\b/g, "").replace(/(cursor|name|agent)=[^&]*/g, "$1");
      if (!found.has(kind)) found.set(kind, link);
    }
  }
  return statuses;
}
