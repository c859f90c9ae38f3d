const article = document.querySelector("article");
const all = (selector) => [...article.querySelectorAll(selector)];

// Outputs whose meaning lies in their columns. Each gets a box that it has to fit.
const inColumns = [...all(".cell_output table"), ...all(".cell_output pre").filter((each) => /\S {3,}\S.*\n./.test(each.textContent))];
const boxes = inColumns.map((each) => {
  const box = Object.assign(document.createElement("div"), { className: "columns" });
  each.replaceWith(box);
  box.append(each);
  return box;
});

// A long name of a column may wrap after an underscore.
for (const title of all(".dataframe thead th").filter((each) => !each.children.length)) {
  title.replaceChildren(...title.textContent.split(/(?<=_)/).flatMap((part) => [part, document.createElement("wbr")]));
}

const written = all("table").filter((table) => table.tHead && !table.closest(".cell_output"));
for (const table of written) {
  for (const cell of table.querySelectorAll("td")) {
    const title = table.tHead.rows[0].cells[cell.cellIndex].textContent.trim();
    cell.dataset.title = title.replace(/\\[()]/g, "");
    cell.classList.toggle("blank", !cell.textContent.trim() && !cell.querySelector("img"));
  }
}

const isSqueezed = (cell) => cell.textContent.length > 50 && cell.clientWidth < 140;
const hasNoRoom = (table) =>
  table.offsetWidth > table.parentElement.clientWidth + 1 || [...table.querySelectorAll("td")].some(isSqueezed);

function fitPage() {
  shrinkToFit(boxes, (box) => box.firstElementChild);
  for (const table of written) table.classList.remove("stacked");
  for (const table of written.filter(hasNoRoom)) table.classList.add("stacked");
  fitMaths(article);
}

const pageReady = mathsReady.then(async () => {
  await document.fonts.ready;
  fitPage();
  // Typesetting makes the page longer, so go to the linked section again.
  document.querySelector(":target")?.scrollIntoView({ behavior: "instant" });
  let width = article.clientWidth;
  new ResizeObserver(() => width !== (width = article.clientWidth) && fitPage()).observe(article);
  article.addEventListener("toggle", fitPage, true);
});

// On a phone the contents lie over the page, in a dialog.
document.addEventListener("click", (event) => event.target.closest("a[href]")?.closest("dialog")?.close());
