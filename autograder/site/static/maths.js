// For what cannot be broken into lines, such as a formula in a box.
function shrinkWideMaths() {
  for (const maths of document.querySelectorAll("article mjx-math")) {
    const { left, width } = maths.getBoundingClientRect();
    const room = maths.closest("article > section").getBoundingClientRect().right - left;
    if (width > room && !maths.closest("table")) maths.style.fontSize = `${Math.max(0.6, (0.98 * room) / width)}em`;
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
      displayOverflow: "linebreak",
      linebreaks: { inline: !isDeck }, // Only a phone is too narrow for a whole formula.
    },
    options: {
      processHtmlClass: "tex2jax_process|math",
      // Speech needs a worker, which a page that is opened from a disk cannot start. Screen readers get MathML.
      menuOptions: { settings: { enrich: false, speech: false, braille: false, assistiveMml: true } },
    },
    startup: { pageReady: () => MathJax.startup.defaultPageReady().then(shrinkWideMaths).finally(resolve) },
  };
  const script = Object.assign(document.createElement("script"), { src: `${address("mathjax")}/tex-chtml.js` });
  script.onerror = resolve;
  document.head.append(script);
});
