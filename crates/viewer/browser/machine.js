// A throwaway user who runs the binary, and the homes that the tests look at.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import readline from "node:readline";

const CHECKREIN = process.env.CHECKREIN ?? "checkrein";

export class Machine {
  folder = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "checkrein-viewer-")));
  home = path.join(this.folder, "home");
  desk = path.join(this.folder, "desk");
  options = { cwd: this.folder, env: { HOME: this.folder, PATH: "/usr/bin:/bin", CHECKREIN_HOME: this.home } };
  /** @type {import("node:child_process").ChildProcess[]} */
  children = [];

  /** @param {string[]} words */
  run(...words) {
    return execFileSync(CHECKREIN, words, { ...this.options, encoding: "utf8", stdio: "pipe" });
  }

  /** @param {string[]} words */
  start(...words) {
    const child = spawn(CHECKREIN, words, { ...this.options, stdio: ["pipe", "pipe", "ignore"] });
    this.children.push(child);
    return { child, lines: readline.createInterface(child.stdout)[Symbol.asyncIterator]() };
  }

  /** Starts a viewer, and gives its address. */
  async view() {
    const { lines } = this.start("view");
    const { value, done } = await lines.next();
    if (done) throw new Error("the viewer did not start");
    return String(value);
  }

  /**
   * Asks for one MNQ at market, as an agent would.
   * @param {object} changes
   */
  async order(changes) {
    const { child, lines } = this.start("mcp", "broker", "--role", "executor");
    const send = (/** @type {object} */ message) => child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
    const clientInfo = { name: "test", version: "0" };
    send({ id: 1, method: "initialize", params: { protocolVersion: "2025-11-25", capabilities: {}, clientInfo } });
    await lines.next();
    send({ method: "notifications/initialized" });
    const terms = { accountId: 1, contractId: "MNQ", side: "buy", type: "market", size: 1, stopLossBracket: { ticks: 160 } };
    send({ id: 2, method: "tools/call", params: { name: "place_order", arguments: { ...terms, ...changes } } });
    await lines.next();
    child.stdin.end();
    await once(child, "exit");
  }

  /**
   * @param {string} from
   * @param {string} to
   */
  amendMandate(from, to) {
    const file = path.join(this.home, "mandate.toml");
    fs.writeFileSync(file, fs.readFileSync(file, "utf8").replace(from, to));
  }

  /**
   * @param {string} name
   * @param {string} text
   */
  writeInDesk(name, text) {
    fs.mkdirSync(path.dirname(path.join(this.desk, name)), { recursive: true });
    fs.writeFileSync(path.join(this.desk, name), text);
  }

  stop() {
    this.children.splice(0).forEach((child) => child.kill());
  }

  remove() {
    this.stop();
    fs.rmSync(this.folder, { recursive: true });
  }
}

/** The demo's home, with a backtest and a change of mandate after it. */
export function demo() {
  const machine = new Machine();
  machine.run("demo", "--dir", machine.folder);
  machine.options.cwd = machine.desk;
  machine.run("backtest", "--strategy", "orb", "--data", `MNQ=${machine.home}/sim/MNQ-1m.csv`);
  machine.amendMandate("daily_loss = 500", "daily_loss = 400");
  machine.run("status");
  return machine;
}

/** A new practice home, with no desk. */
export function empty() {
  const machine = new Machine();
  machine.run("init", "--sim");
  return machine;
}

/**
 * A prop attempt with a position, its bracket, a refusal and a waiting ticket, in which all that an
 * agent can write holds `text`.
 * @param {string} text
 * @param {string} fileName
 */
export async function busy(text, fileName) {
  const machine = empty();
  machine.writeInDesk(`strategies/${fileName}/STRATEGY.md`, text);
  machine.writeInDesk(`memory/${fileName}.md`, text);
  machine.options.cwd = machine.desk;
  const orb = machine.run("strategies", "show", "orb");
  machine.writeInDesk("strategies/orb/STRATEGY.md", `${orb}\n\n${text}\n`);
  machine.run("memory", "write", "--name", "habits", "--type", "user", "--description", fileName, "--body", text);
  machine.run("threads", "write", "study", "--title", fileName, "--summary", text, "--note", text, "--next-steps", fileName);
  machine.run("combine", "start", "topstep-50k");
  machine.run("sim", "step", "--to-signal");
  await machine.order({ rationale: text, takeProfitBracket: { ticks: 320 } });
  machine.run("sim", "step", "1");
  await machine.order({ rationale: text, size: 50 });
  machine.run("journal", "add", "--kind", "review", "--text", text, "--order-id", "1", "--tags", `mistake:${fileName}`);
  machine.amendMandate('# approval = "each"', 'approval = "each"');
  await machine.order({ rationale: text, stopLossBracket: { ticks: 40 } });
  return machine;
}

/**
 * A swing home after three evenings of a forward test, with research, a job, alerts and a health
 * report, in which all that comes from outside holds `text`.
 * @param {string} text
 * @param {string} title
 */
export function swing(text, title) {
  const machine = new Machine();
  const days = Array.from({ length: 40 }, (_, nth) => new Date(Date.UTC(2025, 2, 3 + nth))).filter((day) => day.getUTCDay() % 6);
  const bars = days.map((day, row) => `${day.toISOString().slice(0, 10)},90,96,88,${row % 2 ? 89 : 91},1000\n`);
  machine.writeInDesk("bars.csv", `date,open,high,low,close,volume\n${bars.join("")}`);
  const rules = "instruments: [stocks]\ntimeframe: 1d\nmtf: reversal\nrisk: {stop: 4%}\nrules: {long: [close < 90]}\nexit: {max_bars: 1}";
  machine.writeInDesk("strategies/dip/STRATEGY.md", `---\nname: dip\ndescription: Buys any close under ninety, and holds it for a day.\n${rules}\n---\n`);
  machine.options.cwd = machine.desk;
  machine.run("init", "--sim", "--preset", "swing", "--bars", "AAA=bars.csv", "--bars", "SPY=bars.csv", "--at", "2025-04-07T20:30:00Z");
  machine.run("forward", "start", "dip");
  for (const day of ["07", "08", "09"]) {
    if (day !== "07") machine.run("sim", "step", "--to", `2025-04-${day}T20:30:00Z`);
    machine.run("pick");
  }

  const save = (/** @type {string[]} */ ...words) => String(machine.run(...words).match(/[a-z]+-[0-9a-f]{10}/));
  const run = save("research", "open", title);
  const source = save("source", "save", "--title", title, "--origin", title, "--text", text);
  const dataset = save("dataset", "save", "--symbol", "SPY", "--title", title);
  const doubts = ["--confidence", "low", "--uncertainty", title];
  save("artifact", "save", "--run", run, "--title", title, "--body", title, "--inputs", `${source},${dataset}`, ...doubts);

  fs.appendFileSync(path.join(machine.home, "jobs.toml"), `\n[jobs.echo]\nwhen = "close"\ncommand = ${JSON.stringify(["echo", text])}\n`);
  machine.run("jobs", "run", "echo");
  machine.run("alerts", "send", text, "--severity", "warning");
  machine.run("health", "--alert");
  return machine;
}

/** A replay's home, which has been compared with another's. */
export function replayed() {
  const machine = empty();
  const bars = ["--bars", `MNQ=${machine.home}/sim/MNQ-1m.csv`, "--start", "2026-01-13", "--end", "2026-01-14"];
  for (const name of ["orb", "ema_cross"]) machine.run("replay", ...bars, "--agent", "rules", "--strategy", name, "--dir", name);
  machine.run("replay", "compare", "orb", "ema_cross");
  machine.options.env.CHECKREIN_HOME = path.join(machine.folder, "orb/home");
  return machine;
}
