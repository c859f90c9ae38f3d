// What the page knows, and how it gets to the gradebook. The server decides the points.
const PAGE = crypto.getRandomValues(new Uint32Array(3)).join("-");
const start = new URLSearchParams(location.hash.slice(1));
let view = {queue: start.get("queue") || "", mark: null};  // The server's last reply.
let edit = {};  // What has not been saved yet. It is also kept in the browser, so a reload loses nothing.
let unanswered = null;  // An edit that may have been saved, though no reply came. It is sent again first.
let moving = 0;  // How many of the waiting actions lead to another answer.
let withNames = false;
let trouble = null;
let actions = Promise.resolve();
let dropped = 0;  // Keys that were pressed before a failure are not carried out after it.
let timer;

const ask = (action, more) => post(action, {
  page: PAGE, question: QUESTION.column, queue: view.queue, answer: view.mark?.id, version: view.mark?.version,
  with_names: withNames, ...more,
});
const isUnsaved = () => Object.keys(edit).length > 0;
const DRAFT = `draft ${QUESTION.assignment} ${QUESTION.column} `;

// Actions run one after another, each on the answer that the one before it left on the screen.
function act(action, {isMove = false} = {}) {
  const turn = dropped;
  moving += isMove;
  actions = actions.then(async () => {
    try {
      if (turn === dropped) await action();
    } catch (error) {
      dropped += 1;
      trouble = error;
      if (isUnsaved() && error.status === 409) await openAnswer({keepsEdit: true}).catch(() => {});
      if (isUnsaved() && ![400, 409].includes(error.status)) saveIn(3000);
    }
    moving -= isMove;
    draw();
  });
}

function change(fields) {
  if (!view.mark) return;
  edit = {...edit, ...fields};
  if (trouble?.status !== 409) keepDraft();
  draw();
}

function keepDraft() {
  if (isUnsaved()) localStorage.setItem(DRAFT + view.mark.id, JSON.stringify({edit, unanswered, version: view.mark.version}));
  else localStorage.removeItem(DRAFT + view.mark.id);
}

function saveIn(milliseconds) {
  clearTimeout(timer);
  timer = setTimeout(() => act(save), milliseconds);
}

async function send(sent) {
  unanswered = sent;
  keepDraft();
  try {
    view = await ask("save", {edit: sent});
  } catch (error) {
    if ([400, 409].includes(error.status)) unanswered = null;
    throw error;
  }
  unanswered = null;
  edit = Object.fromEntries(Object.entries(edit).filter(([field, value]) => value !== sent[field]));
  keepDraft();
}

async function save() {
  if (isUnsaved() && trouble?.status === 409) throw trouble;  // The marker must choose first.
  if (unanswered) await send(unanswered).catch(error => { if (unanswered) throw error; });
  if (isUnsaved()) await send(edit);
  trouble = null;
}

async function openAnswer({action = "open", keepsEdit = false, ...where} = {}) {
  if (!keepsEdit) await save();
  const reply = await ask(action, where);
  if (keepsEdit && reply.mark?.id !== view.mark.id) return;
  view = reply;
  history.replaceState(null, "", `#${new URLSearchParams({queue: view.queue, answer: view.mark?.id || ""})}`);
  drawWork();
  const draft = !keepsEdit && view.mark && JSON.parse(localStorage.getItem(DRAFT + view.mark.id));
  if (draft) {
    [edit, unanswered, view.mark.version] = [draft.edit, draft.unanswered, draft.version];
    await save();
    view = await ask("open");
  }
}

// A change that was never saved comes first.
const drafted = Object.keys(localStorage).find(key => key.startsWith(DRAFT))?.slice(DRAFT.length);
act(() => openAnswer({answer: start.get("answer") || drafted}));

setInterval(() => view.mark && ask("renew").then(reply => { view.counts = reply.counts; drawQueues(); }, () => {}), 30000);
addEventListener("pagehide", () => ask("leave").catch(() => {}));
addEventListener("pageshow", event => event.persisted && act(() => openAnswer()));
addEventListener("beforeunload", event => isUnsaved() && event.preventDefault());
