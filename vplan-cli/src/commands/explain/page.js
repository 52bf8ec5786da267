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

// The source pane opens at the first loop, and follows the list of loops.
const reveal = (section) => {
  const line = document.getElementById(section?.querySelector("a.line")?.hash.slice(1));
  if (line) line.closest("aside").scrollTop = line.offsetTop - 80;
};
reveal(document.querySelector("section:target") ?? document.querySelector("section"));
addEventListener("hashchange", () => reveal(document.querySelector("section:target")));
