// Keeps what the server says of the form current, and saves a few clicks.
(() => {
  const form = document.getElementById("run");
  const plan = document.getElementById("plan");
  const load = document.getElementById("load");
  document.getElementById("recount").hidden = true;
  load.hidden = true;

  // A refusal by Postgres or Redis is not checked again until Run, so its mark stays until its control is changed.
  const refusedByServers = new Set(plan.querySelector(".problem") ? [] : form.querySelectorAll("[aria-invalid]"));

  let timer;
  let latest = 0;
  async function recount() {
    const mine = ++latest;
    const body = new URLSearchParams(new FormData(form));
    const response = await fetch("/plan", { method: "POST", body }).catch(() => null);
    const html = response?.ok ? await response.text() : "";
    if (mine !== latest) return;
    if (html) update(new DOMParser().parseFromString(html, "text/html"));
    else plan.replaceChildren();
  }

  // Takes from a fresh copy of the form all that was not typed.
  function update(fresh) {
    const copy = (id) => {
      const [mine, theirs] = [document.getElementById(id), fresh.getElementById(id)];
      if (mine && theirs && mine.innerHTML !== theirs.innerHTML) mine.innerHTML = theirs.innerHTML;
    };
    let backInUse = false;
    for (const control of form.querySelectorAll("[aria-describedby]")) {
      const twin = fresh.getElementById(control.id);
      if (refusedByServers.has(control) && !twin.disabled) continue;
      const about = control.getAttribute("aria-describedby");
      // Marks go as they are corrected. None is added, as a value is often wrong until it is typed to the end.
      if (!document.getElementById(about).querySelector(".problem")) {
        fresh.getElementById(about).querySelector(".problem")?.remove();
      }
      if (!twin.hasAttribute("aria-invalid")) control.removeAttribute("aria-invalid");
      copy(about);
      backInUse ||= control.disabled && !twin.disabled;
      control.disabled = twin.disabled;
      control.closest(".field")?.classList.toggle("changed", twin.closest(".changed") !== null);
    }
    copy("plan");
    if (!plan.querySelector(".problem")) copy("story");
    if (!form.querySelector(".problem")) document.getElementById("problems")?.remove();
    if (backInUse) recount(); // its value was not sent
  }

  form.addEventListener("input", (event) => {
    refusedByServers.delete(event.target);
    clearTimeout(timer);
    timer = setTimeout(recount, 200);
  });

  for (const button of form.querySelectorAll("[data-pick]")) {
    button.addEventListener("click", () => {
      for (const box of form.elements.strategies) {
        box.checked = button.dataset.pick === "all" && !box.closest(".pitfalls");
      }
      recount();
    });
  }

  form.elements.file.addEventListener("change", () => form.requestSubmit(load));

  // Going back restores what was typed, and the marks and the count have to follow.
  addEventListener("pageshow", (event) => {
    const [arrival] = performance.getEntriesByType("navigation");
    if (event.persisted || arrival?.type !== "navigate") form.dispatchEvent(new Event("input"));
  });
})();
