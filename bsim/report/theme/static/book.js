// Paper has no folds, so a printout shows the solutions.
addEventListener("beforeprint", () => {
  for (const solution of document.querySelectorAll("details:not(.hide)")) solution.open = true;
});
