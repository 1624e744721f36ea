// Headless Chromium, and what every page must pass in it.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";

import axe from "axe-core";
import puppeteer from "puppeteer-core";

/**
 * @typedef {import("puppeteer-core").Page} Page
 * @typedef {{width: number, height: number, scheme: "light" | "dark"}} Screen
 */

export const [DESKTOP, PHONE] = [{ width: 1440, height: 900 }, { width: 375, height: 812 }];
/** How many pages of one shape are visited: of the same path, with the same names in the query. */
const OF_EACH_SHAPE = 2;

export function launch() {
  const args = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
  // Chromium's own sandbox does not start for root, which CI is.
  if (process.getuid?.() === 0) args.push("--no-sandbox");
  return puppeteer.launch({ executablePath: process.env.CHROMIUM, args });
}

/** A tab that notes all that goes wrong in it, and any request that is not to the viewer. */
export class Tab {
  /** @type {string[]} */
  faults = [];

  /**
   * @param {Page} page
   * @param {string} base
   */
  constructor(page, base) {
    this.page = page;
    this.base = base;
    page.setDefaultTimeout(60_000);
    page.on("console", (line) => ["error", "warn"].includes(line.type()) && this.faults.push(line.text()));
    page.on("pageerror", (error) => this.faults.push(String(error)));
    page.on("request", (request) => {
      // A date field's icon is the browser's own.
      if (![base, "data:"].some((start) => request.url().startsWith(start))) this.faults.push(`asked for ${request.url()}`);
    });
  }

  /** @param {Screen} screen */
  async use({ width, height, scheme }) {
    await this.page.setViewport({ width, height });
    await this.page.emulateMediaFeatures([{ name: "prefers-color-scheme", value: scheme }]);
    await this.page.evaluate(() => new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn))));
  }

  /** @param {string} address */
  async open(address) {
    const response = await this.page.goto(new URL(address, this.base).href);
    assert.equal(response?.status(), 200, address);
    if (await this.page.$("#chart")) await this.page.waitForSelector("#chart canvas");
  }

  text() {
    return this.page.$eval("body", (body) => body.textContent ?? "");
  }

  /** @param {string} text */
  waitFor(text) {
    return this.page.waitForFunction((wanted) => document.body.innerText.includes(wanted), {}, text);
  }

  /**
   * Opens every page of the navigation and, down to `depth`, what those link to.
   * @param {number} depth
   */
  async *walk(depth) {
    await this.open("");
    const queue = (await this.links("nav li a")).map((address) => ({ address, level: 0 }));
    const seen = queue.map(({ address }) => address);
    for (const { address, level } of queue) {
      await this.open(address);
      for (const link of level < depth ? await this.links("main a") : []) {
        const alike = seen.filter((other) => shape(other) === shape(link));
        if (alike.length >= OF_EACH_SHAPE || seen.includes(link)) continue;
        seen.push(link);
        queue.push({ address: link, level: level + 1 });
      }
      yield address;
    }
  }

  /** @param {string} selector */
  async links(selector) {
    const all = await this.page.$$eval(selector, (links) => links.map((link) => link.getAttribute("href") ?? ""));
    return all.filter((address) => /^[a-z-]+(\?|$)/.test(address));
  }

  /**
   * Notes what axe-core objects to on `screen`, and whether the page is too wide for it.
   * With `$SCREENSHOTS` set to a folder, leaves a picture there.
   * @param {string} name
   * @param {Screen} screen
   */
  async audit(name, screen) {
    await this.use(screen);
    if (!(await this.page.evaluate("'axe' in window"))) await this.page.evaluate(axe.source);
    const options = JSON.stringify({ preload: false, resultTypes: ["violations"] });
    const violations = /** @type {axe.Result[]} */ (await this.page.evaluate(`axe.run(${options}).then((all) => all.violations)`));
    const where = `${name} at ${screen.width} in ${screen.scheme}`;
    this.faults.push(...violations.map(({ id, nodes: [node] }) => `${where}: ${id}: ${node.html} ${node.failureSummary}`));
    const width = await this.page.evaluate(() => document.documentElement.scrollWidth);
    if (width > screen.width) this.faults.push(`${where}: it is ${width} wide`);
    if (process.env.SCREENSHOTS) {
      const file = path.join(process.env.SCREENSHOTS, `${where.replaceAll(/\W+/g, "-").slice(-100)}.png`);
      fs.writeFileSync(file, await this.page.screenshot({ fullPage: true }));
    }
  }
}

/** @param {string} address */
function shape(address) {
  const [page, query] = address.split("?");
  return [page, ...new URLSearchParams(query).keys()].join();
}
