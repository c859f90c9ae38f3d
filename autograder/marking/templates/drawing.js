// Puts `view` and `edit` on the screen. The server has made safe all that goes into innerHTML.
const number = value => String(Math.round(value * 1e4) / 1e4);
const signed = value => (value < 0 ? "−" : "+") + number(Math.abs(value));
const typedScore = () => typeof edit.score === "object" ? edit.score : null;
const typedAhead = {};  // By the id of the box: text for an answer that is not on the screen yet.
const ticked = () => typedScore()?.ticked ?? view.mark.ticked ?? [];

function draw() {
  $("trouble").hidden = !trouble;
  $("cause").textContent = trouble ? `${isUnsaved() ? "Not saved. " : ""}${trouble.message}` : "";
  $("save-mine").hidden = !(isUnsaved() && trouble?.status === 409);
  $("discard").hidden = !isUnsaved();
  if (!view.counts) return;
  drawQueues();
  const mark = view.mark;
  $("panel").hidden = $("work").hidden = $("notebook").hidden = $("name").hidden = !mark;
  $("finished").hidden = Boolean(mark);
  $("place").textContent = mark ? `Answer ${mark.place} of ${view.counts.all}` : "";
  if (!mark) return drawFinished();
  $("name").textContent = view.name || "Show names";
  $("notebook").href = `../formgrader/submissions/${mark.notebook_id}/?question=${encodeURIComponent(QUESTION.name)}`;
  drawScore(mark);
  drawItems();
  drawComment(mark);
  $("keep-button").hidden = !(mark.needs_marking && mark.points !== null);
  $("copy-button").hidden = !mark.identical;
  $("copy-button").lastChild.textContent = `Same mark for ${mark.identical} identical answer${mark.identical > 1 ? "s" : ""}`;
  $("comeBack-button").setAttribute("aria-pressed", edit.come_back ?? mark.come_back);
}

function drawQueues() {
  for (const button of document.querySelectorAll("[data-queue]")) {
    const queue = button.dataset.queue;
    button.firstChild.textContent = view.counts[queue];
    button.hidden = !view.counts[queue] && queue !== view.queue;
    button.setAttribute("aria-pressed", queue === view.queue);
  }
}

const queueLeft = () => QUESTION.toDo.find(queue => queue !== view.queue && view.counts[queue]);

function drawFinished() {
  const isHeld = QUESTION.toDo.includes(view.queue) && view.counts[view.queue];
  $("finished").firstElementChild.textContent = isHeld ? "Other markers have the rest open." : `✓ That is the end of “${view.queue}”.`;
  $("onward").hidden = !queueLeft() && !view.onward;
  const place = queueLeft() ? `${view.counts[queueLeft()]} ${queueLeft()}` : view.onward?.title;
  $("onward").replaceChildren(element("kbd", {}, "N"), ` Go on to ${place}`);
}

// Setting a box to what it already holds would move the caret.
function fill(box, text) {
  if (box.value !== text && !typedAhead[box.id]) box.value = text;
}

function drawScore(mark) {
  const typed = typedScore();
  fill($("points"), typed?.points ?? (mark.points === null ? "" : number(mark.points)));
  fill($("adjustment"), typed?.adjustment ?? (mark.ticked && mark.adjustment ? signed(mark.adjustment) : ""));
  $("points").placeholder = mark.auto_score === null ? "–" : number(mark.auto_score);
  $("points").classList.toggle("waits", mark.needs_marking);
  $("adjusting").hidden = !view.items.length;
  const when = mark.time && new Date(mark.time).toLocaleString([], {dateStyle: "medium", timeStyle: "short"});
  const given = mark.marker ? `${mark.marker}, ${when}` : "Given in formgrader";
  const state = mark.points !== null ? given : mark.auto_score === null ? "Not marked" : "Automatic score";
  $("saved").textContent = isUnsaved() ? "Not saved yet" : state;
  const sum = view.items.filter(item => mark.ticked?.includes(item.key)).reduce((sum, item) => sum + item.points, mark.adjustment);
  const isComplete = mark.points > Math.max(0, Number(number(sum)));
  $("remark").textContent = [
    mark.open_by && `${mark.open_by} also has this answer open.`,
    view.copied && `${view.copied} more now ${view.copied > 1 ? "have" : "has"} this mark.`,
    mark.new_items.length && "The rubric has a new item. Tick it if it applies, or press K to keep the mark.",
    mark.ticked && number(sum) !== number(mark.points) &&
      `That adds up to ${number(sum)}, ${isComplete ? "and the rest is for missing no item" : "so it is capped"}.`,
    mark.extra_credit && `It also has ${number(mark.extra_credit)} of extra credit, from formgrader.`,
  ].filter(Boolean).join(" ");
}

let drawnRubric;
function drawItems() {
  if (drawnRubric !== view.rubric_version) {
    drawnRubric = view.rubric_version;
    $("items").replaceChildren(...view.items.map((item, place) => element(
      "button", {onclick: () => act(() => tick(place))},
      element("kbd", {}, place < 10 ? String((place + 1) % 10) : ""),
      element("span", {innerHTML: item.html}),
      element("b", {}, signed(item.points)),
    )));
  }
  view.items.forEach((item, place) => {
    $("items").children[place].setAttribute("aria-pressed", ticked().includes(item.key));
    $("items").children[place].classList.toggle("new", view.mark.new_items.includes(item.key));
  });
  const label = view.source_items ? "The source has a newer rubric" : view.items.length ? "Edit the rubric" : "Add rubric items";
  $("edit-rubric")?.replaceChildren(element("kbd", {}, "R"), ` ${label}`);
}

function drawComment(mark) {
  const text = edit.comment ?? mark.comment;
  if (text.trim() || document.activeElement !== $("comment") || $("comment").value.trim()) fill($("comment"), text);
  $("preview").hidden = !mark.comment;
  $("comment-html").innerHTML = mark.comment_html;
  const words = text.split("\n").at(-1).toLowerCase().split(/\s+/);
  const fits = comment => !text.includes(comment) && words.every(word => comment.toLowerCase().includes(word));
  const offers = view.comments.filter(comment => comment !== mark.comment && fits(comment)).slice(0, 5);
  if (offers.join() === [...$("offers").children].map(each => each.title).join()) return;
  $("offers").replaceChildren(...offers.map(comment => element("button", {title: comment, onclick: () => act(() => reuse(comment))}, comment)));
}

function drawWork() {
  const wasCodeOpen = document.querySelector("#text > details.chosen[open]");
  $("work").innerHTML = view.html;
  if (view.model) $("model").innerHTML = view.model;  // That of this answer's variant.
  for (const code of document.querySelectorAll("#text > details:not([open])")) {
    code.className = "chosen";
    code.open = Boolean(wasCodeOpen);
  }
  if ($("evidence")) highlightNumbers($("text"), $("evidence"));
}

// A number in the prose matches the nearest in the evidence, if that rounds to it. A share also matches its percentage.
function highlightNumbers(answer, evidence) {
  const [written, shown] = [numbersIn(answer), numbersIn(evidence)];
  // A plain 0 or 1 is nearly always a class label, and would match by chance.
  for (const mine of written.filter(each => each.value > 1 || each.decimals || each.isPercent)) {
    const scale = theirs => mine.isPercent === theirs.isPercent ? 1 : mine.isPercent ? 100 : 0.01;
    const gap = theirs => scale(theirs) === 100 && theirs.value > 1 ? Infinity : Math.abs(theirs.value * scale(theirs) - mine.value);
    const nearest = shown.reduce((best, theirs) => gap(theirs) < gap(best) ? theirs : best, shown[0]);
    const mayRound = mine.decimals > 0 || mine.isPercent || (mine.value >= 10 && nearest?.decimals > 0);
    if (nearest && gap(nearest) <= (mayRound ? 0.5 * 10 ** -mine.decimals : 0) + 1e-9) mine.matches = nearest.matches = true;
  }
  for (const each of [...written, ...shown].filter(each => each.matches).reverse()) {
    const range = new Range();
    range.setStart(each.node, each.start);
    range.setEnd(each.node, each.end);
    range.surroundContents(element("mark"));
  }
}

function numbersIn(box) {
  const found = [], walker = document.createTreeWalker(box, NodeFilter.SHOW_TEXT);
  while (walker.nextNode() && found.length < 1000) {
    const node = walker.currentNode;
    if (node.parentElement.closest("pre.code, h3, th")) continue;
    // In prose, 1,164 has a thousands sign and 0,77 a decimal comma. In an output, a comma only separates.
    const pattern = node.parentElement.closest("pre")
      ? /(?<![\w.])(\d+)(?:\.(\d+))?(%)?/g
      : /(?<![\w.])([1-9]\d{0,2}(?:,\d{3})+(?!\d)|\d+)(?:[.,](\d+))?( ?%| per ?cent)?/g;
    for (const match of node.data.matchAll(pattern)) {
      const [text, whole, decimals = "", percent] = match;
      const value = Number(`${whole.replaceAll(",", "")}.${decimals}`);
      found.push({node, start: match.index, end: match.index + text.length, value, decimals: decimals.length, isPercent: Boolean(percent)});
    }
  }
  return found;
}
