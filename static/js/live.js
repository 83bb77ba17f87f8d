// Follows a run until it ends, then loads its result.
(() => {
  const address = document.getElementById("live").dataset.events;
  const lost = document.getElementById("live-lost");
  let source;
  let retry;

  // A browser has six connections to a host, so tabs out of sight give theirs up.
  function connect() {
    source?.close();
    clearTimeout(retry);
    if (document.hidden) return;

    source = new EventSource(address);
    for (const part of ["status", "results"]) {
      source.addEventListener(part, (event) => replace(document.getElementById(`live-${part}`), event.data));
    }
    source.addEventListener("ended", () => {
      source.close();
      location.reload();
    });
    source.addEventListener("open", () => {
      lost.hidden = true;
    });
    // EventSource gives up for good on a proxy's error page, so retrying is ours to do.
    source.addEventListener("error", () => {
      source.close();
      retry = setTimeout(() => {
        lost.hidden = false;
        connect();
      }, 2000);
    });
  }

  // A table keeps its focus and its scroll position from one trial to the next.
  function replace(element, html) {
    const tables = () => [...element.querySelectorAll(".table-scroll")];
    const offsets = tables().map((table) => table.scrollLeft);
    const focused = tables().indexOf(document.activeElement);
    element.innerHTML = html;
    tables()[focused]?.focus({ preventScroll: true });
    for (const [i, table] of tables().entries()) table.scrollLeft = offsets[i] ?? 0;
  }

  document.addEventListener("visibilitychange", connect);
  connect();
})();
