// Keeps the count of trials current, and saves a few clicks.
(() => {
  const form = document.getElementById("run");
  const plan = document.getElementById("plan");
  const load = document.getElementById("load");
  document.getElementById("recount").hidden = true;
  load.hidden = true;

  let timer;
  let latest = 0;
  async function recount() {
    const mine = ++latest;
    const body = new URLSearchParams(new FormData(form));
    const response = await fetch("/plan", { method: "POST", body }).catch(() => null);
    const html = response?.ok ? await response.text() : "";
    if (mine === latest) plan.innerHTML = html;
  }

  function markChanges() {
    for (const field of form.querySelectorAll("[data-default]")) {
      const typed = field.querySelector(".input").value.trim();
      field.classList.toggle("changed", typed !== "" && typed !== field.dataset.default);
    }
    for (const list of form.querySelectorAll(".boxes")) {
      list.classList.toggle("changed", list.querySelector("[type=checkbox]:not(:checked)") !== null);
    }
  }

  form.addEventListener("input", () => {
    markChanges();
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
