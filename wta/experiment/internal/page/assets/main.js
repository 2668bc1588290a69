// Turns keys and clicks into requests. The server holds the labels, so a reload loses nothing.

import { $, render, say, showSaving } from "./render.js";

let state = {};
const ui = {
  tab: "label",
  cursor: -1, // among the look-alikes or the labels under review
  group: null, // the look-alikes that are ticked
  list: "suspects", // or latest
  reviewed: [],
  naming: null, // the question that the text field answers
  renaming: false,
  latest: "", // the class that was last given
  refusal: "", // why the last step was not made
  offline: false,
  stopped: false,
};

const subject = () => ({ label: state.view?.card, review: ui.reviewed[ui.cursor] })[ui.tab];

function draw() {
  if (ui.tab === "label" && state.view && !state.view.card) ui.tab = "finish";
  render(state, ui, subject());
}

// Work is done in turn, so that quick keys each meet the card that follows the one before.
let turn = Promise.resolve();
function inTurn(work) {
  turn = turn.then(work).catch((error) => {
    if (!ui.offline) ui.refusal = error.message;
    draw();
  });
  return turn;
}

async function ask(path, options) {
  const response = await fetch(path, options).catch(() => null);
  // A later start on the same port has another token.
  ui.offline = !response || response.status === 403;
  if (!response?.ok) throw new Error((await response?.text())?.trim());
  return response.json();
}

function adopt(next) {
  const [before, now] = [state.view, next.view];
  state = next;
  if (before && now && before.notice.serial !== now.notice.serial) say(now.notice.text);
  if (!before && now) showSaving(now.labelled ? `✓ Saved in ${next.table}` : `Labels go to ${next.table}`);
  if (now?.card?.sample === before?.card?.sample || ui.tab !== "label") return;
  Object.assign(ui, { group: null, cursor: -1 });
  if (ui.naming?.ofSample) ui.naming = null; // another tab has answered
  if (now.card) play(now.card.sample);
  if (now.card && now.classes.length === 0) commands.name();
}

async function act(verb, fields = {}) {
  const slow = setTimeout(showSaving, 250, "Saving…");
  try {
    adopt(await ask(`actions/${verb}`, { method: "POST", body: JSON.stringify(fields) }));
    showSaving(state.view.labelled ? `✓ Saved in ${state.table}` : `Labels go to ${state.table}`);
  } catch (error) {
    showSaving("The last step was not saved", true);
    throw error;
  } finally {
    clearTimeout(slow);
  }
}

const player = $("player");
function play(sample) {
  if (!state.view.sounds || sample === undefined) return;
  player.src = `sounds/${sample}`;
  player.play().catch(() => {}); // browsers stay silent until a key has been pressed
}

function open(tab) {
  Object.assign(ui, { tab, group: null, naming: null, renaming: false, cursor: tab === "review" ? 0 : -1 });
  play(subject()?.sample);
}

async function review(list) {
  Object.assign(ui, { list, reviewed: await ask(`labels/${list}`) });
  open("review");
}

function askName(prompt, text, save, ofSample = false) {
  Object.assign(ui, { naming: { prompt, save, ofSample }, renaming: false });
  draw();
  $("name").value = text;
  $("name").focus();
  $("name").select();
}

const tiles = () => (ui.tab === "review" ? ui.reviewed : subject()?.neighbours ?? []);

function settle(suspect, verdict) {
  suspect.verdict = verdict;
  commands.point(ui.cursor + 1);
}

const commands = {
  label: () => open("label"),
  finish: () => open("finish"),
  review: () => review(ui.tab === "review" && ui.list === "suspects" ? "latest" : "suspects"),
  async give(name) {
    if (ui.renaming) {
      return askName(`Rename ${name} to`, name, async (renamed) => {
        await act("rename", { was: name, class: renamed });
        if (ui.tab === "review") await review(ui.list);
      });
    }
    const given = subject();
    if (!given) return;
    const was = given.now ?? given.label;
    await act("label", { sample: given.sample, class: name, was, alike: [...ui.group ?? []] });
    ui.latest = name;
    if (ui.tab === "review") settle(Object.assign(given, { now: name }), `Now ${name}`);
  },
  accept() {
    const best = subject()?.guesses[0];
    return best && commands.give(best.class);
  },
  name: () => subject() && askName(state.view.classes.length ? "Its class is" : "What is this? Name its class", "",
    commands.give, true),
  add: () => askName("Add the class", "", (name) => act("add", { class: name })),
  rename() { ui.renaming = !ui.renaming && state.view.classes.length > 0; },
  skip() {
    if (ui.tab === "review") commands.point(ui.cursor + 1);
    else if (subject()) return act("skip", { sample: subject().sample });
  },
  async keep() {
    const suspect = ui.tab === "review" && subject();
    if (!suspect) return;
    if (suspect.now) await act("label", { sample: suspect.sample, class: suspect.label, was: suspect.now });
    await act("keep", { sample: suspect.sample });
    settle(Object.assign(suspect, { now: undefined }), "Kept");
  },
  async undo() {
    const what = state.view.undo;
    if (!what) return say("There is nothing to undo.");
    await act("undo");
    ui.latest = "";
    say(`Undid ${what}.`);
    if (ui.tab === "review") await review(ui.list);
    else if (ui.tab === "finish") open("label");
  },
  group() {
    const free = (ui.tab === "label" && subject().group) || [];
    if (ui.tab === "label" && subject().random) say("A random check is labelled alone, to keep the estimate fair.");
    if (free.length === 0) return;
    ui.group = ui.group ? null : new Set(free);
    ui.cursor = ui.group ? tiles().findIndex((tile) => tile.sample === free[0]) : -1;
  },
  tick(position = ui.cursor) {
    const sample = tiles()[position]?.sample;
    if (!ui.group && !state.view.sounds) commands.group();
    else if (ui.group && !ui.group.delete(sample) && subject().group.includes(sample)) ui.group.add(sample);
    if (ui.group || state.view.sounds) commands.point(position);
  },
  point(position) {
    if (!tiles()[position]) return;
    const moved = ui.cursor !== Number(position);
    ui.cursor = Number(position);
    if (moved || !ui.group) play(tiles()[position].sample);
  },
  move([across, down]) {
    if (ui.tab === "label" && !ui.group && !state.view.sounds) return;
    const grid = $(ui.tab === "review" ? "suspects" : "neighbours");
    const columns = getComputedStyle(grid).gridTemplateColumns.split(" ").length;
    commands.point(ui.cursor < 0 ? 0 : ui.cursor + across + down * columns);
  },
  play: () => play(subject()?.sample),
  cancel() {
    if (!ui.naming && !ui.renaming && ui.tab === "label") Object.assign(ui, { group: null, cursor: -1 });
    Object.assign(ui, { naming: null, renaming: false });
  },
  async copy() {
    await navigator.clipboard.writeText(state.command);
    say("Copied.");
  },
  async stop() {
    await act("finish");
    ui.stopped = true;
    showSaving("wtaonnx has stopped. You can close this tab.");
  },
};

const keys = {
  Enter: ["accept"], Escape: ["cancel"], Backspace: ["undo"], u: ["undo"], s: ["skip"], n: ["name"], g: ["group"],
  k: ["keep"], p: ["play"], e: ["rename"], "+": ["add"], l: ["label"], r: ["review"], f: ["finish"],
  ArrowLeft: ["move", [-1, 0]], ArrowRight: ["move", [1, 0]], ArrowUp: ["move", [0, -1]], ArrowDown: ["move", [0, 1]],
};
const finishKeys = { c: ["copy"], q: ["stop"] };

function commandOf(key) {
  const named = state.view.classes.find((c) => c.key === key);
  if (ui.tab === "finish" && !ui.renaming && finishKeys[key]) return finishKeys[key];
  if (key === " ") return ui.group ? ["tick"] : ["play"];
  return named ? ["give", named.name] : keys[key];
}

function run(work) {
  inTurn(async () => {
    ui.refusal = "";
    await work();
    draw();
  });
}

function perform(name, argument) {
  if (name && (!ui.stopped || name === "copy")) return commands[name](argument);
}

let waitingKeys = 0; // typing must not overtake them
addEventListener("keydown", (event) => {
  const held = event.ctrlKey || event.metaKey || event.altKey;
  const undoing = held && event.key === "z";
  const key = undoing ? "u" : event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const typing = event.target === $("name") && ui.naming && key !== "Escape" && waitingKeys === 0;
  const pressing = event.target instanceof HTMLButtonElement && (key === "Enter" || key === " ");
  if (!state.view || typing || pressing || (held && !undoing) || (key.length > 1 && !keys[key])) return;
  event.preventDefault();
  if (event.repeat && !key.startsWith("Arrow")) return; // it would label what nobody has seen
  waitingKeys++;
  run(() => {
    waitingKeys--;
    // The text field may have opened since the key was pressed.
    if (!ui.naming || key === "Escape") return perform(...commandOf(key) ?? []);
    if (key === "Enter") return closeName()();
    const field = $("name");
    if (event.key.length === 1 && !held) field.setRangeText(event.key, field.selectionStart, field.selectionEnd, "end");
  });
});

addEventListener("click", (event) => {
  const source = event.target.closest("[data-command]");
  if (!source) return;
  if (event.detail > 0) source.blur(); // or Enter would press it again
  run(() => perform(source.dataset.command, source.dataset.argument));
});

// Closes the text field, and returns the work of saving what it held.
function closeName() {
  const [naming, name] = [ui.naming, $("name").value];
  ui.naming = null;
  $("name").blur();
  draw();
  return () => naming.save(name).catch((error) => {
    askName(naming.prompt, name, naming.save, naming.ofSample);
    throw error;
  });
}

$("naming").addEventListener("submit", (event) => {
  event.preventDefault();
  run(closeName());
});

// Other tabs and spreadsheets change the labels too.
async function poll() {
  await inTurn(async () => {
    if (ui.stopped) return;
    const wasOffline = ui.offline;
    const next = await ask("state");
    if (!wasOffline && JSON.stringify(next) === JSON.stringify(state)) return;
    adopt(next);
    draw();
  });
  if (!ui.stopped && !state.failure) setTimeout(poll, state.view ? 1000 : 200);
}
poll();
