// One form for a word's plural, its verb and noun in -ise, and its British and American spellings.
const plain = (word) =>
  word
    .normalize("NFKC")
    .toLowerCase()
    .replace(/(?<=..[iy])z(?=e|ing|ation)/, "s")
    .replace(/(?<=...)our/, "or")
    .replace(/ll(?=ed|ing)/, "l")
    .replace(/sced/, "sked")
    .replace(/(?<=..)ies$/, "y")
    .replace(/(?<=ss)es$|(?<=..[^s])s$/, "")
    .replace(/(?<=....is)(ed?|ing|ation)$/, "e")
    .replace(/^hw$/, "homework");

// Chinese has no spaces, so each character is a word. "lab4" is two words.
const WORD = /\p{Script=Han}|(?:lab|hw|homework|lecture)(?=\d)|[^\p{Script=Han}\p{P}\p{Z}\s]+/giu;
const split = (text) => text.match(WORD) ?? [];
const words = (text) => split(text).map(plain).join(" ");

// A name of two words is often typed as one, such as "logloss".
const withJoined = (parts) => [...parts, ...parts.slice(1).map((part, place) => parts[place] + part)];
const index = new MiniSearch({
  fields: ["title", "terms", "text"],
  tokenize: (text, field) => (field === "text" ? split(text) : withJoined(split(text))),
  processTerm: plain,
  searchOptions: { tokenize: split },
});
index.addAll(SECTIONS.map((section, id) => ({ id, ...section })));

function find(query) {
  const phrase = ` ${words(query)} `;
  const has = (text) => ` ${words(text)} `.includes(phrase);
  const boostDocument = (id) => {
    const { title, text, weight } = SECTIONS[id];
    return weight * (` ${words(title)} ` === phrase ? 4 : has(title) || has(text) ? 2 : 1);
  };
  const options = { combineWith: "AND", boost: { title: 4, terms: 3 }, boostDocument };
  const exact = index.search(query, options);
  const hits = exact.length ? exact : index.search(query, { ...options, prefix: true, fuzzy: 0.2 });
  // Whoever types "lab 4" wants that page, and not the pages that mention it.
  const isNamed = ({ id }) => SECTIONS[id].title === SECTIONS[id].page && ` ${words(SECTIONS[id].page)} `.startsWith(phrase);
  const named = hits.filter(isNamed).sort((one, other) => one.id - other.id);
  return [...named, ...hits.filter((hit) => !named.includes(hit))];
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function snippet(text, terms) {
  const pieces = text.split(/(\p{Script=Han}|[\p{L}\p{N}]+)/u);
  const isHit = (piece) => terms.includes(plain(piece));
  const start = Math.max(0, pieces.findIndex(isHit) - 24);
  const shown = pieces.slice(start, start + 80).map((piece) => (isHit(piece) ? element("mark", {}, piece) : piece));
  return element("p", {}, start ? "… " : "", ...shown, start + 80 < pieces.length ? " …" : "");
}

function show(query) {
  const hits = query.trim() ? find(query) : [];
  document.getElementById("search-count").textContent = query.trim() && `Sections found: ${hits.length}`;
  document.getElementById("search-hits").replaceChildren(
    ...hits.slice(0, 30).map(({ id, terms }) => {
      const { address, page, title, text } = SECTIONS[id];
      const place = element("small", {}, page === title ? "" : page);
      return element("li", {}, element("a", { href: address }, title), " ", place, snippet(text, terms));
    }),
  );
}

const box = document.querySelector("#search-form input");
box.value = new URLSearchParams(location.search).get("q") ?? "";
box.addEventListener("input", () => show(box.value));
show(box.value);
