// What every page shares. All of it is an extra: the pages work without it.
(() => {
  for (const element of document.querySelectorAll("[data-needs-script]")) {
    element.hidden = false;
  }

  globalThis.localTime = (text) =>
    new Date(text).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  for (const time of document.querySelectorAll("time[data-local]")) {
    time.textContent = localTime(time.dateTime);
  }

  // A form is not sent again while its answer is on the way, or a double click would queue two runs.
  let sending;
  let giveUp;
  const answered = () => {
    sending = undefined;
    clearTimeout(giveUp);
  };
  document.addEventListener("submit", (event) => {
    if (event.target.method !== "post") return;
    if (sending === event.target) return event.preventDefault();
    sending = event.target;
    // Only the Navigation API tells that a page load was stopped, so without it the wait is short.
    giveUp = setTimeout(answered, window.navigation ? 15_000 : 3000);
    if (sending.matches(".account")) sessionStorage.clear();
  });
  window.navigation?.addEventListener("navigateerror", answered);
  addEventListener("pageshow", answered);

  // Browsers may keep a page for Back despite no-store, and its viewer may have signed out since.
  addEventListener("pageshow", ({ persisted }) => {
    if (!persisted || !document.querySelector("[data-reload]")) return;
    document.body.replaceChildren();
    location.reload();
  });

  document.addEventListener("click", async (event) => {
    const button = event.target.closest("[data-copy]");
    if (!button) return;
    const text = button.dataset.copy || location.href;
    // The clipboard is closed to pages served over plain HTTP from another machine.
    try {
      await navigator.clipboard.writeText(text);
    } catch {
      prompt("Copy this:", text);
      return;
    }
    button.dataset.label ??= button.textContent;
    button.textContent = "Copied";
    setTimeout(() => {
      button.textContent = button.dataset.label;
    }, 1500);
  });
})();
