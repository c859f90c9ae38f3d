// Typesetting makes the page longer, so go to the linked section again afterwards.
mathsReady.then(() => document.querySelector(":target")?.scrollIntoView({ behavior: "instant" }));

// On a phone the contents lie over the page, in a dialog.
document.addEventListener("click", (event) => event.target.closest("a[href]")?.closest("dialog")?.close());
