// Formgrader's own scripts run this page. What follows replaces the parts of them that can lose a mark.

// Formgrader selects an input when MathJax ends. This page's maths is already typeset, so the signal
// comes when the saved marks have loaded: then typing replaces a score, and nothing overwrites it.
var MathJax = {Hub: {Startup: {signal: {Interest: listener => $(document).one("ajaxStop", () => {
  const waiting = $(".score.tabbable.needs_manual_grade")[0];
  const asked = document.getElementById(new URLSearchParams(location.search).get("question"));
  const first = asked || (!location.search.includes("index=") && waiting);
  if (first) formgrader.last_selected = $(first);
  listener("End");
  showProgress();
})}}}};

const unsaved = new Map();  // By input: "" while it is typed or sent, or else why it could not be saved.
const unanswered = new Map();  // By model: a change that may have been saved, though no reply came.
let saving = Promise.resolve();

function showProgress() {
  const failure = [...unsaved.values()].find(Boolean);
  const left = formgrader.grades.where({needs_manual_grade: true}).length;
  const state = unsaved.size ? "Not saved yet" : left ? `${left} left to mark` : "✓ All marked";
  $("#progress").toggleClass("failed", Boolean(failure)).text(failure ? `Not saved. ${failure}` : state);
  $(".score, .extra-credit, .comment").each((_, input) => { $(input).toggleClass("refused", Boolean(unsaved.get(input))); });
}

function note(input, failure) {
  if (failure === null) unsaved.delete(input);
  else unsaved.set(input, failure);
  showProgress();
}

function put(model, fields) {
  unanswered.set(model, fields);
  return model.save(fields, {wait: true, timeout: 20000}).always((reply, outcome) => {
    if (outcome === "success" || [400, 409].includes(reply.status)) unanswered.delete(model);
  });
}

// One at a time, because each request carries the version that the one before it brought back.
function send(view, input, fields) {
  const typed = input.value;
  note(input, unsaved.get(input) || "");
  const resend = () => unanswered.has(view.model) && put(view.model, unanswered.get(view.model));
  saving = saving.then(resend).then(() => put(view.model, fields)).then(
    () => {
      if (input.value !== typed) return;
      localStorage.removeItem(`comment ${view.model.id}`);
      note(input, null);
      view.render();
    },
    reply => {
      const isPassing = ![400, 409].includes(reply.status);
      note(input, reply.responseJSON?.message || "Is the server still running? This page keeps trying.");
      if (isPassing) setTimeout(() => unsaved.has(input) && input.value === typed && send(view, input, fields), 3000);
    },
  );
}

function saveNumber(view, input, field, most) {
  const typed = input.value.normalize("NFKC").trim();
  const value = typed === "" ? null : /^(\d+[.,]?\d*|[.,]\d+)$/.test(typed) ? Number(typed.replace(",", ".")) : NaN;
  if (value === null || value <= most) send(view, input, {[field]: value});
  else note(input, `“${typed}” is not a number from 0${most < Infinity ? ` to ${most}` : " up"}.`);
}

const {render: renderGrade} = GradeUI.prototype;
Object.assign(GradeUI.prototype, {
  events: {
    ...GradeUI.prototype.events,
    "change .extra-credit": "saveExtraCredit",
    "input .score, .extra-credit": event => note(event.target, ""),
    // No `change` comes when what was typed is what the box held before.
    "blur .score": function (event) { if (unsaved.get(event.target) === "") this.save(); },
    "blur .extra-credit": function (event) { if (unsaved.get(event.target) === "") this.saveExtraCredit(); },
  },
  save() { saveNumber(this, this.$score[0], "manual_score", this.model.get("max_score")); },
  saveExtraCredit() { saveNumber(this, this.$extra_credit[0], "extra_credit", Infinity); },
  assignFullCredit() { this.$score.val(this.model.get("max_score")).trigger("change").select(); },
  assignNoCredit() {
    this.$score.val(0).trigger("change").select();
    if (this.model.get("extra_credit")) this.$extra_credit.val(0).trigger("change");
  },
  render() {
    const typed = [this.$score[0], this.$extra_credit[0]].filter(each => unsaved.has(each)).map(each => [each, each.value]);
    renderGrade.call(this);
    for (const [input, value] of typed) input.value = value;
  },
});

const {initialize: startComment} = CommentUI.prototype;
Object.assign(CommentUI.prototype, {
  events: {"change .comment": "save", "input .comment": "keepDraft"},
  initialize() {
    startComment.call(this);
    this.$comment.attr("placeholder", "Comment for the student (Markdown and $maths$)");
    this.saveSoon = _.debounce(() => this.save(), 500);
    const draft = JSON.parse(localStorage.getItem(`comment ${this.model.id}`));
    if (!draft) return;
    this.model.set({version: draft.version});
    this.$comment.val(draft.text);
    this.keepDraft();
    localStorage.removeItem(`comment ${this.model.id}`);  // If it is refused, one more reload shows the newer comment.
  },
  keepDraft() {
    const draft = {text: this.$comment.val(), version: this.model.get("version")};
    localStorage.setItem(`comment ${this.model.id}`, JSON.stringify(draft));
    note(this.$comment[0], "");
    this.saveSoon();
  },
  save() { if (unsaved.has(this.$comment[0])) send(this, this.$comment[0], {manual_comment: this.$comment.val()}); },
  render() { if (!unsaved.has(this.$comment[0])) this.$comment.val(this.model.get("manual_comment")); },
});

// Paging saves only what was typed, and waits until that is saved.
FormGrader.prototype.save = function (leave) {
  document.activeElement.blur();
  saving.then(() => unsaved.size || leave());
};

addEventListener("click", event => {
  const link = event.target.closest("nav a");
  if (!link || !unsaved.size) return;
  event.preventDefault();
  formgrader.save(() => location.assign(link.href));
});

addEventListener("beforeunload", event => unsaved.size && event.preventDefault());

// Formgrader takes Enter and Tab to move among the written answers. In any other control they act as usual.
document.addEventListener("keydown", event => {
  const isOther = event.target.matches(":is(input, textarea, summary, button):not(.tabbable)");
  if (isOther && ["Enter", "Tab"].includes(event.key)) event.stopPropagation();
}, true);
