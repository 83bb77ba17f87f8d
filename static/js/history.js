// Keeps the address tidy, and the runs ticked for comparison across pages and searches.
(() => {
  document.getElementById("filters")?.addEventListener("formdata", ({ formData }) => {
    for (const [name, value] of [...formData]) {
      if (value === "") formData.delete(name);
    }
    // The list shows local times, so a day has to mean the local one.
    if (formData.has("from") || formData.has("to")) {
      formData.set("zone", Intl.DateTimeFormat().resolvedOptions().timeZone);
    }
  });

  const form = document.getElementById("compare");
  if (!form) return;
  const boxes = [...form.querySelectorAll("[name=runs]")];
  const note = form.querySelector("output");
  const invitation = note.textContent;
  const most = Number(form.dataset.most);
  const ticked = new Set(JSON.parse(sessionStorage.getItem("ticked")));

  function show(news = "") {
    sessionStorage.setItem("ticked", JSON.stringify([...ticked]));
    for (const box of boxes) box.checked = ticked.has(box.value);
    form.querySelector("[type=submit]").disabled = ticked.size < 2 || ticked.size > most;
    form.querySelector("[type=reset]").hidden = ticked.size === 0;
    const elsewhere = ticked.size - boxes.filter((box) => box.checked).length;
    const count = `${ticked.size} of at most ${most} ticked${elsewhere > 0 ? `, ${elsewhere} not on this page` : ""}.`;
    note.textContent = news + (ticked.size === 0 ? invitation : count);
  }

  // Anybody may delete a run after it was ticked. A word that holds several ids finds each of those runs.
  async function untickDeleted() {
    const ids = [...ticked];
    if (ids.length === 0) return false;
    const response = await fetch(`/api/runs?per_page=1000&q=${ids.join(",")}`).catch(() => null);
    if (!response?.ok) return false;
    const { runs } = await response.json();
    const deleted = ids.filter((id) => !runs.some((run) => run.id === id));
    for (const id of deleted) ticked.delete(id);
    if (deleted.length === 0) return false;
    show(deleted.length === 1 ? "A ticked run was deleted. " : "Some ticked runs were deleted. ");
    return true;
  }

  form.addEventListener("change", ({ target }) => {
    if (target.checked) ticked.add(target.value);
    else ticked.delete(target.value);
    show();
  });
  form.addEventListener("reset", (event) => {
    event.preventDefault();
    ticked.clear();
    show();
  });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (await untickDeleted()) return;
    sessionStorage.removeItem("ticked");
    location.assign(`/compare?runs=${[...ticked].join(",")}`);
  });
  addEventListener("pageshow", () => {
    show();
    untickDeleted();
  });
})();
