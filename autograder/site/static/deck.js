// Shares each topic's blocks out among slides, at a readable size, and starts reveal.js.
const SMALLEST = 23, USUAL = 28, LARGEST = 35; // Of the text, in pixels.
const FULL_ENOUGH = 0.75; // At the usual size. Larger text fills the rest.

const blocksOf = (slide) => [...slide.querySelectorAll(":scope > .block:not(.is-note)")];
const fits = (slide) =>
  slide.scrollHeight <= slide.clientHeight && blocksOf(slide).every((block) => block.scrollWidth <= block.clientWidth + 1);
const setSize = (slide, pixels) => (slide.style.fontSize = `${pixels}px`);

// Whether `blocks[place]` is a figure, or the code of one, that follows a text.
const illustrates = (blocks, place) =>
  blocks[place - 1].matches(".is-text") && blocks[place + blocks[place].matches(".is-code")]?.matches(".is-figure");
const asksAboutFigure = (blocks, place) => illustrates(blocks, place) && blocks[place - 1].textContent.includes("?");

// What it costs to start a new slide at `blocks[place]`. An empty slide costs about 8.
function costOfBreak(blocks, place) {
  const [before, block] = blocks.slice(place - 1);
  const isAsked = ["slide", "subslide"].includes(block.dataset.type);
  if (block.matches(".is-caption, .is-answer")) return 8;
  if (before.matches(".is-text") && (before.textContent.trim().endsWith(":") || block.matches(".is-formula"))) return 8;
  if (asksAboutFigure(blocks, place)) return 12;
  if (before.matches(".is-code") && block.matches(".is-output, .is-steps, .is-figure")) return 4;
  if (isAsked) return -0.9;
  if (before.matches(".is-figure") && block.matches(".is-text")) return 5;
  if (before.matches(".is-output, .is-steps, .is-caption, .is-formula") && block.matches(".is-text")) return 2;
  return before.matches(".is-text") && !block.matches(".is-text") ? 1.5 : 0.5;
}

// What a slide costs that would be `usual` full at the usual size, and `least` full at the smallest.
function costOfSlide(usual, least) {
  if (least > 1) return 100 * least;
  return 0.3 + (usual > 1 ? 4 * (usual - 1) : 14 * Math.max(0, FULL_ENOUGH - usual) ** 2);
}

// The places at which slides start, so that the cost of all the slides and breaks is the least.
function bestBreaks(blocks, fill) {
  const best = [{ cost: 0, starts: [] }];
  for (let end = 1; end <= blocks.length; end++) {
    const ways = best.map(({ cost, starts }, start) => ({
      cost: cost + costOfSlide(...fill(start, end)) + (start ? costOfBreak(blocks, start) : 0),
      starts: [...starts, start],
    }));
    best.push(ways.reduce((one, other) => (other.cost < one.cost ? other : one)));
  }
  return best.at(-1).starts;
}

function layOut(topic) {
  const [heading, ...everything] = topic.children;
  const newSlide = (blocks, isContinued) => {
    const slide = Object.assign(document.createElement("div"), { className: "page" });
    slide.classList.toggle("continued", isContinued);
    slide.append(heading.cloneNode(true), ...blocks);
    return topic.appendChild(slide);
  };
  const whole = newSlide(everything, false);
  const blocks = blocksOf(whole);
  const room = whole.clientHeight - parseFloat(getComputedStyle(whole).paddingBottom);
  const edges = [USUAL, SMALLEST].map((size) => {
    setSize(whole, size);
    fitMaths(whole);
    return blocks.map((block) => [block.offsetTop, block.offsetTop + block.offsetHeight]);
  });
  const fill = (start, end) => edges.map((edge) => (edge[0][0] + edge[end - 1][1] - edge[start][0]) / room);
  // A note stays with the block before it.
  const starts = [0, ...bestBreaks(blocks, fill).slice(1).map((start) => everything.indexOf(blocks[start]))];
  return starts.map((start, place) => newSlide(everything.slice(start, starts[place + 1]), place > 0));
}

function finish(slide) {
  let size = LARGEST;
  const isWhole = () => !slide.querySelector("mjx-container[style*='--scale']") || size <= USUAL;
  do {
    setSize(slide, size);
    fitMaths(slide);
  } while (!(fits(slide) && isWhole()) && --size >= SMALLEST / 2);
  // What follows a fragment waits too, or a result would show before what leads to it.
  let step = -1;
  blocksOf(slide).forEach((block, place, blocks) => {
    const waits = block.dataset.type !== "-" || block.matches(".is-answer");
    if (place > 0 && waits && !illustrates(blocks, place)) step++;
    if (step >= 0) block.dataset.fragmentIndex = step;
    block.classList.toggle("fragment", step >= 0);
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
