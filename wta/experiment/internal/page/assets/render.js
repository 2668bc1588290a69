// Draws the page from its state. Names come from files and users, so they are only ever set as text.

export const $ = (id) => document.getElementById(id);

function element(tag, properties = {}, ...children) {
  const { attributes = {}, ...rest } = properties;
  const made = Object.assign(document.createElement(tag), rest);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children.filter(Boolean));
  return made;
}

const span = (className, text) => element("span", { className, title: text }, text);
const key = (name) => element("kbd", {}, name);
const percent = (share) => `${(100 * share).toFixed(share < 0.0995 && share > 0 ? 1 : 0)}%`;
const count = (n, noun, plural = `${noun}s`) => `${n.toLocaleString("en")} ${n === 1 ? noun : plural}`;

// The main module hears clicks on whatever names a command.
const command = (name, argument = "") => ({ "data-command": name, "data-argument": argument });
const button = (className, name, argument, ...children) =>
  element("button", { className, attributes: command(name, argument) }, ...children);

// Pictures are kept, so that drawing the page again neither fetches nor flashes them.
const pictures = new Map();
function picture(size, sample, place = "") {
  const id = `${place}${size}${sample}`;
  const image = pictures.get(id) ?? element("img", { alt: "", draggable: false, src: `pictures/${size}/${sample}` });
  image.onerror = () => { image.alt = "This file cannot be read now"; };
  pictures.delete(id);
  pictures.set(id, image);
  if (pictures.size > 300) pictures.delete(pictures.keys().next().value);
  return image;
}

const stages = [
  [/^(read|download)/, "Reading the files"],
  [/^pretrain/, "Learning filters, without labels"],
  [/^(check|project)/, "Finding what makes samples differ"],
  [/^embed/, "Looking at each sample"],
  [/^link/, "Finding look-alikes"],
];

function renderWaiting({ progress, failure }) {
  const stage = stages.find(([pattern]) => pattern.test(progress?.Stage))?.[1] ?? "Starting";
  $("stage").textContent = failure ? "Labelling cannot start" : stage;
  $("stage-detail").textContent = failure || "This happens once. The next start is quick.";
  $("progress").hidden = Boolean(failure);
  if (progress?.Total) $("progress").value = progress.Done / progress.Total;
  else $("progress").removeAttribute("value");
}

function renderCard({ card, sounds, next }, ui) {
  $("file").replaceChildren(span("", card.file.split("/").slice(-2).join("/")));
  $("random").hidden = !card.random;
  $("pick").replaceChildren(picture("large", card.sample));
  if (sounds) Object.assign($("pick").dataset, { command: "play", argument: card.sample });

  const alike = sounds ? "Sound-alikes" : "Look-alikes";
  $("group-caption").textContent = ui.group ? `${ui.group.size} of ${card.group.length} ticked` : alike;
  $("group-caption").className = ui.group ? "clipped" : "clipped quiet";
  $("group").hidden = card.group.length === 0;
  $("group").setAttribute("aria-pressed", Boolean(ui.group));
  $("group").replaceChildren("Label these too", key("G"));
  $("neighbours").className = ui.group ? "grouping" : "";
  $("neighbours").replaceChildren(...card.neighbours.map((neighbour, i) => {
    const tickable = ui.group && card.group.includes(neighbour.sample);
    const tile = button(i === ui.cursor ? "frame current" : "frame", "tick", i, picture("small", neighbour.sample),
      neighbour.label && span("name clipped", neighbour.label), tickable && span("tick", ""));
    if (tickable) Object.assign(tile, { role: "checkbox", ariaChecked: ui.group.has(neighbour.sample) });
    return Object.assign(tile, { title: neighbour.file, tabIndex: -1 });
  }));
  next?.forEach((sample, i) => picture(i === next.length - 1 ? "large" : "small", sample));
}

function renderReview({ labelled }, { list, reviewed, cursor }) {
  const latest = list === "latest";
  $("review-caption").textContent = latest ? "Your latest labels, the newest first"
    : `${count(reviewed.length, "label")} that the others contradict, the most doubtful first`;
  $("other-list").replaceChildren(latest ? "Show doubtful labels" : "Show latest labels", key("R"));
  $("review-empty").hidden = reviewed.length > 0;
  $("review-empty").textContent = labelled === 0 ? "There are no labels to review yet." : "No label looks wrong.";
  const line = (lead, name) => element("p", { className: "clipped" }, span("quiet", lead), span("", name));
  $("suspects").replaceChildren(...reviewed.map(({ sample, file, label, guesses, verdict }, i) =>
    element("article", { className: i === cursor ? "current" : "", title: file, attributes: command("point", i) },
      element("div", { className: "frame" }, picture("small", sample, "review")),
      line(verdict && verdict !== "Kept" ? "was " : "labelled ", label),
      verdict ? element("p", { className: "clipped corrected" }, `✓ ${verdict}`)
        : guesses[0] && line("likelier ", guesses[0].class))));
  $("suspects").children[cursor]?.scrollIntoView({ block: "nearest" });
}

function renderFinish({ view, command: train, table }, ui) {
  const classes = view.classes.filter((c) => c.count > 0);
  const scarce = classes.filter((c) => c.count < 3).map((c) => c.name);
  const notes = [
    !view.card && (view.skipped ? `Only the ${view.skipped} that you skipped are left.` : "Nothing is left to label."),
    classes.length < 2 ? "Training takes labels of at least two classes."
      : `They are saved in ${table}. Train on them with:`,
  ];
  if (classes.length > 1 && scarce.length) notes.unshift(`Fewer than three labels: ${scarce.slice(0, 5).join(", ")}.`);
  $("finish-title").textContent = `${count(view.labelled, "label")} in ${count(classes.length, "class", "classes")}`;
  $("finish-detail").textContent = notes.filter(Boolean).join(" ");
  $("command").textContent = train;
  $("train").hidden = classes.length < 2;
  $("finish-buttons").hidden = ui.stopped;
  $("finish-buttons").firstElementChild.hidden = !view.card;
}

function renderAnswer(view, ui, subject) {
  $("answer").hidden = !subject && !ui.naming;
  $("naming").hidden = !ui.naming;
  $("guesses").hidden = Boolean(ui.naming);
  $("prompt").textContent = ui.naming?.prompt ?? "";
  $("names").replaceChildren(...view.classes.map((c) => new Option(c.name)));
  if (!subject) return;
  const keyOf = (name) => view.classes.find((c) => c.name === name)?.key.toUpperCase() ?? "";
  // A few labels give no odds worth showing, and only one class gives none at all.
  const guesses = subject.guesses.filter((guess, i) => i === 0 || (view.estimate && guess.probability >= 0.08));
  const buttons = guesses.map((guess, i) => button(i ? "lesser" : "primary", "give", guess.class,
    span("clipped", guess.class),
    ui.group?.size ? span("share", `for ${ui.group.size + 1}`)
      : view.estimate && span("share", `${Math.min(Math.round(100 * guess.probability), 99)}%`),
    key(i ? keyOf(guess.class) : "Enter")));
  $("guesses").replaceChildren(...buttons,
    button("fixed gap", "name", "", view.classes.length ? "Another class" : "Name its class", key("N")),
    ui.tab === "review" ? button("", "keep", "", span("clipped", `Keep ${subject.label}`), key("K"))
      : button("fixed", "skip", "", "Skip", key("S")));
}

function renderEstimate(estimate) {
  $("error").textContent = estimate ? percent(estimate.error) : "";
  $("levelled").hidden = !estimate?.levelled;
  $("interval").textContent = !estimate ? "It shows once two classes have a few labels each."
    : estimate.checks === 0 ? "No random check has tested this yet."
    : `Between ${estimate.interval.map((end) => `${Math.round(100 * end)}%`).join(" and ")}, ` +
      `judging by ${count(estimate.checks, "random check")}.`;
  const curve = estimate?.curve ?? [];
  const [first, last] = [curve[0]?.labels, curve.at(-1)?.labels];
  $("axis").firstChild.textContent = last > first ? `${percent(curve[0].error)} at ${count(first, "label")}` : "";
  $("axis").lastChild.textContent = last > first ? "now" : "";
  const highest = Math.max(0.05, ...curve.map((point) => point.error));
  const { width, height } = $("curve").viewBox.baseVal;
  const points = curve.map(({ labels, error }) =>
    [width * (last > first ? (labels - first) / (last - first) : 1), height - (height - 4) * error / highest]);
  $("curve").style.display = $("axis").style.display = estimate ? "" : "none";
  $("curve-line").setAttribute("points", points.join(" "));
  $("curve-area").setAttribute("points", points.length > 1 ? `0,${height} ${points.join(" ")} ${width},${height}` : "");
  const [cx, cy] = points.at(-1) ?? [0, 0];
  $("curve-end").setAttribute("transform", `translate(${cx} ${cy})`);
}

function renderClasses({ classes, labelled }, ui) {
  const most = Math.max(1, ...classes.map((c) => c.count));
  $("labelled").textContent = count(labelled, "label");
  $("rename").hidden = classes.length === 0;
  $("class-list").className = ui.renaming ? "renaming" : "";
  $("classes").replaceChildren(...classes.map((c) => {
    const row = button(c.name === ui.latest ? "latest" : "", "give", c.name,
      key(c.key.toUpperCase()), span("clipped", c.name), span("quiet", String(c.count)));
    row.style.setProperty("--share", `${100 * c.count / most}%`);
    return element("li", {}, row);
  }));
}

function hints(view, ui) {
  if (ui.renaming) return [["Esc", "Cancel"], ["", "Press the key of the class to rename, or click it"]];
  if (ui.naming || ui.tab === "finish") return [];
  const keys = view.classes.map((c) => c.key.toUpperCase()).filter(Boolean);
  return [
    keys.length && [keys.length > 3 ? `${keys.slice(0, 3).join(" ")} …` : keys.join(" "), "Give a class"],
    (ui.group || ui.tab === "review" || view.sounds) && ["← ↑ ↓ →", "Move"],
    ui.group && ["Space", "Tick or untick"],
    view.sounds && ["P", "Play"],
  ].filter(Boolean);
}

// subject is the sample that a class would be given to.
export function render(state, ui, subject) {
  const { view } = state;
  const shown = view ? ui.tab : "waiting";
  for (const id of ["waiting", "label", "review", "finish"]) $(id).hidden = id !== shown;
  for (const id of ["tabs", "side", "footer"]) $(id).hidden = !view || ui.stopped;
  for (const tab of $("tabs").children) tab.ariaCurrent = tab.dataset.command === shown;
  $("data").textContent = state.data ?? "";
  $("problem").textContent = ui.offline && !state.failure
    ? "wtaonnx does not answer. What was shown as saved is in the table. To go on, run the label command again."
    : ui.refusal || (view?.problem ?? "");
  $("problem").hidden = !$("problem").textContent;
  if (!view) return renderWaiting(state);

  if (shown === "label") renderCard(view, ui);
  if (shown === "review") renderReview(view, ui);
  if (shown === "finish") renderFinish(state, ui);
  renderAnswer(view, ui, subject);
  renderEstimate(view.estimate);
  renderClasses(view, ui);
  $("hints").replaceChildren(...hints(view, ui).flatMap(([keys, what]) => [key(keys), span("", what)]));
  $("undo").hidden = !view.undo;
  $("undo").firstChild.textContent = `Undo ${view.undo}`;
}

export function showSaving(text, failed = false) {
  $("saved").textContent = text;
  $("saved").classList.toggle("failed", failed);
}

let fading;
export function say(text) {
  $("message").textContent = text;
  clearTimeout(fading);
  fading = setTimeout(() => { $("message").textContent = ""; }, 6000);
}
