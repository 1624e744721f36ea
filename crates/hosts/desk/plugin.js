// Carries opencode's events to Checkrein's hook, which makes every decision.
// `checkrein attach` rewrites this file.

import { spawnSync } from "node:child_process";
import process from "node:process";

/** @type {[string, ...string[]]} */
const HOOK = ["checkrein"];
const SESSION_EVENTS = new Set(["session.created", "session.idle", "session.deleted"]);

/** @typedef {{ deny?: string, args?: object, context?: string }} Answer */

/**
 * Throws if the hook does not answer.
 * @param {string} event
 * @param {unknown} input
 * @param {unknown} [output]
 * @returns {Answer}
 */
function ask(event, input, output) {
  const [program, ...args] = HOOK;
  const headless = process.argv.includes("run");
  const hook = spawnSync(program, args, {
    input: JSON.stringify({ event, input, output, headless }),
    encoding: "utf8",
    timeout: 30_000,
    maxBuffer: 64 << 20,
  });
  if (hook.status !== 0) {
    const why = hook.error?.message ?? hook.stderr;
    throw new Error(`Checkrein's hook failed (${why}). Ask the owner to run \`checkrein doctor\`.`);
  }
  return hook.stdout.trim() ? JSON.parse(hook.stdout) : {};
}

/**
 * For events that guard nothing, where a failure must not end the conversation.
 * @param {Parameters<typeof ask>} event
 */
function tell(...event) {
  try {
    return ask(...event).context;
  } catch {
    return undefined;
  }
}

/** @type {import("@opencode-ai/plugin").Plugin} */
export const Checkrein = async () => {
  /** @type {Map<string, string | undefined>} */
  const briefings = new Map();
  /** @type {Map<string, string | undefined>} */
  const turnNotes = new Map();
  return {
    event: async ({ event }) => {
      if (SESSION_EVENTS.has(event.type)) tell(event.type, event);
    },
    "chat.message": async (input, output) => {
      turnNotes.set(input.sessionID, tell("chat.message", input, output));
    },
    "experimental.chat.system.transform": async ({ sessionID }, output) => {
      if (!sessionID) return;
      if (!briefings.has(sessionID)) {
        briefings.set(sessionID, tell("experimental.chat.system.transform", { sessionID }));
      }
      for (const text of [briefings.get(sessionID), turnNotes.get(sessionID)]) {
        if (text) output.system.push(text);
      }
    },
    "tool.execute.before": async (input, output) => {
      const { deny, args } = ask("tool.execute.before", input, output);
      if (deny) throw new Error(deny);
      // opencode keeps its own reference, so a new object would be ignored.
      if (args) Object.assign(output.args, args);
    },
  };
};
