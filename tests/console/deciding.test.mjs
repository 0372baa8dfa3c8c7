// What people come to the console to do.

import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { SCREENS, Site, press, sees, unfold } from "./support.mjs";

let site;
let nextOrder = 2000;
const refund = (note = "It leaked.") => site.ask("refund", { order: `${(nextOrder += 2)}`, amount: 40, note });

before(async () => {
  site = await Site.demo();
  await site.change((policy) => policy.replace("tier: irreversible", "tier: irreversible, approvals: 2"));
});
after(() => site.close());

async function withPasskey(name, screen) {
  const page = await site.signedIn(name, screen);
  const browser = await page.context().newCDPSession(page);
  await browser.send("WebAuthn.enable");
  await browser.send("WebAuthn.addVirtualAuthenticator", {
    options: { protocol: "ctap2", transport: "internal", hasResidentKey: true, hasUserVerification: true, isUserVerified: true },
  });
  await page.goto("/account");
  await page.getByLabel("Name this device").fill(`A ${screen}`);
  await press(page, "Add a passkey");
  await page.getByRole("button", { name: `Remove A ${screen}` }).waitFor();
  return page;
}

for (const screen of Object.keys(SCREENS)) {
  describe(`on a ${screen}`, () => {
    test("a link signs in once, and only when it is confirmed", async () => {
      const [page, other, link] = [await site.page(screen), await site.page(screen), await site.link("omar")];
      await page.goto(link);
      await page.goto("/inbox");
      assert.equal(new URL(page.url()).pathname, "/sign-in");
      await page.goto(link);
      await press(page, "Continue as omar");
      await sees(page, "Needs you");
      await other.goto(link);
      await sees(other, "You are not signed in");
      await page.goto("/account");
      await press(page, "Sign out");
      await sees(page, "Use a passkey");
      await page.goto("/inbox");
      assert.equal(new URL(page.url()).pathname, "/sign-in");
    });

    test("a hold is approved, and another rejected, with no script", async () => {
      const [wanted, unwanted] = [await refund(), await refund()];
      const page = await site.signedIn("omar", screen, { javaScriptEnabled: false });
      await page.getByRole("navigation", { name: "Main" }).getByRole("link", { name: "Inbox" }).click();
      await page.locator(`a[href="/calls/${wanted}"]`).click();
      await sees(page, "It leaked.");
      await press(page, "Approve");
      await sees(page, "What the tool answered");
      assert.equal(await site.statusOf(wanted), "completed");
      await page.goto(`/calls/${unwanted}`);
      await unfold(page, "Reject");
      await page.getByLabel("Why not?").fill("It was refunded by hand.");
      await press(page, "Reject this call");
      await sees(page, "It did not run");
      assert.match((await site.api("support", `/calls/${unwanted}`)).message, /refunded by hand/);
    });

    test("a hand-over takes two people, each with a passkey", async () => {
      const call = await site.ask("delete_customer", { customer: `Someone on a ${screen}` });
      const [first, second] = [await withPasskey("omar", screen), await withPasskey("visitor", screen)];
      await first.goto(`/calls/${call}`);
      await press(first, "Approve with a passkey");
      await sees(first, "It needs someone else too");
      assert.equal(await site.statusOf(call), "held");

      await press(second, "Sign out");
      await sees(second, "Use a passkey");
      await second.goto(`/calls/${call}`);
      await press(second, "Use a passkey");
      await sees(second, "omar approved");
      await press(second, "Take it with a passkey");
      await sees(second, `Erased Someone on a ${screen}`);
      const { status, takenBy, approvedBy } = await site.api("dana", `/calls/${call}`);
      assert.deepEqual([status, takenBy, approvedBy], ["completed", "visitor", ["omar", "visitor"]]);
    });

    test("an edit that fails a hard gate loses nothing, and one that passes shows as a diff", async () => {
      const { outputId } = await site.write("Your order of ${{total | money}} is late.");
      const page = await site.signedIn("omar", screen);
      await page.goto(`/outputs/${outputId}`);
      await unfold(page, "Edit it");
      const text = page.getByLabel("Your text");
      const original = await text.inputValue();
      await text.fill(`${original}\nHere is $999.`);
      await press(page, "Accept with my edits");
      await sees(page, "That was not done");
      assert.equal(await text.inputValue(), `${original}\nHere is $999.`);
      await text.fill(`${original.replace("late", "delayed")}\nSorry.`);
      await press(page, "Accept with my edits");
      await sees(page, "Edits by omar");
      assert.deepEqual(await page.locator("del").allInnerTexts(), ["late."]);
      const { state, content, finalContent } = await site.api("dana", `/outputs/${outputId}`);
      assert.deepEqual([state, content, finalContent], ["accepted", original, `${original.replace("late", "delayed")}\nSorry.`]);
    });

    test("three taps from Home stop an agent, and a reason lifts that", async () => {
      const page = await site.signedIn("dana", screen);
      await page.getByRole("link", { name: "Pause support" }).click();
      await page.getByText("Behaving unexpectedly").click();
      await press(page, "Pause support");
      await sees(page, "support is paused");
      const denied = await site.api("support", "/calls", { tool: "get_order", arguments: { order: "1042" } });
      assert.equal(denied.reason, "agent_paused");
      await page.goto("/agents/support");
      await unfold(page, "Lift this stop");
      await page.getByLabel("Why is it safe to lift?").fill("A false alarm.");
      await press(page, "Lift it");
      await sees(page, "The stop is lifted");
      assert.equal(await site.statusOf(await site.ask("get_order", { order: "1042" })), "completed");
    });
  });
}

test("a page updates itself, and keeps what is being typed", async () => {
  const page = await site.signedIn("omar", "desktop");
  await page.goto("/inbox");
  const call = await refund();
  await page.locator(`a[href="/calls/${call}"]`).click();
  await unfold(page, "Reject");
  const reason = page.getByLabel("Why not?");
  await reason.pressSequentially("Half a thou");
  await site.api("visitor", `/calls/${call}/reject`, { reason: "Someone else was quicker." });
  await sees(page, "Someone else was quicker.");
  await page.keyboard.type("ght");
  assert.equal(await reason.inputValue(), "Half a thought");
});

test("a page that is open says so when its approval has become the last", async () => {
  await site.change((policy) => policy.replace("approvals: 2", "approvals: 2, proof: token"));
  const call = await site.ask("delete_customer", { customer: "Someone watched" });
  const page = await site.signedIn("visitor", "phone");
  await page.goto(`/calls/${call}`);
  await sees(page, "It runs once another person has agreed too.");
  const { digest } = await site.api("omar", `/calls/${call}`);
  await site.api("omar", `/calls/${call}/approve`, { digest });
  await sees(page, "It runs at once as your own act");
  assert.equal(await page.getByRole("button", { name: "Approve", exact: true }).count(), 0);
});

test("the ten requests can be fired again, and their refund approved", async () => {
  const page = await site.signedIn("visitor", "phone");
  await page.getByRole("link", { name: "Fire the ten requests" }).click();
  await press(page, "Fire them");
  await page.getByRole("link", { name: "Look up an order" }).waitFor();
  assert.equal(await page.locator("main li").count(), 10);
  await page.getByRole("link", { name: "Refund $40 for the teapot" }).click();
  await press(page, "Approve");
  await sees(page, "Refunded $40 for order 1044.");
});

test("a plan is approved in one sitting, checked, and applied", async () => {
  const [{ planId }] = (await site.api("dana", "/plans")).items;
  const page = await site.signedIn("visitor", "phone");
  await page.goto(`/plans/${planId}`);
  await press(page, "Approve 2 calls");
  await sees(page, "Your decision is recorded");
  await press(page, "Run the preflight");
  await sees(page, "Worked out just now");
  await press(page, "Apply");
  await sees(page, "Completed");
  assert.deepEqual((await site.api("dana", `/plans/${planId}`)).steps.map((it) => it.state), ["done", "done", "done"]);
});

test("a supervisor who steps in holds an agent's next effect", async () => {
  const page = await site.signedIn("omar", "phone");
  await page.goto("/agents/support");
  await page.getByRole("link", { name: "Supervise" }).click();
  await press(page, "Start watching");
  await press(page, "Step in");
  await sees(page, "Stepped in");
  const call = await site.ask("draft_reply", { ticket: "7", text: "While watched" });
  await sees(page, "While watched");
  assert.equal(await site.statusOf(call), "held");
  await press(page, "Step back");
  await page.getByRole("button", { name: "Step in" }).waitFor();
});

test("the simulator gives the gate's answer, and an auditor can take the ledger away", async () => {
  const page = await site.signedIn("dana", "desktop");
  await page.goto("/simulator?by=new&caller=support&tool=send_email");
  await page.getByLabel("Arguments").fill('{"to": "x@elsewhere.example", "text": "Hi"}');
  await press(page, "Simulate");
  await sees(page, "Mail goes only to our customers.");
  await page.goto("/ledger");
  const [download] = await Promise.all([page.waitForEvent("download"), press(page, "Export the ledger")]);
  assert.match(Buffer.concat(await (await download.createReadStream()).toArray()).toString(), /"kind":"call\.asked"/);
});
