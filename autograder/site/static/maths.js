const SMALLEST_SCALE = 0.7;

// What is wider than its place shrinks, and past the smallest scale it scrolls. `inner` gives what has the true width.
function shrinkToFit(elements, inner) {
  for (const each of elements) each.style.removeProperty("--scale");
  // Everything is measured before anything changes, so that the page is laid out once.
  const scales = elements.map((each) => each.clientWidth / inner(each).offsetWidth);
  elements.forEach((each, place) => {
    each.classList.toggle("scrolls", scales[place] < SMALLEST_SCALE);
    if (scales[place] < 0.998) each.style.setProperty("--scale", Math.max(SMALLEST_SCALE, 0.96 * scales[place]));
  });
}

const fitMaths = (within) =>
  shrinkToFit([...within.querySelectorAll("mjx-container")], (each) => each.querySelector("mjx-math"));

// A browser may break a line beside a formula, and so part it from its bracket, comma or full stop.
function keepPunctuation() {
  const textOf = (node) => (node?.nodeType === Node.TEXT_NODE ? node.data : "");
  for (const maths of document.querySelectorAll("mjx-container:not([display])")) {
    const formula = maths.closest("span.math") ?? maths;
    const [before, after] = [formula.previousSibling, formula.nextSibling];
    const [opening] = textOf(before).match(/[("“]*$/);
    const [closing] = textOf(after).match(/^[.,;:?!)"”]*/);
    if (!opening && !closing) continue;
    if (opening) before.data = before.data.slice(0, -opening.length);
    if (closing) after.data = after.data.slice(closing.length);
    const whole = Object.assign(document.createElement("span"), { className: "unbroken" });
    formula.before(whole);
    whole.append(opening, formula, closing);
  }
}

// Loads MathJax. `mathsReady` settles once the page is typeset.
const mathsReady = new Promise((resolve) => {
  const here = document.currentScript;
  const address = (name) => new URL(LIBRARIES[name], here.src).href;
  const isDeck = "deck" in here.dataset;
  window.MathJax = {
    loader: { load: ["a11y/assistive-mml"] },
    tex: { inlineMath: [["\\(", "\\)"], ...(isDeck ? [["$", "$"]] : [])] },
    output: {
      fontPath: address("@mathjax/mathjax-newcm-font"),
      // A formula keeps the lines that it was written with.
      displayOverflow: "overflow",
      linebreaks: { inline: false },
    },
    options: {
      processHtmlClass: "tex2jax_process|math",
      // Speech needs a worker, which a page that is opened from a disk cannot start. Screen readers get MathML.
      menuOptions: { settings: { enrich: false, speech: false, braille: false, assistiveMml: true } },
    },
    startup: { pageReady: () => MathJax.startup.defaultPageReady().then(keepPunctuation).finally(resolve) },
  };
  const script = Object.assign(document.createElement("script"), { src: `${address("mathjax")}/tex-chtml.js` });
  script.onerror = resolve;
  document.head.append(script);
});
