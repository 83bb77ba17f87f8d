// Fills a long report's bar with links to the sections that it turned out to have.
(() => {
  const bar = document.querySelector(".sections");
  const parts = document.querySelectorAll("main > .report > .part");
  if (!bar || parts.length < 4) return;

  for (const part of parts) {
    const link = bar.appendChild(document.createElement("a"));
    link.href = `#${part.id}`;
    link.textContent = part.querySelector("h2").textContent;
  }
  bar.hidden = false;
})();
