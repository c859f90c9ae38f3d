// Lays each topic's blocks out on as few slides as hold them at a readable size, and starts reveal.js.
const SMALLEST = 24, USUAL = 28, LARGEST = 35; // Of the text, in pixels.
const FULL_ENOUGH = 0.5; // A slide that is emptier than this goes on past the author's break.

const blocksOf = (slide) => [...slide.querySelectorAll(":scope > .block:not(.is-note)")];
const fits = (slide) =>
  slide.scrollHeight <= slide.clientHeight && blocksOf(slide).every((block) => block.scrollWidth <= block.clientWidth + 1);
const filled = (slide) => {
  const last = blocksOf(slide).at(-1);
  return last ? (last.offsetTop + last.offsetHeight) / slide.clientHeight : 0;
};
const asksForBreak = (block) => ["slide", "subslide"].includes(block.dataset.type);
const setSize = (slide, pixels) => (slide.style.fontSize = `${pixels}px`);

function belongsToNext(block, next) {
  const announces = block.matches(".is-text") && (/:\s*$/.test(block.textContent) || next.matches(".is-formula"));
  const ran = block.matches(".is-code") && next.matches(".is-output") && next.dataset.type === "-";
  const isExplained = block.matches(".is-figure") && next.matches(".is-text") && !asksForBreak(next);
  return announces || ran || isExplained || next.matches(".is-caption, .is-answer");
}

// Whether the blocks up to the author's next break can share this slide without making its text small.
function canJoin(slide, blocks) {
  const end = blocks.findIndex((block, place) => place > 0 && asksForBreak(block));
  const trial = (end < 0 ? blocks : blocks.slice(0, end)).map((block) => block.cloneNode(true));
  slide.append(...trial);
  const hasRoom = slide.scrollHeight <= slide.clientHeight;
  for (const block of trial) block.remove();
  return filled(slide) <= (hasRoom ? FULL_ENOUGH : FULL_ENOUGH / 2);
}

function layOut(topic) {
  const heading = topic.firstElementChild;
  const slides = [];
  const newSlide = (...blocks) => {
    const slide = Object.assign(document.createElement("div"), { className: "page" });
    slide.append(heading.cloneNode(true), ...blocks);
    slide.classList.toggle("continued", slides.length > 0);
    setSize(slide, USUAL);
    topic.append(slide);
    slides.push(slide);
    return slide;
  };
  const blocks = [...topic.querySelectorAll(":scope > .block")];
  let slide = newSlide();
  for (const [place, block] of blocks.entries()) {
    const before = blocksOf(slide);
    const isTied = before.length > 0 && belongsToNext(before.at(-1), block);
    const isBreak = asksForBreak(block) && !isTied && !canJoin(slide, blocks.slice(place));
    slide.append(block);
    if (block.matches(".is-note") || !before.length) continue;
    setSize(slide, isTied || filled(slide) < 1 + FULL_ENOUGH / 4 ? SMALLEST + 1 : USUAL);
    const hasRoom = slide.scrollHeight <= slide.clientHeight;
    setSize(slide, USUAL);
    if (isBreak || !hasRoom) slide = newSlide(...(isTied && before.length > 1 ? [before.at(-1)] : []), block);
  }
  return slides;
}

function finish(slide) {
  let size = LARGEST;
  do setSize(slide, size);
  while (!fits(slide) && --size >= SMALLEST / 2);
  blocksOf(slide).forEach((block, place) => {
    const waits = block.dataset.type === "fragment" || block.matches(".is-answer");
    block.classList.toggle("fragment", waits && place > 0);
  });
  const notes = Object.assign(document.createElement("aside"), { className: "notes" });
  notes.append(...slide.querySelectorAll(".is-note"));
  const section = document.createElement("section");
  section.append(slide, notes);
  return section;
}

async function showDeck(size) {
  const lecture = document.getElementById("lecture");
  await mathsReady;
  await Promise.all([document.fonts.ready, ...[...lecture.querySelectorAll("img")].map((each) => each.decode())]);
  // A figure grows and shrinks with the text around it.
  for (const picture of lecture.querySelectorAll(".is-figure img")) picture.style.width = `${picture.naturalWidth / 20}em`;
  // Code is made smaller, so that its longest line does not wrap.
  for (const code of lecture.querySelectorAll("pre")) {
    code.style.setProperty("--columns", Math.max(1, ...code.textContent.split("\n").map((line) => line.length)));
  }
  const sections = [...lecture.children].flatMap(layOut).map(finish);
  document.querySelector(".slides").append(...sections);
  lecture.remove();
  await Reveal.initialize({
    ...size,
    center: false,
    hash: true,
    slideNumber: "c/t",
    transition: "none",
    scrollActivationWidth: null,
    plugins: [RevealNotes],
  });
}
