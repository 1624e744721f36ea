import assert from "node:assert/strict";
import { once } from "node:events";
import http from "node:http";
import { after, test } from "node:test";

import { DESKTOP, PHONE, Tab, launch } from "./browser.js";
import { busy, demo, empty, replayed, swing } from "./machine.js";

const browser = await launch();
const demoMachine = demo();
after(async () => {
  await browser.close();
  demoMachine.remove();
});

/**
 * Runs `look` in a new tab on a new viewer of `machine`, and fails if anything went wrong there.
 * @param {import("./machine.js").Machine} machine
 * @param {(tab: Tab) => Promise<void>} look
 */
async function viewing(machine, look) {
  const tab = new Tab(await browser.newPage(), await machine.view());
  try {
    await tab.use({ ...DESKTOP, scheme: "light" });
    await look(tab);
    assert.deepEqual(tab.faults, []);
  } finally {
    await tab.page.close();
    if (machine === demoMachine) machine.stop();
    else machine.remove();
  }
}

void test("every page of the demo's home is free of errors and accessible, in both schemes and sizes", () =>
  viewing(demoMachine, async (tab) => {
    const walked = [];
    for await (const address of tab.walk(1)) {
      const isEven = walked.push(address) % 2 === 0;
      await tab.audit(address, { ...DESKTOP, scheme: isEven ? "dark" : "light" });
      await tab.audit(address, { ...PHONE, scheme: isEven ? "light" : "dark" });
    }
    for (const start of ["today", "chart", "decisions?line=", "trades", "backtests?id=", "strategies?name=", "mandate?show="]) {
      assert.ok(walked.some((address) => address.startsWith(start)), `${start} is among ${walked}`);
    }
  }));

void test("the pages of a new home say what to do next", () =>
  viewing(empty(), async (tab) => {
    const bare = [];
    for await (const address of tab.walk(0)) {
      await tab.audit(`empty ${address}`, { ...PHONE, scheme: "light" });
      const advice = await tab.page.$$eval(".empty .title + p", (all) => all.map((one) => one.textContent ?? ""));
      assert.ok(advice.every((words) => words.length > 10), `${address}: ${advice}`);
      if (advice.length > 0) bare.push(address);
    }
    for (const address of ["today", "decisions", "trades", "journal", "backtests", "memory", "audit"]) {
      assert.ok(bare.includes(address), `${address} is among ${bare}`);
    }
  }));

const SCRIPT = "<script>document.title='ran'</script>";
const FILE_NAME = "<img src=x onerror=alert(1)>";
const ACTIVE = "main :is(script, img, iframe, [onerror], a[href^='javascript'], a[href^='http://'])";

/**
 * Gives `look` a text that would run a script and load from a server of ours, and fails if that is asked for anything.
 * @param {(text: string) => Promise<void>} look
 */
async function withHostileText(look) {
  let fetched = 0;
  const trap = http.createServer((_, response) => response.end(String(++fetched))).listen(0, "127.0.0.1");
  await once(trap, "listening");
  const remote = `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (trap.address()).port}`;
  const text = `"'>${SCRIPT}<img src=${remote}/a onerror=alert(1)>\n\n![b](${remote}/b) [c](javascript:alert(1)) <${remote}/d>\n\n<iframe src=${remote}/e></iframe>`;
  await look(text).finally(() => trap.close());
  assert.equal(fetched, 0);
}

void test("what an agent writes shows as text, runs nothing and loads nothing", () =>
  withHostileText(async (text) =>
    viewing(await busy(text, FILE_NAME), async (tab) => {
      const showing = new Set();
      for await (const address of tab.walk(2)) {
        assert.equal(await tab.page.$(ACTIVE), null, address);
        const shown = await tab.text();
        if (!shown.includes(SCRIPT) && !shown.includes(FILE_NAME)) continue;
        const shape = address.replace(/=.*/, "");
        if (!showing.has(shape)) await tab.audit(`busy ${address}`, { ...PHONE, scheme: "dark" });
        showing.add(shape);
      }
      const expected = ["today", "decisions", "decisions?line", "journal", "strategies", "strategies?name", "memory", "memory?note", "memory?thread"];
      assert.deepEqual(expected.filter((shape) => !showing.has(shape)), []);
    }),
  ));

/**
 * Audits each of `pages` on a phone, and fails if it lacks its words.
 * @param {Tab} tab
 * @param {[address: string, words: string][]} pages
 */
async function auditFilled(tab, pages) {
  for (const [nth, [address, words]] of pages.entries()) {
    await tab.open(address);
    assert.ok((await tab.text()).includes(words), `${address} has ${words}`);
    assert.equal(await tab.page.$(`${ACTIVE}, .empty`), null, address);
    await tab.audit(`filled ${address}`, { ...PHONE, scheme: nth % 2 ? "dark" : "light" });
  }
}

void test("the pages of swing trading, research and operations hold up with records in them", () =>
  withHostileText((text) =>
    viewing(swing(text, FILE_NAME), async (tab) => {
      await tab.open("research?show=all");
      const records = await tab.links("td a");
      const record = (/** @type {string} */ kind) => String(records.find((link) => link.includes(`id=${kind}-`)));
      await auditFilled(tab, [
        ["swing", "Ranked by"],
        ["swing?show=regime", "Day by day"],
        ["swing?show=tracker&account=forward-dip", "Long"],
        ["swing?show=forward", "Closed trades"],
        ["research?show=all", FILE_NAME],
        [record("artifact"), "Lineage"],
        [record("source"), SCRIPT],
        [record("dataset"), "Rows"],
        ["jobs", "Succeeded"],
        ["jobs?job=echo", SCRIPT],
        ["health", "Its chain is whole"],
        ["alerts", SCRIPT],
      ]);
    }),
  ));

void test("so do the pages of a replay and of its cycles", () =>
  viewing(replayed(), async (tab) => {
    await tab.open("runs");
    const [cycle] = await tab.links("td a");
    await auditFilled(tab, [["runs", "Ordered"], [cycle, "place_order"], ["replay", "By month"], ["replay?compare=0", "Side by side"]]);
  }));

void test("Today follows the account without a reload, and says when it no longer can", async () => {
  const machine = await busy("The range held.", "notes");
  await viewing(machine, async (tab) => {
    await tab.open("today");
    assert.match(await tab.text(), /Ticket 1 waits for you.*approve 1.*Long 1.*Prop attempt/s);
    await tab.audit("busy today", { ...DESKTOP, scheme: "light" });
    const link = await tab.page.$("nav li a");

    machine.run("approve", "1", "--yes");
    machine.run("sim", "step", "1");
    await tab.waitFor("Long 2");
    machine.run("halt");
    await tab.waitFor("Trading is halted");
    assert.ok(await link?.evaluate((same) => same.isConnected));
    assert.deepEqual(tab.faults, []);

    machine.stop();
    await tab.waitFor("Not connected");
    tab.faults = [];
  });
});

void test("a mark on the chart opens its decision", () =>
  viewing(demoMachine, async (tab) => {
    await tab.open("chart");
    const refusal = await tab.page.$eval("tr:has(.badge.bad) a", (link) => ({ href: link.href, text: link.textContent }));
    const at = await tab.page.$eval("tr:has(.badge.bad) time", (time) => time.dateTime);
    await tab.open(`chart?at=${at}`);
    // The chart names the bar under the pointer by the clock in New York.
    const clock = new Date(at).toLocaleString("sv", { timeZone: "America/New_York" }).slice(0, 16);
    const readout = () => tab.page.$eval(".readout", (line) => line.textContent ?? "");
    assert.ok((await readout()).startsWith(clock), `${await readout()} is not at ${clock}`);

    const box = await (await tab.page.$("#chart canvas"))?.boundingBox();
    const spot = await tab.page.evaluate(async (script) => (await import(script)).shown.placed.findLast(
      (/** @type {{mark: {kind: string}}} */ { mark }) => mark.kind === "refused"), "./chart.js");
    assert.ok(box);
    await tab.page.mouse.move(box.x + spot.x, box.y + spot.y);
    await tab.page.waitForSelector("#chart.pointing");
    assert.equal(await readout(), refusal.text);
    await Promise.all([tab.page.waitForNavigation(), tab.page.mouse.click(box.x + spot.x, box.y + spot.y)]);

    assert.equal(tab.page.url(), refusal.href);
    assert.match(await tab.text(), /What could be seen.*What was asked.*Failed.*Identity/s);
  }));

void test("the keyboard alone reaches a page on a phone, filters it and opens a decision", () =>
  viewing(demoMachine, async (tab) => {
    const { page } = tab;
    const tabTo = async (/** @type {string} */ selector) => {
      for (let presses = 0; !(await page.$(`${selector}:focus-visible`)); presses++) {
        assert.ok(presses < 40, `${selector} cannot be reached`);
        await page.keyboard.press("Tab");
      }
    };
    const enter = () => Promise.all([page.waitForNavigation(), page.keyboard.press("Enter")]);
    await tab.use({ ...PHONE, scheme: "light" });
    await tab.open("");

    await tabTo(".menu");
    await page.keyboard.press("Enter");
    await tab.audit("menu", { ...PHONE, scheme: "light" });
    await tabTo("nav a[href=decisions]");
    await enter();
    await tabTo("select[name=outcome]");
    await page.keyboard.type("refused");
    await tabTo("button[type=submit]");
    await enter();
    const outcomes = await page.$$eval("td .badge", (badges) => badges.map((badge) => badge.textContent));
    assert.deepEqual([...new Set(outcomes)], ["Refused"]);
    await tabTo("td a");
    await enter();

    assert.match(page.url(), /decisions\?line=\d+$/);
  }));
