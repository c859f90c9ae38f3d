// What each key and button does.
const seen = [];  // The answers that this page has left, for the left arrow.

function give(score) {
  change({score, ...(view.queue === "come back" && score !== "clear" && {come_back: false})});
  return save();
}

async function tick(place) {
  if (typeof edit.score === "string") await save();  // Only the server knows what that ticks.
  const item = view.mark && view.items[place];
  if (!item) return;
  const keys = ticked().includes(item.key) ? ticked().filter(key => key !== item.key) : [...ticked(), item.key];
  // Points that were given as a number are replaced by the first item. A deduction is taken from them.
  const kept = view.mark.adjustment && (view.mark.ticked || item.points < 0) ? number(view.mark.adjustment) : "";
  return give({ticked: keys, adjustment: typedScore()?.adjustment ?? kept});
}

async function move(where) {
  const left = view.mark?.id;
  await openAnswer(where);
  if (left && left !== view.mark?.id) seen.push(left);
}

function unfold(name) {
  const isOpen = $(name).hidden;
  for (const each of ["prompt", "model"]) {
    $(each).hidden = !(each === name && isOpen && $(each).firstChild);
    document.querySelector(`[data-action=${each}]`)?.setAttribute("aria-expanded", !$(each).hidden);
  }
}

// It takes the place of the words that were typed to find it.
function reuse(comment) {
  change({comment: [...$("comment").value.split("\n").slice(0, -1), comment].join("\n")});
  document.activeElement.blur();
  return save();
}

const ACTIONS = {
  full: () => give("full"),
  zero: () => give("zero"),
  clear: () => give("clear"),
  keep: () => give("keep"),
  comeBack() {
    if (view.mark) change({come_back: !(edit.come_back ?? view.mark.come_back)});
    return save();
  },
  async copy() {
    await save();
    if (view.mark?.identical) view = await ask("copy");
  },
  next() {
    if (view.mark || !view.counts) return move({step: "next"});
    if (queueLeft()) return move({queue: queueLeft()});
    if (view.onward) location.assign(`question?name=${encodeURIComponent(view.onward.column)}`);
  },
  async left() {
    await openAnswer(seen.length ? {answer: seen.at(-1)} : {step: "left"});
    seen.pop();
  },
  right: () => move({step: "right"}),
  undo: () => openAnswer({action: "undo"}),
  names() {
    withNames = !withNames;
    return openAnswer();
  },
  saveMine() {
    trouble = null;
    return save();
  },
  discard() {
    [edit, unanswered] = [{}, null];
    keepDraft();
    return openAnswer();
  },
  rubric: () => $("edit-rubric") && editRubric(),
  prompt: () => unfold("prompt"),
  model: () => unfold("model"),
  help: () => $("help").showModal(),
};
const KEYS = {
  f: "full", z: "zero", x: "clear", k: "keep", b: "comeBack", i: "copy", n: "next", enter: "next", u: "undo",
  arrowleft: "left", arrowright: "right", r: "rubric", q: "prompt", m: "model", "?": "help",
};
const perform = name => act(ACTIONS[name], {isMove: ["next", "left", "right", "undo"].includes(name)});
const BOXES = {p: "points", a: "adjustment", c: "comment"};

// By position where the layout has no Latin letters, or needs Shift for digits.
function keyOf(event) {
  const position = /^(?:Digit|Key)(.)$/.exec(event.code)?.[1].toLowerCase();
  return /^[a-z0-9?]/i.test(event.key) && event.key !== "Process" ? event.key.toLowerCase() : position ?? "";
}

function keyInBox(event) {
  const box = event.target, isComment = box === $("comment");
  const hasModifier = event.ctrlKey || event.metaKey;
  const letter = [$("points"), $("adjustment")].includes(box) && !hasModifier && keyOf(event);
  const isDone = letter === "n" || (event.key === "Enter" && (!isComment || hasModifier));
  if (isDone || event.key === "Escape") {
    event.preventDefault();
    box.blur();
    if (isDone && box !== $("marker")) perform("next");
  } else if (letter === "c") {
    event.preventDefault();
    $("comment").focus();
  } else if (isComment && event.key === "ArrowDown" && box.selectionStart === box.value.length) {
    $("offers").firstChild?.focus();
  }
}

document.addEventListener("keydown", event => {
  if (document.querySelector("dialog[open]") || event.isComposing) return;
  if (event.target.matches("input, textarea")) return keyInBox(event);
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const key = keyOf(event);
  if (key === "enter" && event.target.matches("button, a, summary")) return;
  if (event.target.parentElement === $("offers") && ["arrowdown", "arrowup"].includes(key)) {
    (key === "arrowdown" ? event.target.nextSibling : event.target.previousSibling ?? $("comment"))?.focus();
  } else if (/^\d$/.test(key) && view.mark && !view.items.length) {
    $("points").focus();
    return $("points").select();  // The digit then goes into the box.
  } else if (/^\d$/.test(key)) {
    if (!event.repeat) act(() => key === "0" && view.items.length < 10 ? ACTIONS.zero() : tick((Number(key) + 9) % 10));
  } else if (Object.hasOwn(BOXES, key)) {
    $(BOXES[key]).focus();
    if (key !== "c") $(BOXES[key]).select();
  } else if (Object.hasOwn(KEYS, key)) {
    if (!event.repeat) perform(KEYS[key]);
  } else {
    return;
  }
  event.preventDefault();
});

document.addEventListener("click", event => {
  if (event.target.matches("#work .plot")) event.target.classList.toggle("enlarged");
  const button = event.target.closest("button, summary");
  if (button && event.detail) button.blur();  // After a click, Enter still means "next".
  if (button?.dataset.action) perform(button.dataset.action);
  if (button?.dataset.queue) act(() => move({queue: button.dataset.queue, answer: ""}), {isMove: true});
});

// A number is saved when its box is left, so the 2 of a mistyped 25 is never saved.
function typed(name, text) {
  if (name === "comment") {
    change({comment: text});
    return saveIn(400);
  }
  clearTimeout(timer);
  change({score: {ticked: ticked(), [name]: text}});
}

// What is typed while the next answer is on its way is kept aside, and given to that answer when it is here.
function typeAhead(name) {
  const kept = typedAhead[name] = {text: ""};
  $(name).value = "";
  act(() => {
    if (typedAhead[name] === kept) delete typedAhead[name];
    if (view.mark && kept.text) typed(name, [name === "comment" && view.mark.comment, kept.text].filter(Boolean).join("\n"));
  });
}

for (const name of Object.values(BOXES)) {
  $(name).onfocus = () => moving && typeAhead(name);
  $(name).oninput = () => typedAhead[name] ? typedAhead[name].text = $(name).value : typed(name, $(name).value);
  $(name).onblur = () => {
    delete typedAhead[name];
    if (name !== "comment") act(() => {
      if (typedScore()?.points?.trim() === "") change({score: "clear"});
      if (isUnsaved()) return typedScore() ? give(edit.score) : save();
    });
  };
}
$("close-help").onclick = () => $("help").close();
