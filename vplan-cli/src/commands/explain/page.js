for (const steps of document.querySelectorAll(".steps")) {
  const buttons = [...steps.querySelectorAll("button")];
  const figures = steps.querySelectorAll("figure");
  const show = (chosen) => buttons.forEach((button, position) => {
    button.setAttribute("aria-pressed", button === chosen);
    figures[position].hidden = button !== chosen;
  });
  buttons.forEach((button) => button.addEventListener("click", () => show(button)));
}

for (const svg of document.querySelectorAll("svg")) {
  svg.addEventListener("mouseover", ({ target }) => {
    const inputs = target.dataset.inputs?.split(" ") ?? [];
    for (const row of svg.querySelectorAll("[data-id]")) {
      row.classList.toggle("input", inputs.includes(row.dataset.id));
      row.classList.toggle("user", row.dataset.inputs.split(" ").includes(target.dataset.id));
    }
  });
}
