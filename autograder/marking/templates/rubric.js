// The box for editing the rubric. Each change is previewed, and only a previewed change can be applied.
let rubricVersion, previewed, previews = 0;

function itemRow({key = "", points = "", text = ""} = {}) {
  const row = element(
    "div", {className: "row"},
    element("input", {value: points, placeholder: "1", ariaLabel: "Points of the item"}),
    element("input", {value: text, placeholder: "A sentence for the student", ariaLabel: "Sentence of the item"}),
    element("button", {ariaLabel: "Remove the item", onclick: () => { row.remove(); previewRubric(); }}, "✕"),
  );
  row.dataset.key = key;
  return row;
}

async function previewRubric(agreed = null) {
  const turn = ++previews;
  const items = [...$("rows").children]
    .map(row => ({key: row.dataset.key, points: row.children[0].value, text: row.children[1].value}))
    .filter(item => item.key || item.points || item.text);
  $("apply").disabled = true;
  try {
    const reply = await ask("rubric", {items, rubric_version: rubricVersion, previewed: agreed});
    if (reply.is_applied) {
      $("rubric").close();
      return act(() => openAnswer());
    }
    if (turn !== previews) return;
    previewed = reply.moves;
    const count = previewed.length;
    $("moves").replaceChildren(
      element("strong", {}, (agreed ? "More was marked meanwhile. " : "") + (count ? `${count} score${count > 1 ? "s" : ""} will move` : "No score will move")),
      element("ul", {}, ...previewed.map(move => element("li", {}, `${move.who}: ${number(move.before)} → ${number(move.after)}`))),
      ...[
        reply.returning && `${reply.returning} marked answer${reply.returning > 1 ? "s" : ""} will come back, to be judged on the new item.`,
        reply.warning,
      ].filter(Boolean).map(text => element("p", {className: "card is-part"}, text)),
    );
    $("source").value = reply.source;
    $("apply").disabled = false;
  } catch (error) {
    if (turn === previews) $("moves").replaceChildren(element("p", {className: "card is-none"}, error.message));
  }
}

function showItems(items) {
  $("rows").replaceChildren(...(items.length ? items : [{}]).map(itemRow));
  previewRubric();
}

async function editRubric() {
  await openAnswer();
  rubricVersion = view.rubric_version;
  $("source-changed").hidden = !view.source_items;
  showItems(view.items);
  $("rubric").showModal();
}

let previewTimer;
$("rows").oninput = () => {
  previews += 1;
  $("apply").disabled = true;
  clearTimeout(previewTimer);
  previewTimer = setTimeout(() => previewRubric(), 300);
};
$("take-source").onclick = () => showItems(view.source_items);
$("add-item").onclick = () => $("rows").appendChild(itemRow()).firstChild.focus();
$("apply").onclick = () => previewRubric(previewed);
$("cancel").onclick = () => $("rubric").close();
$("source").onfocus = () => $("source").select();
